#include "analysis/figures/totals.h"

#include "analysis/figures/blocks.h"
#include "analysis/figures/ranges.h"

namespace lscope {

Covered coveredBy(const Profile &profile, std::optional<StepSpan> steps, Values values)
{
    const std::vector<StepSpan> iterations =
        steps || values == Values::Total ? std::vector<StepSpan>() : iterationsOf(profile);
    if (iterations.empty())
        return {steps.value_or(profile.allSteps())};
    return {{iterations.front().first, iterations.back().end}, std::ssize(iterations)};
}

Figure recordedTimeOf(const Profile &profile, Covered covered)
{
    Figure sum;
    for (std::int32_t step = covered.steps.first; step < covered.steps.end; ++step)
        add(sum, figure(profile.stepTimes.ns[step]));
    return sum ? Figure(*sum / covered.iterations) : sum;
}

std::vector<const Block *> blocksAtPeak(const Profile &profile, std::optional<StepSpan> steps)
{
    const Peak peak = peakOf(profile, steps);
    const std::int32_t moment = peak.moment().index();
    std::vector<const Block *> alive;
    for (const Block &block : peak.bytes ? std::span(profile.blocks) : std::span<const Block>()) {
        if (block.firstMoment <= moment && moment < block.endMoment)
            alive.push_back(&block);
    }
    return alive;
}

void setTotalsFromPhases(Row &row, const Profile &profile)
{
    row.totalTimeNs = steadyTimeOf(row);
    row.totalBackwardNs = row.backwardTimeNs;
    row.totalMacs = row.macs;
    add(row.totalMacs, row.backwardMacs);
    if (profile.run.mode == Mode::Training && profile.backwardOperators.empty())
        row.totalMacs.reset();
}

} // namespace lscope
