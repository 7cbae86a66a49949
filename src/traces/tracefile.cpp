#include "traces/tracefile.h"

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "profile/profilefile.h"
#include "traces/traceprofile.h"

#include <zlib.h>

#include <format>

namespace lscope {
namespace {

// zlib reads a plain file as it is.
using Stream = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

auto withFileNamed(const std::string &name, const auto &action)
{
    try {
        return action();
    } catch (const TraceError &error) {
        throw Error(std::format("The file {} {}.", inQuotes(name), printable(error.what())), error.hint);
    }
}

std::size_t readFrom(gzFile stream, std::span<char> buffer)
{
    const int count = gzread(stream, buffer.data(), static_cast<unsigned>(buffer.size()));
    int code = Z_OK;
    gzerror(stream, &code);
    if (code == Z_ERRNO)
        throw TraceError("cannot be read: " + lowered(std::generic_category().message(errno)), "Check the disk.");
    if (code != Z_OK) {
        throw TraceError(code == Z_BUF_ERROR ? "is cut off: its gzip data ends too soon"
                                             : "is damaged: its gzip data has a fault",
                         "Export or copy it again, after the profiler has finished.");
    }
    return count;
}

} // namespace

bool isTraceFile(const std::filesystem::path &file)
{
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file, ignored))
        return std::filesystem::is_fifo(file, ignored) && file.extension() != ".lsprof";
    std::string start(64, ' ');
    if (const Stream stream(gzopen(file.c_str(), "rbe"), gzclose); stream)
        gzread(stream.get(), start.data(), static_cast<unsigned>(start.size()));
    const std::string name = lowered(file.filename().string());
    const std::string_view text = trimmed(std::string_view(start).substr(start.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    const bool isNamedSo = (name.ends_with(".json") || name.ends_with(".json.gz")) && !text.starts_with("PK");
    return isNamedSo || text.starts_with('{') || text.starts_with('[');
}

RawTrace readRawTrace(const std::filesystem::path &file, const std::function<void(double)> &onProgress)
{
    checkReadable(file);
    const Stream stream(gzopen(file.c_str(), "rbe"), gzclose);
    if (!stream)
        throw Error(std::format("Cannot open {}.", inQuotes(file.string())), "Check that it is still there.");
    gzbuffer(stream.get(), 64 << 10);
    std::error_code hasNoSize;
    const auto size = static_cast<double>(std::filesystem::file_size(file, hasNoSize));
    return withFileNamed(file.string(), [&] {
        return readRawTrace([&](std::span<char> buffer) {
            if (onProgress)
                onProgress(hasNoSize || size == 0 ? -1 : static_cast<double>(gzoffset(stream.get())) / size);
            return readFrom(stream.get(), buffer);
        });
    });
}

Profile openProfile(const std::filesystem::path &file, const OpenOptions &options)
{
    if (!isTraceFile(file))
        return loadProfile(file);
    Profile profile =
        withFileNamed(file.string(), [&] { return profileOf(readRawTrace(file, options.onProgress), options.device); });
    profile.run.modelFile = file.string();
    return profile;
}

Profile decodeTrace(std::string_view json, const std::string &name, const std::string &device)
{
    const ReadBytes read = [&](std::span<char> buffer) {
        const std::size_t count = json.copy(buffer.data(), buffer.size());
        json.remove_prefix(count);
        return count;
    };
    Profile profile = withFileNamed(name, [&] { return profileOf(readRawTrace(read), device); });
    profile.run.modelFile = name;
    return profile;
}

} // namespace lscope
