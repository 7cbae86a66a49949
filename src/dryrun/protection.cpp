#include "dryrun/protection.h"

#include "base/error.h"
#include "base/homefolder.h"

#include <sys/wait.h>
#include <unistd.h>

namespace lscope {
namespace {

// A namespace cannot be left again, and some systems give one in which nothing may be mounted.
bool allowsOverlays(const Protection &protection)
{
    const std::filesystem::path trial = protection.scratch / "trial";
    std::filesystem::create_directory(trial);
    const pid_t child = ::fork();
    if (child == 0) {
        try {
            std::_Exit(protectByOverlays({trial, protection.folders}) ? 0 : 1);
        } catch (const std::exception &) {
            std::_Exit(1);
        }
    }
    int status = 1;
    return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

} // namespace

bool isWithin(const std::filesystem::path &path, const std::filesystem::path &folder)
{
    return std::ranges::mismatch(folder, path).in1 == folder.end();
}

Variables protectFiles(const Protection &protection)
{
    // The home folder holds the caches, and is often the current one.
    const std::filesystem::path home = std::filesystem::weakly_canonical(withHomeFolder("~"));
    Protection checked = protection;
    std::erase_if(checked.caches, [&](const std::filesystem::path &cache) {
        std::error_code error;
        return std::ranges::any_of(protection.folders,
                                   [&](const std::filesystem::path &kept) {
                                       return isWithin(kept, cache) || (isWithin(cache, kept) && !isWithin(home, kept));
                                   })
               || (std::filesystem::create_directories(cache, error), error);
    });
    if (allowsOverlays(checked) && protectByOverlays(checked))
        return {};
    if (const auto variables = protectByLandlock(checked))
        return *variables;
    throw Error(
        "Dry runs and trials of a script must not change your files, and this system offers no way to ensure that.",
        "Use a machine with Linux 5.13 or later, with user namespaces or Landlock. A dry run needs no GPU.");
}

} // namespace lscope
