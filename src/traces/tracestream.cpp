#include "traces/tracestream.h"

#include "base/strings.h"
#include "traces/rawtrace.h"

#include <zstd.h>

#include <format>

namespace lscope {
namespace {

constexpr std::size_t bytesAtOnce = 64 << 10;

[[noreturn]] void failToUnpack(std::string_view format, bool isCutOff)
{
    throw TraceError(isCutOff ? std::format("is cut off: its {} data ends too soon", format)
                              : std::format("is damaged: its {} data is corrupt", format),
                     "Export or copy it again, after the profiler has finished.");
}

} // namespace

TraceStream::TraceStream(const std::filesystem::path &file)
    : m_file(gzopen(file.c_str(), "rbe"), gzclose)
    , m_zstd(nullptr, ZSTD_freeDCtx)
    , m_ahead(4, '\0')
{
    if (!m_file)
        throw TraceError("cannot be opened", "Check that it is still there.");
    gzbuffer(m_file.get(), bytesAtOnce);
    std::error_code hasNoSize;
    m_size = static_cast<double>(std::filesystem::file_size(file, hasNoSize));
    m_size = hasNoSize ? 0 : m_size;
    m_ahead.resize(readFile(m_ahead));
    if (m_ahead == "\x28\xB5\x2F\xFD")
        m_zstd.reset(ZSTD_createDCtx());
}

std::size_t TraceStream::read(std::span<char> buffer)
{
    if (m_zstd)
        return unpack(buffer);
    const std::size_t count = m_ahead.copy(buffer.data(), buffer.size(), m_used);
    m_used += count;
    return count + readFile(buffer.subspan(count));
}

double TraceStream::shareRead() const
{
    return m_size == 0 ? -1 : static_cast<double>(gzoffset(m_file.get())) / m_size;
}

std::size_t TraceStream::readFile(std::span<char> buffer)
{
    const int count = gzread(m_file.get(), buffer.data(), static_cast<unsigned>(buffer.size()));
    int code = Z_OK;
    gzerror(m_file.get(), &code);
    if (code == Z_ERRNO)
        throw TraceError("cannot be read: " + lowered(std::generic_category().message(errno)), "Check the disk.");
    if (code != Z_OK)
        failToUnpack("gzip", code == Z_BUF_ERROR);
    return count;
}

std::size_t TraceStream::unpack(std::span<char> buffer)
{
    ZSTD_outBuffer out{buffer.data(), buffer.size(), 0};
    while (out.pos < out.size) {
        if (m_used == m_ahead.size()) {
            m_ahead.resize(bytesAtOnce);
            m_ahead.resize(readFile(m_ahead));
            m_used = 0;
        }
        if (m_ahead.empty() && !m_isInFrame)
            break;
        ZSTD_inBuffer in{m_ahead.data(), m_ahead.size(), m_used};
        const std::size_t before = out.pos;
        const std::size_t wanted = ZSTD_decompressStream(m_zstd.get(), &out, &in);
        if (ZSTD_isError(wanted) != 0 || (m_ahead.empty() && out.pos == before))
            failToUnpack("Zstandard", ZSTD_isError(wanted) == 0);
        m_used = in.pos;
        m_isInFrame = wanted != 0;
    }
    return out.pos;
}

} // namespace lscope
