#pragma once

#include "measure/ratemeasuring.h"
#include "probes/device.h"

namespace lscope {

// On libtorch. src/python/layerscope/_workloads.py has the same for the user's process.
PrepareWorkload workloadsOn(const Device &device);

} // namespace lscope
