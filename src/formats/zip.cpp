#include "formats/zip.h"

#include <zip.h>

#include <algorithm>
#include <array>

namespace lscope {
namespace {

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

// Holds the source as well as the archive, so that the source outlives a zip_close().
zip_t *openSource(const Source &source, int flags)
{
    zip_t *archive = source ? zip_open_from_source(source.get(), flags, nullptr) : nullptr;
    if (archive)
        zip_source_keep(source.get());
    return archive;
}

} // namespace

// ZIP_CHECKCONS is left off: it rejects every archive that PyTorch writes.
ZipReader ZipReader::fromFile(const std::filesystem::path &file)
{
    return ZipReader(zip_open(file.c_str(), ZIP_RDONLY, nullptr));
}

ZipReader ZipReader::fromMemory(std::string_view bytes)
{
    const Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
    return ZipReader(openSource(source, ZIP_RDONLY));
}

ZipReader::ZipReader(zip *archive)
{
    if (!archive)
        throw ZipError("its table of contents is missing");
    m_archive.reset(archive, zip_discard);
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
        if (const char *name = zip_get_name(archive, index, ZIP_FL_ENC_GUESS))
            m_names.emplace_back(name);
    }
}

bool ZipReader::has(const std::string &name) const
{
    return zip_name_locate(m_archive.get(), name.c_str(), ZIP_FL_ENC_GUESS) >= 0;
}

std::uint64_t ZipReader::sizeOf(const std::string &name) const
{
    zip_stat_t entry;
    if (zip_stat(m_archive.get(), name.c_str(), ZIP_FL_ENC_GUESS, &entry) != 0)
        throw ZipError(name + " is missing");
    return entry.size;
}

std::string ZipReader::read(const std::string &name) const
{
    const std::uint64_t size = sizeOf(name);
    std::string content;
    content.reserve(std::min<std::uint64_t>(size, 64U << 20)); // the size is only a claim so far
    readInPieces(name, [&](std::string_view piece) {
        if (content.size() + piece.size() > size)
            throw ZipError(name + " is longer than it claims");
        content += piece;
    });
    return content;
}

void ZipReader::readInPieces(const std::string &name, const std::function<void(std::string_view)> &take) const
{
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(
        zip_fopen(m_archive.get(), name.c_str(), ZIP_FL_ENC_GUESS), zip_fclose);
    if (!entry)
        throw ZipError(name + " cannot be read");
    std::array<char, 1 << 16> buffer; // NOLINT(cppcoreguidelines-pro-type-member-init): filled below
    while (const zip_int64_t length = zip_fread(entry.get(), buffer.data(), buffer.size())) {
        if (length < 0)
            throw ZipError(name + " fails its checksum");
        take({buffer.data(), static_cast<std::size_t>(length)});
    }
}

std::string zipped(const ZipEntries &entries, bool compress)
{
    const auto check = [](bool succeeded) {
        if (!succeeded)
            throw ZipError("the archive could not be made");
    };
    const Source buffer(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
    std::unique_ptr<zip_t, decltype(&zip_discard)> archive(openSource(buffer, ZIP_TRUNCATE), zip_discard);
    check(archive != nullptr);
    for (const auto &[name, content] : entries) {
        zip_source_t *source = zip_source_buffer(archive.get(), content.data(), content.size(), 0);
        const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), source, ZIP_FL_ENC_UTF_8);
        if (index < 0)
            zip_source_free(source);
        check(index >= 0);
        zip_set_file_compression(archive.get(), index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE, compress ? 1 : 0);
    }
    check(zip_close(archive.get()) == 0);
    std::ignore = archive.release(); // zip_close() has freed it

    zip_stat_t written;
    check(zip_source_stat(buffer.get(), &written) == 0 && zip_source_open(buffer.get()) == 0);
    std::string bytes(written.size, '\0');
    check(zip_source_read(buffer.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
    zip_source_close(buffer.get());
    return bytes;
}

} // namespace lscope
