#pragma once

#include "measure/alignedtimes.h"
#include "script/passes/describehooks.h"

namespace lscope {

// Where the later passes find the steps and operators that the describe pass fixed.
struct PassPlan
{
    struct Level
    {
        std::vector<bool> markedSites; // those that ran and those that another route might reach
        SiteSequence sites;
    };

    Level steps; // the forward ones
    Level operators;
    BackwardPlan backward;
};

// Decides which call sites are steps, notes that in the description's capture, and makes the profile from it.
std::pair<Profile, PassPlan> planPasses(const ScopedGraph &scoped, Description &description);

} // namespace lscope
