#pragma once

#include "profile/profile.h"

#include <functional>

namespace lscope {

struct TimedPass
{
    std::int64_t timeNs = 0;
    std::int64_t waitNs = notMeasured; // for a processor
    // Of a hooked pass:
    std::vector<std::int64_t> deviceNs; // by step
    std::vector<std::int64_t> hostNs;   // the same; empty where the host is the device
    std::vector<std::size_t> disturbedSteps;
    bool keptToPlan = true;
};

using RunPass = std::function<TimedPass(bool isHooked)>;
using OnProgress = std::function<void(const char *stage, double share)>;

// Warms up, and then runs hooked and plain passes in turn. It fills in the profile's times.
void timePasses(const RunPass &run, std::size_t stepCount, const Settings &settings, const OnProgress &onProgress,
                Profile &profile);

} // namespace lscope
