#include "engine/openedfiles.h"

#include "base/error.h"
#include "base/strings.h"

#include <sys/stat.h>

#include <format>

namespace lscope {

OpenedFiles::OpenedFiles(const ModelSource &source)
{
    m_stamps[source.file] = stampOf(source.file);
    for (const std::string &library : source.libraries)
        m_stamps[library] = stampOf(library);
}

void OpenedFiles::checkUnchanged() const
{
    for (const auto &[file, stamp] : m_stamps) {
        if (const Stamp now = stampOf(file); now != stamp) {
            throw Error(
                std::format("{} has been {} since it was opened.", inQuotes(file), now ? "overwritten" : "removed"),
                "Open the model again.");
        }
    }
}

// A copy can bring along its size and its time of modification, but not its time of change.
OpenedFiles::Stamp OpenedFiles::stampOf(const std::string &file)
{
    struct stat status = {};
    if (::stat(file.c_str(), &status) != 0)
        return std::nullopt;
    return std::array<std::int64_t, 6>{static_cast<std::int64_t>(status.st_ino),
                                       status.st_size,
                                       status.st_mtim.tv_sec,
                                       status.st_mtim.tv_nsec,
                                       status.st_ctim.tv_sec,
                                       status.st_ctim.tv_nsec};
}

} // namespace lscope
