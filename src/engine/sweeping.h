#pragma once

#include "analysis/sweep.h"
#include "engine/engine.h"

namespace lscope {

// Throws a usage error unless the request is whole and an input uses its dimension.
void checkSweep(const SweepRequest &request, const Settings &settings);

// Profiles the open model at several sizes. A size that fails is a result, unless all do or an export fixed it.
// `onPoint` is called on the engine's thread whenever the sweep has grown.
Sweep runSweep(Engine &engine, const Settings &settings, const SweepRequest &request, const Job &job,
               const std::function<void(const Sweep &)> &onPoint = {});

} // namespace lscope
