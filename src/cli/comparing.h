#pragma once

#include "cli/options.h"

namespace lscope {

// A .lsprof file, or a trace.
Profile openSaved(const std::string &file, const Options &options, const Job &job);

// The command `compare`. Gives the exit code.
int compareFiles(const Options &options, const Job &job);

} // namespace lscope
