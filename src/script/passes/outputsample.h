#pragma once

#include "probes/tensors.h"

namespace lscope {

// Some elements of a result's floating-point tensors. The same shapes always give the same elements,
// whatever the type, the memory format or the device.
struct OutputSample
{
    std::string shapes;
    std::vector<double> values;
};

OutputSample sampleOf(const IValue &result);

} // namespace lscope
