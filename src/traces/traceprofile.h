#pragma once

#include "traces/rawtrace.h"

namespace lscope {

// Of the device with that name, such as "cuda:1" or "cpu"; without one, of the busiest GPU if there is any.
// Throws TraceError, or a usage error for the device.
Profile profileOf(RawTrace trace, const std::string &device);

} // namespace lscope
