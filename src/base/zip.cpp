#include "base/zip.h"

#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <format>

namespace lscope {
namespace {

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

constexpr std::uint64_t largestText = 1U << 30;
// A text above this size may be so many times its packed size. Real ones pack to a fiftieth at best.
constexpr std::uint64_t largestUncheckedText = 64U << 20;
constexpr std::uint64_t mostInflation = 100;

struct Failure : zip_error_t
{
    Failure()
        : zip_error_t()
    {
        zip_error_init(this);
    }

    Failure(const Failure &) = delete;
    Failure &operator=(const Failure &) = delete;
    ~Failure() { zip_error_fini(this); }
};

// Holds the source as well as the archive, so that the source outlives a zip_close().
zip_t *openSource(const Source &source, int flags, zip_error_t *error)
{
    zip_t *archive = source ? zip_open_from_source(source.get(), flags, error) : nullptr;
    if (archive)
        zip_source_keep(source.get());
    return archive;
}

// `part` is an entry's name, or the table of contents.
[[noreturn]] void failToReadPart(std::string_view archive, const std::string &part, zip_error_t *error)
{
    const std::string reason = lowered(zip_error_strerror(error));
    const auto undamaged = [&](const char *hint) {
        return Error(
            std::format("Cannot read {}: {} ({}).", inQuotes(archive), reason, printable(shortened(part, 120))), hint);
    };
    switch (zip_error_code_zip(error)) {
    case ZIP_ER_NOZIP:
        throw ZipError(std::format("{} is missing ({})", part, reason));
    case ZIP_ER_CRC:
        throw ZipError(part + " fails its checksum");
    case ZIP_ER_NOPASSWD:
    case ZIP_ER_ENCRNOTSUPP:
        throw undamaged("It is encrypted. Unpack it, and zip it again without a password.");
    case ZIP_ER_COMPNOTSUPP:
    case ZIP_ER_MULTIDISK:
        throw undamaged("Unpack it, and zip it again as one file with the standard method, deflate.");
    case ZIP_ER_OPEN:
    case ZIP_ER_READ:
        throw undamaged("Check the file and its disk.");
    case ZIP_ER_MEMORY:
        throw undamaged("Free some memory.");
    default:
        throw ZipError(std::format("{} cannot be read ({})", part, reason));
    }
}

// ZIP_CHECKCONS is left off: it rejects every archive that PyTorch writes.
zip_t *openToRead(zip_source_t *made, std::string_view name, Failure &failure)
{
    zip_t *archive = openSource(Source(made, zip_source_free), ZIP_RDONLY, &failure);
    if (!archive)
        failToReadPart(name, "its table of contents", &failure);
    return archive;
}

zip_stat_t statOf(zip_t *archive, const std::string &name)
{
    zip_stat_t entry;
    if (zip_stat(archive, name.c_str(), ZIP_FL_ENC_GUESS, &entry) != 0)
        throw ZipError(name + " is missing");
    return entry;
}

} // namespace

ZipReader ZipReader::fromFile(const std::filesystem::path &file)
{
    Failure failure;
    zip_source_t *source = zip_source_file_create(file.c_str(), 0, 0, &failure);
    return {openToRead(source, file.native(), failure), file.native()};
}

ZipReader ZipReader::fromMemory(std::string_view bytes, std::string_view name)
{
    Failure failure;
    return {openToRead(zip_source_buffer_create(bytes.data(), bytes.size(), 0, &failure), name, failure), name};
}

ZipReader::ZipReader(zip *archive, std::string_view name)
    : m_name(name)
{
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
    return statOf(m_archive.get(), name).size;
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

std::string ZipReader::readText(const std::string &name) const
{
    const zip_stat_t entry = statOf(m_archive.get(), name);
    const auto sizeText = [](std::uint64_t bytes) {
        return formattedBytes(static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, INT64_MAX)));
    };
    const std::uint64_t limit =
        std::clamp(std::min(entry.comp_size, largestText) * mostInflation, largestUncheckedText, largestText);
    if (entry.size > limit) {
        throw ZipError(std::format("{} is too large: it unpacks from {} to {}, and the limit for that is {}", name,
                                   sizeText(entry.comp_size), sizeText(entry.size), sizeText(limit)));
    }
    return read(name);
}

void ZipReader::readInPieces(const std::string &name, const std::function<void(std::string_view)> &take) const
{
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(
        zip_fopen(m_archive.get(), name.c_str(), ZIP_FL_ENC_GUESS), zip_fclose);
    if (!entry)
        failToReadPart(m_name, name, zip_get_error(m_archive.get()));
    std::array<char, 1 << 16> buffer; // NOLINT(cppcoreguidelines-pro-type-member-init): filled below
    while (const zip_int64_t length = zip_fread(entry.get(), buffer.data(), buffer.size())) {
        if (length < 0)
            failToReadPart(m_name, name, zip_file_get_error(entry.get()));
        take({buffer.data(), static_cast<std::size_t>(length)});
    }
}

std::string zipped(const ZipEntries &entries, bool compress)
{
    Failure failure;
    const Source buffer(zip_source_buffer_create(nullptr, 0, 0, &failure), zip_source_free);
    std::unique_ptr<zip_t, decltype(&zip_discard)> archive(openSource(buffer, ZIP_TRUNCATE, &failure), zip_discard);
    const auto check = [&](bool succeeded) {
        if (succeeded)
            return;
        zip_error_t *error = archive ? zip_get_error(archive.get()) : &failure;
        if (buffer && zip_error_code_zip(error) == ZIP_ER_OK)
            error = zip_source_error(buffer.get());
        throw ZipError(std::format("the archive could not be made ({})", lowered(zip_error_strerror(error))));
    };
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
