#pragma once

#include "analysis/comparison.h"
#include "analysis/findings.h"

namespace lscope {

// One profile with all that the window derives from it. Made in the worker, so that nothing waits later.
struct Results
{
    Results() = default;
    Results(std::shared_ptr<const Profile> profile, std::shared_ptr<const Views> baseline);

    void compareWith(std::shared_ptr<const Views> other);

    std::shared_ptr<const Views> views;
    std::vector<Finding> findings;
    std::shared_ptr<const Views> baseline;
    std::shared_ptr<const Comparison> comparison; // none unless there are two different profiles
};

} // namespace lscope
