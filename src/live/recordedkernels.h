#pragma once

#include "live/eventlog.h"

#include <filesystem>

namespace lscope {

// Adds the kernels of a trace that Kineto made of the GPU alone, during the recording. They then give the device's
// times, as in any trace. Returns why not, or nothing.
std::string addKernels(Capture &capture, const std::filesystem::path &trace, const EventLog &log);

} // namespace lscope
