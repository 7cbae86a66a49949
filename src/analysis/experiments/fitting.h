#pragma once

#include "analysis/experiments/tuning.h"

// Finds the cheapest changes that bring a script's memory under a limit.
namespace lscope {

struct FittingRequest
{
    std::shared_ptr<const Profile> original; // under the limit, so it may have run out of memory
    ScriptFacts script;
    Figure limitBytes; // none: whatever the device has
    // With the limit or without it. It gives a run that ran out of memory, and throws Error for any other failure.
    std::function<std::shared_ptr<const Profile>(const Changes &, bool isLimited)> record;
    // In turn with the original, both without the limit. Empty in a dry run.
    std::function<Attempt(const Changes &)> attempt;
    std::function<void(const Tuning &)> onRow;
};

Tuning makeItFit(const FittingRequest &request);

} // namespace lscope
