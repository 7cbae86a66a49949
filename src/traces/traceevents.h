#pragma once

#include "traces/rawtrace.h"

namespace lscope {

// Gives the capture the modules, events and kernels of a trace, with the memory of one device. The work is that of
// the GPU on show, if any. Adds warnings to its run.
void addTraceEvents(RawTrace trace, const KernelMatch &work, std::int32_t memoryDevice, Capture &capture);

} // namespace lscope
