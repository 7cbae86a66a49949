#pragma once

#include "analysis/ranks.h"
#include "traces/tracefile.h"

namespace lscope {

// Profiles or traces, of which only one is in memory at a time. The progress is of them all.
std::vector<Rank> readRanks(const std::vector<std::string> &files, const OpenOptions &options);

} // namespace lscope
