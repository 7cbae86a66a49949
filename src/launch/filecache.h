#pragma once

#include "base/files.h"
#include "launch/protocol.h"

#include <filesystem>

namespace lscope {

// The far side's copies of models and input data, named by their SHA-256, in the user's cache folder.
class FileCache
{
public:
    // The file's path if it is here and sound. Otherwise its pieces are expected next.
    // Reading a large copy takes long, so `whileReading` is called throughout.
    std::optional<std::filesystem::path> offer(const std::string &hash, const std::function<void()> &whileReading);
    void addPiece(std::string_view bytes); // keep() reports a failure
    std::filesystem::path keep();          // only if it arrived whole

    // Deletes what has arrived of an unfinished file.
    void abandon() { m_part.reset(); }

private:
    std::filesystem::path m_file;
    std::unique_ptr<AtomicFile> m_part;
    Sha256 m_digest;
};

} // namespace lscope
