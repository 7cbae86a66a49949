#include "measure/timedpasses.h"

#include "base/error.h"
#include "base/hostclock.h"
#include "base/strings.h"
#include "measure/passbudget.h"
#include "profile/limits.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace lscope {
namespace {

constexpr double warmupShare = 0.18; // of the progress

void addHookedPass(const TimedPass &pass, Profile &profile)
{
    for (const std::size_t step : pass.disturbedSteps)
        profile.preemptions.samples.push_back(static_cast<std::int64_t>(profile.stepTimes.ns.size() + step));
    std::ranges::copy(pass.deviceNs, std::back_inserter(profile.stepTimes.ns));
    std::ranges::copy(pass.hostNs, std::back_inserter(profile.hostTimes.ns));
}

} // namespace

int warmUp(const RunPass &run, std::optional<int> wanted, const OnProgress &onProgress)
{
    std::vector<std::int64_t> passNs;
    for (const auto start = hostNowNs(); wanted != 0;) {
        const double done =
            wanted ? static_cast<double>(passNs.size()) / *wanted : warmupDone(passNs, secondsSince(start));
        if (done >= 1)
            break;
        onProgress("Warming up", warmupShare * done);
        passNs.push_back(run(passNs.size() % 2 == 0).timeNs);
    }
    return static_cast<int>(passNs.size());
}

void checkSampleCount(std::size_t stepCount, std::optional<int> iterations)
{
    if (stepCount * iterations.value_or(1) > maxSamples) {
        throw Error(
            std::format("{} in each of {} are too many to keep.", counted(stepCount, "call"),
                        counted(iterations.value_or(1), "pass")),
            std::format("Use at most {} iterations.", withThousands(static_cast<long long>(maxSamples / stepCount))));
    }
}

bool addPassPair(const RunPass &run, Profile &profile)
{
    // Each kind goes first in turn, so that neither gains from its place.
    const bool startsHooked = profile.iterations() % 2 == 0;
    bool keptToPlan = true;
    for (const bool isHooked : {startsHooked, !startsHooked}) {
        const TimedPass pass = run(isHooked);
        (isHooked ? profile.hookedPassNs : profile.plainPassNs).push_back(pass.timeNs);
        (isHooked ? profile.preemptions.hookedWaitNs : profile.preemptions.plainWaitNs).push_back(pass.waitNs);
        if (isHooked)
            addHookedPass(pass, profile);
        keptToPlan &= pass.keptToPlan;
    }
    return keptToPlan;
}

void finishPasses(std::size_t strayPairs, Profile &profile)
{
    Preemptions &preemptions = profile.preemptions;
    if (std::min(std::ranges::min(preemptions.plainWaitNs), std::ranges::min(preemptions.hookedWaitNs)) < 0)
        preemptions = {};
    if (strayPairs > 0) {
        profile.run.warnings.push_back(std::format(
            "{} of {} took a different code path than the first pass. They count only for the calls that match.",
            strayPairs, counted(profile.iterations(), "timed pass")));
    }
}

std::size_t timePasses(const RunPass &run, std::size_t stepCount, const Settings &settings,
                       const OnProgress &onProgress, Profile &profile)
{
    checkSampleCount(stepCount, settings.iterations);
    profile.run.warmup = warmUp(run, settings.warmup, onProgress);
    std::size_t strayPairs = 0;
    for (const auto start = hostNowNs();;) {
        const double done = settings.iterations ? static_cast<double>(profile.iterations()) / *settings.iterations
                                                : timingDone(profile.hookedPassNs, secondsSince(start), stepCount);
        if (done >= 1)
            break;
        onProgress("Timing", std::lerp(warmupShare, 1, done));
        strayPairs += addPassPair(run, profile) ? 0 : 1;
    }
    return strayPairs;
}

PairedChange timeInTurn(const TimedSide &before, const TimedSide &after, const TurnLimits &limits,
                        const OnProgress &onProgress)
{
    std::array<std::vector<std::int64_t>, 2> ns;
    std::array<std::vector<std::int64_t>, 2> waitNs;
    const auto takeTurn = [&](const TimedSide &timed, std::size_t side) {
        const TimedPass pass = timed.takeTurn();
        ns.at(side).push_back(pass.timeNs);
        waitNs.at(side).push_back(pass.waitNs);
    };
    PairedChange change;
    std::size_t judged = 0;
    for (const auto start = hostNowNs();;) {
        takeTurn(before, 0);
        takeTurn(after, 1);
        const std::size_t pairs = ns[0].size();
        const auto judge = [&] {
            judged = pairs;
            return pairedChange({ns[0], waitNs[0], before.hasOneThread}, {ns[1], waitNs[1], after.hasOneThread});
        };
        if (pairs > judged + judged / 10) // judging sorts them all
            change = judge();
        const double done = limits.pairs
                                ? static_cast<double>(pairs) / *limits.pairs
                                : turnsDone(change, pairs, secondsSince(start), limits.seconds, limits.stepCount);
        if (done >= 1)
            return judge();
        onProgress("Timing, interleaved", done);
    }
}

bool needsSettling(std::int64_t passNs)
{
    constexpr std::int64_t longestNs = 50'000'000;
    return passNs < longestNs;
}

} // namespace lscope
