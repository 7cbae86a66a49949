#pragma once

#include "analysis/experiments/tuning.h"
#include "engine/workload.h"

namespace lscope {

// Tries ways to make it faster, or to make a script fit its limit. `onRow` is called on this thread.
Tuning tune(Workload &workload, std::optional<double> seconds, const Job &job,
            const std::function<void(const Tuning &)> &onRow);

} // namespace lscope
