#include "launch/filecache.h"

#include "base/files.h"
#include "base/strings.h"

#include <fcntl.h>
#include <unistd.h>

#include <format>
#include <fstream>
#include <random>

namespace lscope {
namespace {

namespace fs = std::filesystem;

fs::path cacheFolder()
{
    // NOLINTBEGIN(concurrency-mt-unsafe): nothing in the server changes the environment
    const char *cache = std::getenv("XDG_CACHE_HOME");
    const char *home = std::getenv("HOME");
    // NOLINTEND(concurrency-mt-unsafe)
    const fs::path base =
        cache && *cache != '\0' ? fs::path(cache) : fs::path(home && *home != '\0' ? home : ".") / ".cache";
    return fs::absolute(base / "layerscope" / "received");
}

Error cannotKeep(int code)
{
    return {std::format("The far side cannot keep the file in {}: {}.", inQuotes(cacheFolder().string()),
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
        throw Error("A file was offered under a name that is no SHA-256.", "Install the same version on both sides.");
    m_file = cacheFolder() / hash;
    std::error_code error;
    // A copy that was damaged here is replaced by the one that is sent next.
    if (fs::is_regular_file(m_file, error) && hashOf(m_file, whileReading) == hash)
        return m_file;
    fs::create_directories(cacheFolder(), error);
    m_part = std::format("{}.{:08x}.part", m_file.string(), std::random_device()());
    // Models are private, and servers are shared.
    m_descriptor = ::open(m_part.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (m_descriptor < 0)
        throw cannotKeep(error ? error.value() : errno);
    m_errno = 0;
    m_digest = {};
    return std::nullopt;
}

void FileCache::addPiece(std::string_view bytes)
{
    m_digest.add(bytes);
    if (m_errno == 0 && !writeAll(m_descriptor, bytes))
        m_errno = errno;
}

fs::path FileCache::keep()
{
    const bool isWhole = m_descriptor >= 0 && m_digest.finish() == m_file.filename();
    if (isWhole && m_errno == 0 && (::fsync(m_descriptor) != 0 || ::rename(m_part.c_str(), m_file.c_str()) != 0))
        m_errno = errno;
    abandon();
    if (m_errno != 0)
        throw cannotKeep(m_errno);
    if (!isWhole)
        throw Error("The file changed while it was sent, or arrived damaged.", "Try again.");
    return m_file;
}

void FileCache::abandon()
{
    if (m_descriptor < 0)
        return;
    ::close(std::exchange(m_descriptor, -1));
    ::unlink(m_part.c_str());
}

} // namespace lscope
