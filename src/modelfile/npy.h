#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Reads what numpy.save() writes. The header comes first, so that an array can be refused before it is read.
namespace lscope {

struct NpyHeader
{
    std::string dtype; // PyTorch's name
    std::vector<std::int64_t> shape;
    bool isColumnMajor = false;
    std::size_t swappedBytes = 0; // the length of a number, if it is big-endian
    std::size_t dataStart = 0;
    std::size_t dataBytes = 0;
};

// From the start of a file of this size. `name` is what an error calls it.
NpyHeader decodeNpyHeader(std::string_view start, std::size_t fileBytes, std::string_view name);
NpyHeader readNpyHeader(const std::filesystem::path &file);

// Fills `data`, which has the header's dataBytes, in this machine's byte order.
void readNpyData(const std::filesystem::path &file, const NpyHeader &header, std::span<char> data);

} // namespace lscope
