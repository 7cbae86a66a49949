#pragma once

#include <cstdint>

namespace lscope {

// What this process can still take before the system, or its control group, would end it.
std::int64_t availableHostBytes();

std::int64_t residentBytes();

// The processors that this process may run on.
int usableCores();

} // namespace lscope
