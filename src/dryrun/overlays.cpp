#include "base/homefolder.h"
#include "base/strings.h"
#include "dryrun/protection.h"

#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <format>
#include <fstream>
#include <set>

namespace lscope {
namespace {

namespace fs = std::filesystem;

// A name that still leads to it after something has been mounted over its path. It lasts until the next program starts.
fs::path pinned(const fs::path &path)
{
    return std::format("/proc/self/fd/{}", ::open(path.c_str(), O_PATH | O_CLOEXEC));
}

// mount_setattr(2), which the oldest supported C library does not know.
bool setReadOnly(const fs::path &mount, bool isReadOnly, bool withSubmounts = false)
{
    constexpr long mountSetattr = 442;
    constexpr unsigned recursive = 0x8000;
    const std::array<std::uint64_t, 4> setAndCleared{isReadOnly ? 1U : 0U, isReadOnly ? 0U : 1U};
    return ::syscall(mountSetattr, AT_FDCWD, mount.c_str(), withSubmounts ? recursive : 0, &setAndCleared,
                     sizeof setAndCleared)
           == 0;
}

bool bindMount(const fs::path &from, const fs::path &to)
{
    return ::mount(from.c_str(), to.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0;
}

// The user stays who they are in it.
bool enterUserNamespace()
{
    const std::string user = std::format("{0} {0} 1", ::geteuid());
    const std::string group = std::format("{0} {0} 1", ::getegid());
    const auto write = [](const char *file, const std::string &text) {
        return static_cast<bool>(std::ofstream(file) << text << std::flush);
    };
    return ::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write("/proc/self/setgroups", "deny")
           && write("/proc/self/uid_map", user) && write("/proc/self/gid_map", group);
}

std::set<fs::path> mountPoints()
{
    std::set<fs::path> points;
    const std::unique_ptr<FILE, int (*)(FILE *)> table(::setmntent("/proc/self/mounts", "r"), ::endmntent);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread
    while (const mntent *entry = table ? ::getmntent(table.get()) : nullptr)
        points.insert(entry->mnt_dir);
    return points;
}

std::vector<fs::directory_entry> entriesOf(const fs::path &folder)
{
    std::error_code ignored;
    return {fs::directory_iterator(folder, ignored), {}};
}

// Everything is read-only first, so a place that gets no overlay refuses changes.
class Overlays
{
public:
    Overlays(const Protection &protection, bool isPrivileged)
        : m_protection(protection)
        , m_isPrivileged(isPrivileged)
        , m_scratch(pinned(protection.scratch))
        , m_layers(m_scratch / "layers")
    {}

    bool mountAll()
    {
        std::map<fs::path, fs::path> exempt{{m_protection.scratch, m_scratch}};
        for (const fs::path &cache : m_protection.caches)
            exempt[cache] = pinned(cache);
        if (!setReadOnly("/", true, true) || !setReadOnly(m_protection.scratch, false) || !prepareLayers())
            return false;
        setReadOnly("/proc", false);
        plan();
        for (const auto &[folder, lower] : m_lowers) // parents come first
            hasSubmounts(folder) ? mirror(lower, folder) : void(overlay(lower, folder));
        for (const auto &[folder, original] : exempt) {
            if (::mount(original.c_str(), folder.c_str(), nullptr, MS_BIND, nullptr) == 0)
                setReadOnly(folder, false);
        }
        for (const fs::directory_entry &device : entriesOf("/dev")) {
            if (!m_protection.usesGpus && device.path().filename().native().starts_with("nvidia"))
                bindMount("/dev/null", device);
        }
        return ::chdir(m_protection.folders.front().c_str()) == 0;
    }

private:
    // Not every file system can hold an overlay's changes. Memory can.
    bool prepareLayers()
    {
        const fs::path trial = m_scratch / "overlay";
        fs::create_directory(trial);
        fs::create_directory(m_layers);
        const auto works = [&] { return overlay(trial, trial) && ::umount(trial.c_str()) == 0; };
        return works() || (::mount("tmpfs", m_layers.c_str(), "tmpfs", 0, nullptr) == 0 && works());
    }

    void plan()
    {
        for (const fs::directory_entry &top : entriesOf("/")) {
            if (!isOneOf(top.path().filename().native(), "bin boot dev etc lib lib64 proc run sbin snap sys usr var"))
                planAround(top);
        }
        std::vector<fs::path> folders = m_protection.folders;
        std::error_code ignored;
        for (const fs::path &usual :
             {fs::path(withHomeFolder("~")), fs::temp_directory_path(ignored), {"/tmp"}, {"/var/tmp"}, {"/dev/shm"}})
            folders.push_back(fs::weakly_canonical(usual, ignored));
        for (fs::path folder : folders) {
            while (!m_lowers.contains(folder) && canCopyUp(folder) && !m_mounts.contains(folder)
                   && !hasSubmounts(folder.parent_path()))
                folder = folder.parent_path();
            if (folder != "/")
                m_lowers.try_emplace(folder, pinned(folder));
        }
    }

    // An overlay shows only one file system.
    void planAround(const fs::directory_entry &folder)
    {
        if (std::error_code ignored; !fs::is_directory(folder.symlink_status(ignored)))
            return;
        if (!hasSubmounts(folder))
            return void(m_lowers.try_emplace(folder, pinned(folder)));
        for (const fs::directory_entry &entry : entriesOf(folder))
            planAround(entry);
    }

    // To change a file, an overlay copies the folders above it with their owners, which a user cannot do for others'.
    bool canCopyUp(const fs::path &folder) const
    {
        struct stat status = {};
        return ::stat(folder.c_str(), &status) == 0
               && (m_isPrivileged || (status.st_uid == ::geteuid() && status.st_gid == ::getegid()));
    }

    bool hasSubmounts(const fs::path &folder) const
    {
        const auto next = m_mounts.upper_bound(folder);
        return next != m_mounts.end() && isWithin(*next, folder);
    }

    fs::path newLayer(const fs::path &like)
    {
        fs::path layer = m_layers / std::to_string(m_layerCount++);
        std::error_code ignored;
        fs::create_directory(layer, ignored);
        fs::permissions(layer, fs::status(like, ignored).permissions() | fs::perms::owner_all, ignored);
        return layer;
    }

    bool overlay(const fs::path &lower, const fs::path &folder)
    {
        const std::string options =
            std::format("lowerdir={},upperdir={},workdir={},{}", lower.native(), newLayer(lower).native(),
                        newLayer(lower).native(), m_isPrivileged ? "redirect_dir=on" : "userxattr");
        return ::mount("overlay", folder.c_str(), "overlay", 0, options.c_str()) == 0;
    }

    // Makes a folder with submounts writable: a new one takes its place, with all that it showed. Large files in it
    // stay read-only.
    void mirror(const fs::path &original, const fs::path &folder)
    {
        constexpr std::uintmax_t largestCopied = 16 << 20;
        const fs::path shown = pinned(folder);
        if (!bindMount(newLayer(original), folder))
            return;
        for (const fs::directory_entry &entry : entriesOf(shown)) {
            const fs::path copy = folder / entry.path().filename();
            std::error_code error;
            if (entry.is_symlink(error) || (entry.is_regular_file(error) && entry.file_size(error) <= largestCopied)) {
                fs::copy(entry, copy, fs::copy_options::copy_symlinks, error);
                continue;
            }
            entry.is_directory(error) ? void(fs::create_directory(copy, error)) : void(std::ofstream(copy));
            bindMount(entry, copy);
            if (entry.is_directory(error) && !hasSubmounts(copy) && !m_lowers.contains(copy))
                overlay(entry, copy);
        }
    }

    const Protection &m_protection;
    bool m_isPrivileged;
    std::set<fs::path> m_mounts = mountPoints();
    fs::path m_scratch;
    fs::path m_layers;
    int m_layerCount = 0;
    std::map<fs::path, fs::path> m_lowers; // by the folder that is to show it
};

} // namespace

bool protectByOverlays(const Protection &protection)
{
    const bool isPrivileged = ::unshare(CLONE_NEWNS) == 0;
    return (isPrivileged || enterUserNamespace()) && ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0
           && bindMount(protection.scratch, protection.scratch) && Overlays(protection, isPrivileged).mountAll();
}

} // namespace lscope
