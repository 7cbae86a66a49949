#pragma once

#include "measure/kernelmatching.h"

namespace lscope {

// Works out a capture's `deviceNs` and `idleNs` from its kernels and their Launch events. The match tells what else
// kept the device busy.
void setDeviceClock(Capture &capture, const KernelMatch &match);

} // namespace lscope
