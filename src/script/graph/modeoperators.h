#pragma once

#include "probes/torch.h"

namespace lscope {

// Operators that switch gradients and autocast for a stretch of a graph.
struct ModeOperators
{
    c10::Symbol beginGradMode; // (enabled) -> mode
    c10::Symbol beginAutocast; // (device type, dtype, enabled, cache enabled) -> mode
    c10::Symbol endMode;       // (mode). A mode also ends when a failure takes the interpreter away
};

// Registers them on first use.
const ModeOperators &modeOperators();

} // namespace lscope
