#pragma once

#include <stdexcept>
#include <string>

namespace lscope {

// The archive is sound, but holds something that cannot run here. The text follows the file's name.
struct UnsupportedExport : std::runtime_error
{
    UnsupportedExport(const std::string &what, std::string hint)
        : std::runtime_error(what)
        , hint(std::move(hint))
    {}

    std::string hint;
};

} // namespace lscope
