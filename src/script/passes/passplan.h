#pragma once

#include "measure/alignedtimes.h"
#include "script/passes/describehooks.h"

namespace lscope {

// Where the later passes find the steps and operators that the describe pass fixed.
struct PassPlan
{
    struct Span
    {
        std::size_t begin = 0; // indices of events
        std::size_t end = 0;
    };

    struct Level
    {
        std::vector<bool> markedSites; // those that ran and those that another route might reach
        SiteSequence sites;
        std::vector<Span> spans;
    };

    Level steps; // the forward ones
    Level operators;
    SiteSequence events; // see eventId()
    BackwardPlan backward;
};

inline std::int32_t eventId(std::int32_t site, bool isEnd)
{
    return site * 2 + (isEnd ? 1 : 0);
}

// Decides what is a step, and fills in the profile's calls, steps, operators and layer settings.
PassPlan makePassPlan(const ScopedGraph &scoped, const Recording &recording, Profile &profile);

// Adds the module `(optimizer)`, whose one call is the last step.
void addOptimizerStep(OptimizerStep &optimizer, PassPlan &plan, Profile &profile);

} // namespace lscope
