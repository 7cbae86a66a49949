#pragma once

#include "analysis/tuning.h"
#include "engine/engine.h"

namespace lscope {

// Tries ways to make the engine's open model faster. `onRow` is called on this thread.
Tuning tuneFile(Engine &engine, Settings settings, double seconds, const Job &job,
                const std::function<void(const Tuning &)> &onRow);

} // namespace lscope
