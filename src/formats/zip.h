#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

struct zip;

namespace lscope {

// An archive is cut short, or an entry fails its checksum. Callers say what the file was meant to be.
struct ZipError : std::runtime_error
{
    using std::runtime_error::runtime_error;
};

class ZipReader
{
public:
    static ZipReader fromFile(const std::filesystem::path &file);
    static ZipReader fromMemory(std::string_view bytes); // the bytes must outlive the reader

    const std::vector<std::string> &names() const { return m_names; }
    bool has(const std::string &name) const;

    // The size that the archive claims for the entry.
    std::uint64_t sizeOf(const std::string &name) const;

    // Both verify the entry's checksum.
    std::string read(const std::string &name) const;
    void readInPieces(const std::string &name, const std::function<void(std::string_view)> &take) const;

private:
    explicit ZipReader(zip *archive);

    std::shared_ptr<zip> m_archive;
    std::vector<std::string> m_names;
};

using ZipEntries = std::vector<std::pair<std::string, std::string>>; // name, content

std::string zipped(const ZipEntries &entries, bool compress);

} // namespace lscope
