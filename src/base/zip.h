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

// Throws a ZipError for damage, and an Error for what is none, such as a password or a failing disk.
class ZipReader
{
public:
    static ZipReader fromFile(const std::filesystem::path &file);
    // The bytes must outlive the reader. `name` is what an error calls them.
    static ZipReader fromMemory(std::string_view bytes, std::string_view name = {});

    const std::vector<std::string> &names() const { return m_names; }
    bool has(const std::string &name) const;

    // The size that the archive claims for the entry.
    std::uint64_t sizeOf(const std::string &name) const;

    // Each verifies the entry's checksum.
    std::string read(const std::string &name) const;
    // For what is parsed next, into many times its size: refuses an entry that inflates beyond the limit.
    std::string readText(const std::string &name) const;
    void readInPieces(const std::string &name, const std::function<void(std::string_view)> &take) const;

private:
    ZipReader(zip *archive, std::string_view name);

    std::string m_name;
    std::shared_ptr<zip> m_archive;
    std::vector<std::string> m_names;
};

using ZipEntries = std::vector<std::pair<std::string, std::string>>; // name, content

std::string zipped(const ZipEntries &entries, bool compress);

} // namespace lscope
