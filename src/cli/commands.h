#pragma once

#include "cli/options.h"

namespace lscope {

// Runs on the engine's thread. Returns the exit code, or throws.
int runCommand(const Options &options, const Job &job);

} // namespace lscope
