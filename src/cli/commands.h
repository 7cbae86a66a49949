#pragma once

#include "cli/options.h"
#include "cli/salvage.h"

namespace lscope {

// Runs on the engine's thread. Returns the exit code, or throws.
int runCommand(const Options &options, const Job &job, Salvage &salvage);

} // namespace lscope
