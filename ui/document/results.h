#pragma once

#include "analysis/comparison.h"
#include "analysis/findings.h"

namespace lscope {

// One profile with all that the window derives from it. Made off the window's thread, so that nothing waits later.
struct Results
{
    Results() = default;
    Results(std::shared_ptr<const Profile> profile, std::shared_ptr<const Views> baseline);

    // Quick: it drops a comparison that no longer applies, and makes none.
    void setBaseline(std::shared_ptr<const Views> other);
    bool lacksComparison() const;
    void compare();

    std::shared_ptr<const Views> views;
    std::vector<Finding> findings;
    std::shared_ptr<const Views> baseline;
    std::shared_ptr<const Comparison> comparison; // none unless there are two different profiles
};

} // namespace lscope
