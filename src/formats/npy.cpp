#include "formats/npy.h"

#include "profile/error.h"
#include "profile/inputspec.h"
#include "profile/scanner.h"
#include "profile/strings.h"

#include <algorithm>
#include <charconv>
#include <format>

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

NpyArray decode(std::string bytes)
{
    if (bytes.starts_with("PK"))
        fail("it is an archive, such as .npz or what torch.save writes");
    if (!bytes.starts_with(magic) || bytes.size() < magic.size() + 6)
        fail("it is not a .npy file");
    const std::size_t lengthBytes = bytes[magic.size()] == 1 ? 2 : 4;
    const std::size_t headerStart = magic.size() + 2 + lengthBytes;
    const std::size_t dataStart =
        headerStart + littleEndian(std::string_view(bytes).substr(magic.size() + 2, lengthBytes));
    if (dataStart > bytes.size())
        fail("it is incomplete");
    const Header header = parseHeader(std::string_view(bytes).substr(headerStart, dataStart - headerStart));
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
    if (dataBytes > bytes.size() - dataStart)
        fail("it is incomplete");

    bytes.erase(0, dataStart).resize(dataBytes);
    if (header.descr.front() == '>') {
        const auto partBytes = static_cast<std::ptrdiff_t>(header.descr[1] == 'c' ? itemBytes / 2 : itemBytes);
        for (auto part = bytes.begin(); part != bytes.end(); part += partBytes)
            std::reverse(part, part + partBytes);
    }
    return {*dtype, *header.shape, header.isColumnMajor, std::move(bytes)};
}

} // namespace

NpyArray decodeNpy(std::string bytes, std::string_view name)
{
    try {
        return decode(std::move(bytes));
    } catch (const Scanner::Fault &fault) {
        throw Error(std::format("Cannot read the input data {}: {}.", inQuotes(name), fault.what()),
                    "Write one array of numbers with numpy.save(\"batch.npy\", tensor.numpy()).");
    }
}

} // namespace lscope
