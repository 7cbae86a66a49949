#include "base/files.h"

#include "base/error.h"
#include "base/strings.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <format>
#include <fstream>
#include <optional>
#include <random>

namespace lscope {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void failToWrite(const fs::path &file, int code)
{
    const char *hint = "Choose another folder or name.";
    if (code == ENOSPC || code == EDQUOT)
        hint = "Free some space, or choose another disk.";
    else if (code == EFBIG)
        hint = "Raise the limit on the size of a file (ulimit -f), or choose another disk.";
    else if (code == EBADF)
        hint = "Open that descriptor for writing, or name a file.";
    else if (code == EACCES || code == EPERM || code == EROFS)
        hint = "Choose a location where you have write permission.";
    const std::string reason = code == ENOENT ? "its folder does not exist, or does not allow new files"
                                              : lowered(std::generic_category().message(code));
    throw Error(std::format("Cannot write {}: {}.", inQuotes(file.string()), reason), hint);
}

[[noreturn]] void failToRead(const fs::path &file, int code)
{
    const char *hint = "Check the file and its disk.";
    if (code == EACCES || code == EPERM)
        hint = "Check the permissions of the file and its folders.";
    else if (code == ELOOP)
        hint = "Check where its symbolic links point.";
    else if (code == ENAMETOOLONG || code == ENOTDIR)
        hint = "Check the name and the folder.";
    throw Error(
        std::format("Cannot read {}: {}.", inQuotes(file.string()), lowered(std::generic_category().message(code))),
        hint);
}

// Such as /proc/1234/fd/1, which is where /dev/stdout and /dev/fd/1 lead.
bool isDescriptorEntry(const fs::path &target)
{
    return target.native().starts_with("/proc/") && target.parent_path().filename() == "fd";
}

// Opening it anew would lose its position, and fail for a socket.
std::optional<int> ownDescriptor(const fs::path &file)
{
    std::error_code ignored;
    const fs::path target = targetOf(file);
    const std::string name = target.filename();
    int descriptor = 0;
    if (isDescriptorEntry(target) && target.native().starts_with((fs::canonical("/proc/self", ignored) / "").native())
        && std::from_chars(name.data(), name.data() + name.size(), descriptor).ec == std::errc())
        return descriptor;
    return std::nullopt;
}

// Without content, it only tries whether it could.
void replace(const fs::path &file, std::optional<std::string_view> content)
{
    const fs::path target = targetOf(file);
    struct stat old = {};
    const bool exists = ::stat(target.c_str(), &old) == 0;
    if (exists && S_ISDIR(old.st_mode))
        failToWrite(file, EISDIR);
    if (exists ? ::access(target.c_str(), W_OK) != 0 : errno != ENOENT)
        failToWrite(file, errno);
    AtomicFile replacement(target, 0666);
    if (exists)
        replacement.setPermissions(old.st_mode & 0777U);
    if (content) {
        replacement.append(*content);
        replacement.commit();
    }
    if (replacement.error() != 0)
        failToWrite(file, replacement.error());
}

} // namespace

AtomicFile::AtomicFile(fs::path target, unsigned permissions)
    : m_target(std::move(target))
    , m_path(m_target.parent_path() / std::format(".layerscope-{:08x}.part", std::random_device()()))
    , m_descriptor(::open(m_path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions))
    , m_error(m_descriptor < 0 ? errno : 0)
{}

AtomicFile::~AtomicFile()
{
    if (m_descriptor < 0)
        return;
    ::close(m_descriptor);
    ::unlink(m_path.c_str());
}

void AtomicFile::setPermissions(unsigned permissions) const
{
    ::fchmod(m_descriptor, permissions);
}

void AtomicFile::append(std::string_view bytes)
{
    if (m_error == 0 && !writeAll(m_descriptor, bytes))
        m_error = errno;
}

void AtomicFile::commit()
{
    if (m_error == 0 && (::fsync(m_descriptor) != 0 || ::rename(m_path.c_str(), m_target.c_str()) != 0))
        m_error = errno;
}

void checkReadable(const fs::path &file)
{
    const std::string name = inQuotes(file.string());
    std::error_code error;
    const fs::file_status status = fs::status(file, error);
    if (error == std::errc::no_such_file_or_directory) {
        if (const fs::path linked = fs::read_symlink(file, error); !error) {
            throw Error(std::format("{} is a link to {}, which does not exist.", name, inQuotes(linked.string())),
                        "Check where the link points.");
        }
        throw Error(std::format("{} does not exist.", name), contains(file.string(), "\uFFFD")
                                                                 ? "Its path is probably not UTF-8, so rename it."
                                                                 : "Check the name and the folder.");
    }
    if (fs::is_directory(status)) {
        throw Error(std::format("{} is a folder, not a file.", name),
                    "Open a file in it. If it is an unpacked model, open the file that it came from.");
    }
    if (error || ::access(file.c_str(), R_OK) != 0)
        failToRead(file, error ? error.value() : errno);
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
        failToRead(file, error ? error.value() : stream.eof() ? ENODATA : errno);
    return content;
}

void checkWritable(const fs::path &file)
{
    if (const auto descriptor = ownDescriptor(file)) {
        if (const int flags = ::fcntl(*descriptor, F_GETFL); flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
            failToWrite(file, EBADF);
    } else if (!isStream(file)) {
        replace(file, std::nullopt);
    }
}

void writeFile(const fs::path &file, std::string_view content)
{
    if (!isStream(file)) {
        replace(file, content);
        return;
    }
    const auto own = ownDescriptor(file);
    const int descriptor =
        own ? ::fcntl(*own, F_DUPFD_CLOEXEC, 0) : ::open(file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    const bool isWritten = descriptor >= 0 && writeAll(descriptor, content);
    const int code = errno;
    ::close(descriptor);
    if (!isWritten)
        failToWrite(file, code);
}

bool isStream(const fs::path &file)
{
    std::error_code ignored;
    return fs::is_other(file, ignored) || isDescriptorEntry(targetOf(file));
}

// Follows links by hand, because the last one may point to a file that is yet to be made.
fs::path targetOf(const fs::path &file)
{
    std::error_code error;
    fs::path target = fs::absolute(file, error);
    for (int hops = 0; hops < 40; ++hops) {
        if (const fs::path folder = fs::canonical(target.parent_path(), error); !error)
            target = folder / target.filename();
        if (isDescriptorEntry(target) || !fs::is_symlink(target, error))
            break;
        target = target.parent_path() / fs::read_symlink(target, error);
    }
    return target;
}

bool writeAll(int descriptor, std::string_view bytes)
{
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
        // Whoever shares a pipe or a terminal can make it non-blocking.
        if (pollfd output{descriptor, POLLOUT, 0}; written < 0 && errno == EAGAIN)
            ::poll(&output, 1, -1);
        else if (written < 0 && errno != EINTR)
            return false;
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return true;
}

TemporaryFolder::TemporaryFolder()
{
    std::string name = fs::temp_directory_path() / "layerscope-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr)
        throw Error(std::format("Cannot make the folder {}.", inQuotes(name)),
                    "Set TMPDIR to a folder that you can write to.");
    m_path = name;
}

TemporaryFolder::~TemporaryFolder()
{
    std::error_code ignored;
    fs::remove_all(m_path, ignored);
}

} // namespace lscope
