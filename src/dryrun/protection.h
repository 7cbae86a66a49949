#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

// Keeps a process, and all that it starts, from changing the user's files. The kernel enforces it, so it holds for any
// language. It guards against ordinary code, and is no defence against hostile code.
namespace lscope {

// All paths are canonical.
struct Protection
{
    std::filesystem::path scratch;              // an empty folder of the caller's, which stays writable
    std::vector<std::filesystem::path> folders; // where the script is likely to write; the first is the current one
    std::vector<std::filesystem::path> caches;  // stay writable
    std::map<std::string, std::filesystem::path> movable; // folders that it finds through a variable, by that
    bool usesGpus = false;                                // otherwise the machine's real ones are out of its reach
};

inline constexpr const char *protectionNote = "The script writes to a temporary copy of your files, and common "
                                              "experiment trackers are off. It can still use the network.";

using Variables = std::map<std::string, std::string>;

// For a process with one thread, which then runs its program with the returned variables set. It may have another
// current folder afterwards. Throws where the system offers neither of the ways below.
Variables protectFiles(const Protection &protection);

// Every path shows what it did before, and takes changes into the scratch folder. False, with nothing protected, where
// the system allows no mount namespace with overlays.
bool protectByOverlays(const Protection &protection);

// Only the current folder and the movable ones have a scratch copy, and a change anywhere else is refused. Nothing
// where the system has no Landlock.
std::optional<Variables> protectByLandlock(const Protection &protection);

bool isWithin(const std::filesystem::path &path, const std::filesystem::path &folder); // or the same

} // namespace lscope
