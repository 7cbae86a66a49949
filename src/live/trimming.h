#pragma once

#include "measure/capture.h"

namespace lscope {

// Makes a capture start at the event `first`. The blocks that were alive there become held ones, with the kinds and
// owners that their allocations note. Returns how many marked events have gone.
std::size_t dropEventsBefore(Capture &capture, std::size_t first);

} // namespace lscope
