#include "modelfile/npy.h"

#include "base/error.h"
#include "base/files.h"
#include "base/scanner.h"
#include "base/strings.h"
#include "profile/inputspec.h"

#include <algorithm>
#include <charconv>
#include <format>
#include <fstream>

namespace lscope {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

struct Header
{
    std::string descr; // "<f4"
    bool isColumnMajor = false;
    std::optional<std::vector<std::int64_t>> shape;
};

// A Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
Header parseHeader(std::string_view text)
{
    Header header;
    Scanner scanner(text);
    for (scanner.require("{"); !scanner.take("}"); scanner.take(",")) {
        const std::string key = scanner.string(":");
        scanner.require(":");
        if (key == "descr") {
            if (!scanner.atOneOf("'\""))
                scanner.fail("it holds records with named fields");
            header.descr = scanner.string("");
        } else if (key == "fortran_order") {
            header.isColumnMajor = scanner.word() == "True";
        } else if (key == "shape") {
            header.shape.emplace();
            for (scanner.require("("); !scanner.take(")"); scanner.take(",")) {
                header.shape->push_back(scanner.integer());
                scanner.take("L");
            }
        } else {
            scanner.fail("its header has an unknown key");
        }
    }
    return header;
}

std::optional<std::string> dtypeOf(char kind, std::size_t itemBytes)
{
    const std::string_view family = kind == 'f'   ? "float"
                                    : kind == 'i' ? "int"
                                    : kind == 'u' ? "uint"
                                    : kind == 'c' ? "complex"
                                                  : "";
    if (kind == 'b' && itemBytes == 1)
        return "bool";
    return itemBytes > 16 ? std::nullopt : canonicalDtype(std::format("{}{}", family, itemBytes * 8));
}

[[noreturn]] void fail(const std::string &reason)
{
    throw Scanner::Fault(0, reason);
}

NpyHeader decode(std::string_view bytes, std::size_t fileBytes)
{
    if (bytes.starts_with("PK"))
        fail("it is an archive, such as .npz or what torch.save writes");
    if (!bytes.starts_with(magic) || bytes.size() < magic.size() + 6)
        fail("it is not a .npy file");
    const std::size_t lengthBytes = bytes[magic.size()] == 1 ? 2 : 4;
    const std::size_t headerStart = magic.size() + 2 + lengthBytes;
    const std::size_t dataStart = headerStart + littleEndian(bytes.substr(magic.size() + 2, lengthBytes));
    if (dataStart > fileBytes)
        fail("it is incomplete");
    if (dataStart > bytes.size())
        fail("its header is damaged");
    const Header header = parseHeader(bytes.substr(headerStart, dataStart - headerStart));
    if (!header.shape || header.shape->size() > 32 || header.descr.size() < 2)
        fail("its header is damaged");

    std::size_t itemBytes = 0;
    std::from_chars(header.descr.data() + 2, header.descr.data() + header.descr.size(), itemBytes);
    const auto dtype = dtypeOf(header.descr[1], itemBytes);
    if (!dtype)
        fail(std::format("PyTorch has no type for its elements ({})", printable(shortened(header.descr, 20))));
    std::size_t dataBytes = itemBytes;
    for (const std::int64_t size : *header.shape) {
        if (size < 0 || __builtin_mul_overflow(dataBytes, size, &dataBytes))
            fail("its header is damaged");
    }
    if (dataBytes > fileBytes - dataStart)
        fail("it is incomplete");

    const std::size_t numberBytes = header.descr[1] == 'c' ? itemBytes / 2 : itemBytes;
    return {*dtype,    *header.shape, header.isColumnMajor, header.descr.front() == '>' ? numberBytes : 0,
            dataStart, dataBytes};
}

Error unreadable(std::string_view name, std::string_view reason)
{
    return {std::format("Cannot read the input data {}: {}.", inQuotes(name), reason),
            "Write one array of numbers with numpy.save(\"batch.npy\", tensor.numpy())."};
}

} // namespace

NpyHeader decodeNpyHeader(std::string_view start, std::size_t fileBytes, std::string_view name)
{
    try {
        return decode(start, fileBytes);
    } catch (const Scanner::Fault &fault) {
        throw unreadable(name, fault.what());
    }
}

NpyHeader readNpyHeader(const std::filesystem::path &file)
{
    constexpr std::size_t longestHeader = 1U << 17;
    const std::string start = readFile(file, longestHeader);
    return decodeNpyHeader(start, std::filesystem::file_size(file), file.string());
}

void readNpyData(const std::filesystem::path &file, const NpyHeader &header, std::span<char> data)
{
    std::ifstream stream(file, std::ios::binary);
    if (!stream.seekg(static_cast<std::streamoff>(header.dataStart)).read(data.data(), std::ssize(data)))
        throw unreadable(file.string(), "it is incomplete");
    for (; header.swappedBytes > 0 && !data.empty(); data = data.subspan(header.swappedBytes))
        std::ranges::reverse(data.first(header.swappedBytes));
}

} // namespace lscope
