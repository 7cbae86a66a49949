#pragma once

#include "probes/tensorwalk.h"

#include <map>

namespace lscope {

struct WeightInfo
{
    std::vector<std::int64_t> shape;
    at::ScalarType dtype = at::kFloat;
    std::int64_t count = 0;
    std::int64_t bytes = 0;
};

// Quantised and mobile layers keep their weights inside C++ objects. Unpacking copies them,
// so each object is unpacked once and only the sizes are kept.
class PackedWeights
{
public:
    // The weights in a tensor, a packed object, or a container of either. A weight precedes its bias.
    std::vector<WeightInfo> in(const IValue &value);

private:
    std::map<ObjectPtr, std::vector<WeightInfo>> m_known;
};

// None if the object has no such method.
IValue callMethod(const ObjectPtr &object, const std::string &name);

} // namespace lscope
