#pragma once

#include "analysis/experiments/comparison.h"
#include "analysis/experiments/growth.h"

#include <map>

namespace lscope {

// By how many percent each cost may rise.
using Gate = std::map<Cost, double>;

// "peak=2,macs=0,time=10". A bare number is for the time. Throws a usage error.
Gate parseGate(std::string_view text);

struct GateResult
{
    std::vector<std::string> breaches; // lines: what was exceeded, each followed by what grew most. None if it holds
    std::vector<std::string> notes;
};

// Throws Error where a figure is missing, since such a run would pass any gate. `wasTimedInTurn` is for a pair that has
// just been measured, and not loaded.
GateResult judge(const Gate &gate, const Comparison &comparison, bool wasTimedInTurn);

} // namespace lscope
