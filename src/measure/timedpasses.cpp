#include "measure/timedpasses.h"

#include "base/error.h"
#include "base/strings.h"
#include "measure/passbudget.h"
#include "profile/limits.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>

namespace lscope {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double warmupShare = 0.18; // of the progress

double secondsSince(Clock::time_point start)
{
    return std::chrono::duration<double>(Clock::now() - start).count();
}

// Returns the number of passes.
int warmUp(const RunPass &run, std::optional<int> wanted, const OnProgress &onProgress)
{
    std::vector<std::int64_t> passNs;
    for (const auto start = Clock::now(); wanted != 0;) {
        const double done =
            wanted ? static_cast<double>(passNs.size()) / *wanted : warmupDone(passNs, secondsSince(start));
        if (done >= 1)
            break;
        onProgress("Warming up", warmupShare * done);
        passNs.push_back(run(passNs.size() % 2 == 0).timeNs);
    }
    return static_cast<int>(passNs.size());
}

void addHookedPass(const TimedPass &pass, Profile &profile)
{
    for (const std::size_t step : pass.disturbedSteps)
        profile.preemptions.samples.push_back(static_cast<std::int64_t>(profile.stepTimes.ns.size() + step));
    std::ranges::copy(pass.deviceNs, std::back_inserter(profile.stepTimes.ns));
    std::ranges::copy(pass.hostNs, std::back_inserter(profile.hostTimes.ns));
}

} // namespace

void timePasses(const RunPass &run, std::size_t stepCount, const Settings &settings, const OnProgress &onProgress,
                Profile &profile)
{
    if (stepCount * settings.iterations.value_or(1) > maxSamples) {
        throw Error(std::format("{} in each of {} are too many to keep.", counted(stepCount, "step"),
                                counted(settings.iterations.value_or(1), "pass")),
                    std::format("Ask for {} iterations at most.",
                                withThousands(static_cast<long long>(maxSamples / stepCount))));
    }
    profile.run.warmup = warmUp(run, settings.warmup, onProgress);

    std::size_t strayPasses = 0;
    Preemptions &preemptions = profile.preemptions;
    for (const auto start = Clock::now();;) {
        const std::size_t passes = profile.iterations();
        const double done = settings.iterations ? static_cast<double>(passes) / *settings.iterations
                                                : timingDone(profile.hookedPassNs, secondsSince(start), stepCount);
        if (done >= 1)
            break;
        onProgress("Timing", std::lerp(warmupShare, 1, done));
        // Each kind goes first in turn, so that neither gains from its place.
        for (const bool isHooked : {passes % 2 == 0, passes % 2 != 0}) {
            const TimedPass pass = run(isHooked);
            (isHooked ? profile.hookedPassNs : profile.plainPassNs).push_back(pass.timeNs);
            (isHooked ? preemptions.hookedWaitNs : preemptions.plainWaitNs).push_back(pass.waitNs);
            if (isHooked)
                addHookedPass(pass, profile);
            strayPasses += pass.keptToPlan ? 0 : 1;
        }
    }
    if (std::min(std::ranges::min(preemptions.plainWaitNs), std::ranges::min(preemptions.hookedWaitNs)) < 0)
        preemptions = {};
    if (strayPasses > 0) {
        profile.run.warnings.push_back(std::format(
            "{} of {} took another route through the model than the first. They count only for the steps that match.",
            strayPasses, counted(profile.iterations(), "timed pass")));
    }
}

} // namespace lscope
