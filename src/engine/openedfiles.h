#pragma once

#include "profile/settings.h"

#include <array>
#include <map>

namespace lscope {

// A model's file and libraries as they were when it was opened. A process that opens them later must find the same.
class OpenedFiles
{
public:
    OpenedFiles() = default;
    explicit OpenedFiles(const ModelSource &source);

    // Throws an error that names the first file to have changed.
    void checkUnchanged() const;

private:
    using Stamp = std::optional<std::array<std::int64_t, 6>>; // none for a missing file

    static Stamp stampOf(const std::string &file);

    std::map<std::string, Stamp> m_stamps;
};

} // namespace lscope
