#include "launch/filecache.h"

#include "base/homefolder.h"
#include "base/strings.h"

#include <format>
#include <fstream>

namespace lscope {
namespace {

namespace fs = std::filesystem;

Error cannotKeep(int code)
{
    return {std::format("The remote machine cannot store the file in {}: {}.",
                        inQuotes((cacheFolder() / "received").string()),
                        lowered(std::generic_category().message(code))),
            code == EFBIG ? "Raise the limit on the size of a file there (ulimit -f)."
                          : "Free some space there, or start the launcher with XDG_CACHE_HOME set to another folder."};
}

std::string hashOf(const fs::path &file, const std::function<void()> &whileReading)
{
    Sha256 digest;
    std::string piece(1 << 20, '\0');
    for (std::ifstream stream(file, std::ios::binary); stream; whileReading())
        digest.add(std::string_view(piece).substr(0, stream.read(piece.data(), std::ssize(piece)).gcount()));
    return digest.finish();
}

} // namespace

std::optional<fs::path> FileCache::offer(const std::string &hash, const std::function<void()> &whileReading)
{
    abandon();
    if (hash.size() != 64 || hash.find_first_not_of("0123456789abcdef") != std::string::npos)
        throw Error("A file was sent under a name that is not a SHA-256 hash.",
                    "Install the same version of Layerscope on both machines.");
    m_file = cacheFolder() / "received" / hash;
    std::error_code error;
    // A copy that was damaged here is replaced by the one that is sent next.
    if (fs::is_regular_file(m_file, error) && hashOf(m_file, whileReading) == hash)
        return m_file;
    fs::create_directories(cacheFolder() / "received", error);
    m_part = std::make_unique<AtomicFile>(m_file, 0600); // models are private, and servers are shared
    if (const int code = m_part->error(); code != 0)
        throw cannotKeep(error ? error.value() : code);
    m_digest = {};
    return std::nullopt;
}

void FileCache::addPiece(std::string_view bytes)
{
    m_digest.add(bytes);
    if (m_part)
        m_part->append(bytes);
}

fs::path FileCache::keep()
{
    const std::unique_ptr<AtomicFile> part = std::move(m_part);
    const bool isWhole = part && m_digest.finish() == m_file.filename();
    if (isWhole)
        part->commit();
    if (part && part->error() != 0)
        throw cannotKeep(part->error());
    if (!isWhole)
        throw Error("The file changed while it was sent, or arrived damaged.", "Try again.");
    return m_file;
}

} // namespace lscope
