#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lscope {

struct NpyArray
{
    std::string dtype; // PyTorch's name
    std::vector<std::int64_t> shape;
    bool isColumnMajor = false;
    std::string data; // in this machine's byte order
};

// Reads what numpy.save() writes. `name` is what an error calls the bytes.
NpyArray decodeNpy(std::string bytes, std::string_view name);

} // namespace lscope
