#pragma once

#include "engine/engine.h"

namespace lscope {

using TimeOptimized = std::function<std::vector<std::int64_t>(const Settings &)>;

// Times the profile's own inputs and mode once more, with the optimiser on. `time` must run in another
// process, because the optimiser can crash on large graphs. A failure costs only this figure.
void addOptimizedTime(Profile &profile, Settings settings, const TimeOptimized &time, const Job &job);

} // namespace lscope
