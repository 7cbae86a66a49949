#include "formats/files.h"

#include "profile/error.h"
#include "profile/strings.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <format>
#include <fstream>
#include <random>

namespace lscope {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void failToWrite(const fs::path &file, int code)
{
    const char *hint = "Choose another folder or name.";
    if (code == ENOSPC || code == EDQUOT)
        hint = "Free some space, or choose another disk.";
    else if (code == EACCES || code == EPERM || code == EROFS)
        hint = "Choose a place that you may write to.";
    const std::string reason = code == ENOENT ? "its folder does not exist, or takes no new files"
                                              : lowered(std::generic_category().message(code));
    throw Error(std::format("Cannot write {}: {}.", inQuotes(file.string()), reason), hint);
}

// Follows links by hand, because the last one may point to a file that is yet to be made.
fs::path targetOf(fs::path file)
{
    std::error_code ignored;
    for (int hops = 0; hops < 40 && fs::is_symlink(file, ignored); ++hops)
        file = file.parent_path() / fs::read_symlink(file, ignored);
    return file;
}

// A pipe or a device, such as /dev/stdout, cannot be replaced.
bool isStream(const fs::path &file)
{
    std::error_code ignored;
    return fs::is_other(file, ignored);
}

// A new file beside the target, removed again unless it takes the target's place.
class Replacement
{
public:
    explicit Replacement(const fs::path &file)
        : m_name(file)
        , m_target(targetOf(file))
        , m_path(m_target.parent_path() / std::format(".layerscope-{:08x}.part", std::random_device()()))
    {
        struct stat old = {};
        const bool exists = ::stat(m_target.c_str(), &old) == 0;
        if (exists && S_ISDIR(old.st_mode))
            failToWrite(m_name, EISDIR);
        if (exists ? ::access(m_target.c_str(), W_OK) != 0 : errno != ENOENT)
            failToWrite(m_name, errno);
        m_descriptor = ::open(m_path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (m_descriptor < 0)
            failToWrite(m_name, errno);
        if (exists)
            ::fchmod(m_descriptor, old.st_mode & 0777U);
    }

    Replacement(const Replacement &) = delete;
    Replacement &operator=(const Replacement &) = delete;

    ~Replacement()
    {
        ::close(m_descriptor);
        ::unlink(m_path.c_str());
    }

    void commit(std::string_view content)
    {
        if (!writeAll(m_descriptor, content) || ::fsync(m_descriptor) != 0
            || ::rename(m_path.c_str(), m_target.c_str()) != 0)
            failToWrite(m_name, errno);
    }

private:
    fs::path m_name;
    fs::path m_target;
    fs::path m_path;
    int m_descriptor = -1;
};

} // namespace

void checkReadable(const fs::path &file)
{
    const std::string name = inQuotes(file.string());
    std::error_code error;
    const fs::file_status status = fs::status(file, error);
    if (status.type() == fs::file_type::not_found)
        throw Error(std::format("{} does not exist.", name), "Check the name and the folder.");
    if (fs::is_directory(status)) {
        throw Error(std::format("{} is a folder, not a file.", name),
                    "Open a file in it. If it is an unpacked model, open the file that it came from.");
    }
    if (error || ::access(file.c_str(), R_OK) != 0)
        throw Error(std::format("Cannot read {}: permission denied.", name), "Check who may read the file.");
    if (!fs::is_regular_file(status))
        throw Error(std::format("{} is a pipe or a device, not a file.", name), "Save its content to a file first.");
}

std::string readFile(const fs::path &file, std::size_t maxBytes)
{
    checkReadable(file);
    std::error_code error;
    const std::size_t size = fs::file_size(file, error);
    std::string content(error ? 0 : std::min(size, maxBytes), '\0');
    std::ifstream stream(file, std::ios::binary);
    if (error || !stream.read(content.data(), std::ssize(content)))
        throw Error(std::format("Cannot read {}.", inQuotes(file.string())), "Check the file and its disk.");
    return content;
}

void checkWritable(const fs::path &file)
{
    if (!isStream(file))
        const Replacement trial(file);
}

void writeFile(const fs::path &file, std::string_view content)
{
    if (!isStream(file)) {
        Replacement(file).commit(content);
        return;
    }
    const int descriptor = ::open(file.c_str(), O_WRONLY | O_CLOEXEC);
    const bool isWritten = descriptor >= 0 && writeAll(descriptor, content);
    const int code = errno;
    ::close(descriptor);
    if (!isWritten)
        failToWrite(file, code);
}

bool writeAll(int descriptor, std::string_view bytes)
{
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR)
            return false;
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return true;
}

} // namespace lscope
