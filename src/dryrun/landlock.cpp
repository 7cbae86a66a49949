#include "dryrun/protection.h"

#include "base/strings.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <deque>

namespace lscope {
namespace {

namespace fs = std::filesystem;

// From landlock(7). The oldest supported system has no header for it.
constexpr long createRuleset = 444;
constexpr long addRule = 445;
constexpr long restrictSelf = 446;
constexpr std::uint64_t toWriteFile = 1U << 1U;
constexpr std::uint64_t toRemoveAndMake = 0x1ff0;
constexpr std::uint64_t toMoveBetweenFolders = 1U << 13U; // from version 2 on
constexpr std::uint64_t toTruncate = 1U << 14U;           // from version 3 on

struct [[gnu::packed]] PathBeneath
{
    std::uint64_t rights;
    std::int32_t descriptor;
};

// Links to the originals, which can only be read, stand for large files and for whatever is past the limits.
void copyShallowly(const fs::path &folder, const fs::path &copy, const fs::path &scratch)
{
    constexpr std::uintmax_t largestFile = 4 << 20;
    std::uintmax_t bytesLeft = 256 << 20;
    int entriesLeft = 5000;
    std::error_code error;
    for (std::deque<std::pair<fs::path, fs::path>> waiting{{folder, copy}}; !waiting.empty(); waiting.pop_front()) {
        const auto [from, to] = waiting.front();
        if (entriesLeft < 0) {
            fs::create_directory_symlink(from, to, error);
            continue;
        }
        fs::create_directories(to, error);
        for (const fs::directory_entry &entry : fs::directory_iterator(from, error)) {
            const fs::path target = to / entry.path().filename();
            const fs::file_status status = entry.symlink_status(error);
            const bool isCopied = --entriesLeft >= 0 && fs::is_regular_file(status)
                                  && entry.file_size(error) <= std::min(largestFile, bytesLeft);
            if (fs::is_directory(status) && entry.path() != scratch && !fs::exists(entry.path() / "pyvenv.cfg", error))
                waiting.emplace_back(entry, target);
            else if (isCopied && fs::copy_file(entry, target, error))
                bytesLeft -= entry.file_size(error);
            else
                fs::create_symlink(entry, target, error);
        }
    }
}

// With links to all that lies beside the folder and above it, so that a path such as ../data leads where it did.
fs::path copyOfCurrentFolder(const fs::path &folder, const fs::path &scratch)
{
    const fs::path root = scratch / "root";
    fs::path copy = root / folder.relative_path();
    copyShallowly(folder, copy, scratch);
    std::error_code ignored;
    for (fs::path above = folder; above.has_relative_path();) {
        above = above.parent_path();
        for (const fs::directory_entry &entry : fs::directory_iterator(above, ignored))
            fs::create_symlink(entry, root / entry.path().relative_path(), ignored);
    }
    return copy;
}

} // namespace

std::optional<Variables> protectByLandlock(const Protection &protection)
{
    const long version = ::syscall(createRuleset, nullptr, 0, 1);
    const std::uint64_t fileRights = toWriteFile | (version >= 3 ? toTruncate : 0);
    const std::uint64_t rights = fileRights | toRemoveAndMake | (version >= 2 ? toMoveBetweenFolders : 0);
    const long ruleset = version < 1 ? -1 : ::syscall(createRuleset, &rights, sizeof rights, 0);
    if (ruleset < 0)
        return std::nullopt;

    Variables variables{{"TMPDIR", protection.scratch / "tmp"}};
    fs::create_directory(variables["TMPDIR"]);
    for (const auto &[variable, folder] : protection.movable)
        copyShallowly(folder, variables[variable] = protection.scratch / variable, protection.scratch);
    fs::current_path(variables["PWD"] = copyOfCurrentFolder(protection.folders.front(), protection.scratch));

    std::vector<fs::path> writable = protection.caches;
    writable.insert(writable.end(), {protection.scratch, "/dev/null", "/dev/zero", "/dev/tty", "/dev/pts", "/dev/ptmx",
                                     "/proc", "/dev/stdout", "/dev/stderr"});
    // A DataLoader's workers hand their batches over there.
    if (std::ranges::none_of(protection.folders, [](const fs::path &folder) { return isWithin(folder, "/dev/shm"); }))
        writable.emplace_back("/dev/shm");
    if (std::error_code ignored; protection.usesGpus) {
        for (const fs::directory_entry &device : fs::directory_iterator("/dev", ignored)) {
            const std::string name = device.path().filename();
            if (name.starts_with("nvidia") || isOneOf(name, "dri dxg infiniband kfd"))
                writable.push_back(device);
        }
    }
    for (std::error_code ignored; const fs::path &path : writable) {
        const PathBeneath rule{fs::is_directory(path, ignored) ? rights : fileRights,
                               ::open(path.c_str(), O_PATH | O_CLOEXEC)};
        ::syscall(addRule, ruleset, 1, &rule, 0); // one that fails only allows less
    }
    if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || ::syscall(restrictSelf, ruleset, 0) != 0)
        return std::nullopt;
    return variables;
}

} // namespace lscope
