#include "base/destination.h"

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "base/zip.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

namespace fs = std::filesystem;

// By content alone, since a model can have any name. A profile that is cut short still has the name at its start.
bool holdsProfile(const fs::path &file, std::string_view start)
try {
    const std::string header = "layerscope.json";
    return start.starts_with("PK") && (contains(start.substr(0, 64), header) || ZipReader::fromFile(file).has(header));
} catch (const ZipError &) {
    return false;
}

// Model formats are too many to list, but all are binary, and Layerscope's own outputs are few.
bool holdsForeignData(const fs::path &file)
{
    const std::string start = readFile(file, 4096);
    const bool isBlank = start.find_first_not_of('\0') == std::string::npos;
    const bool isText = start.starts_with("\xFF\xFE") // UTF-16, as a spreadsheet may save a table
                        || std::ranges::none_of(start, [](unsigned char byte) { return byte < '\t'; });
    const bool isChart = start.starts_with("\x89PNG") || start.starts_with("%PDF");
    return !isBlank && !isText && !isChart && !holdsProfile(file, start);
}

bool hasContent(const fs::path &file)
{
    std::error_code ignored;
    return !isStream(file) && fs::is_regular_file(file, ignored) && fs::file_size(file, ignored) > 0;
}

bool holdsCode(const fs::path &file)
{
    return (file.has_extension()
            && isOneOf(lowered(file.extension().string()),
                       ".py .pyi .pyx .ipynb .sh .bash .sbatch .slurm .c .cc .cpp .cxx .h .hpp .cu .cuh .rs .go .js "
                       ".ts .java .cmake .yaml .yml .toml .ini .cfg"))
           || readFile(file, 2) == "#!";
}

[[noreturn]] void refuseToDestroy(const fs::path &file, std::string_view what)
{
    throw Error::usage(std::format("Writing to {} would destroy {}.", inQuotes(file.string()), what),
                       "Choose another name, or delete that file first.");
}

} // namespace

bool isSameFile(const fs::path &a, const fs::path &b)
{
    std::error_code ignored;
    return fs::is_regular_file(a, ignored) && fs::equivalent(a, b, ignored);
}

void checkReplaceable(const fs::path &file, const std::vector<std::string> &inputs)
{
    const std::string name = inQuotes(file.string());
    if (std::ranges::any_of(inputs, [&](const std::string &input) { return isSameFile(file, input); }))
        throw Error::usage(std::format("Writing to {} would destroy a file that is being read.", name),
                           "Choose another name.");
    if (hasContent(file) && holdsForeignData(file))
        refuseToDestroy(file, "a model, or other data that Layerscope did not write");
    if (hasContent(file) && holdsCode(file))
        refuseToDestroy(file, "source code or settings");
}

void checkReplaceableByProfile(const fs::path &file, const std::vector<std::string> &inputs)
{
    checkReplaceable(file, inputs);
    if (hasContent(file) && file.extension() != ".lsprof" && !holdsProfile(file, readFile(file, 64)))
        refuseToDestroy(file, "a file that is not a profile");
}

} // namespace lscope
