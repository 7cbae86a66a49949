#pragma once

#include "measure/steps.h"

namespace lscope {

// The one way from events to figures. A recording's profile is complete. That of one pass still lacks its times,
// which come from other passes.
Profile profileOf(const Capture &capture);

// For a producer that goes on to find the same steps in other passes.
Profile profileOf(const Capture &capture, const Timeline &timeline, const Steps &steps);

} // namespace lscope
