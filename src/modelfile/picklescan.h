#pragma once

#include <cstddef>
#include <string_view>

namespace lscope {

struct ObjectCensus
{
    std::size_t count = 0;
    int deepest = 0; // the outermost object is at 0
};

// Counts the objects in a pickle that TorchScript wrote, without building any. It stops at an
// opcode that TorchScript does not write, so the figures are lower bounds.
ObjectCensus countPickledObjects(std::string_view pickle);

} // namespace lscope
