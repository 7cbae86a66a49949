#include "analysis/timings.h"

#include "analysis/load.h"

#include <algorithm>
#include <utility>

namespace lscope {
namespace {

// One row of per-pass sums for each module that has steps. A pass that missed a step has no sum.
class PassSums
{
public:
    PassSums(std::size_t modules, std::size_t passes)
        : m_rows(modules)
        , m_passes(passes)
    {}

    void addTo(std::size_t module, std::span<const std::int64_t> times)
    {
        if (times.empty())
            return;
        std::vector<std::int64_t> &row = m_rows[module];
        if (row.empty())
            return row.assign(times.begin(), times.end());
        for (std::size_t pass = 0; pass < m_passes; ++pass) {
            Figure sum = row[pass];
            add(sum, times[pass]);
            row[pass] = row[pass] == notMeasured || times[pass] == notMeasured ? notMeasured : sum.value_or(0);
        }
    }

    std::span<const std::int64_t> of(std::size_t module) const { return m_rows[module]; }

private:
    std::vector<std::vector<std::int64_t>> m_rows;
    std::size_t m_passes;
};

Timings timingsOfAll(const Profile &profile, const Samples &samples)
{
    const std::size_t stepCount = profile.steps.size();
    const std::size_t moduleCount = profile.modules.size();
    Timings timings{std::vector<Statistic>(stepCount), std::vector<Statistic>(moduleCount),
                    std::vector<Statistic>(moduleCount)};
    if (samples.ns.empty())
        return timings;

    const std::size_t passes = samples.ns.size() / stepCount;
    const bool hasBackward = std::ranges::find(profile.steps, Phase::Backward, &Step::phase) != profile.steps.end();
    PassSums sums(moduleCount, passes);
    PassSums backwardSums(hasBackward ? moduleCount : 0, passes);
    std::vector<std::int64_t> times(passes);
    std::vector<bool> hasSeveralSteps(moduleCount); // most have one step and no children, and need no new medians
    for (std::size_t step = 0; step < stepCount; ++step) {
        for (std::size_t pass = 0; pass < passes; ++pass)
            times[pass] = samples.ns[pass * stepCount + step];
        timings.steps[step] = statisticOf(times);
        if (const std::int32_t module = profile.steps[step].module; profile.steps[step].phase != Phase::Backward) {
            hasSeveralSteps[module] = !sums.of(module).empty();
            timings.moduleOwn[module] = timings.steps[step];
        }
        (profile.steps[step].phase == Phase::Backward ? backwardSums : sums).addTo(profile.steps[step].module, times);
    }
    for (std::size_t module = 0; hasBackward && module < moduleCount; ++module)
        timings.moduleOwnBackward.push_back(backwardSums.of(module).empty() ? Statistic{0, 0}
                                                                            : statisticOf(backwardSums.of(module)));
    for (std::size_t module = 0; module < moduleCount; ++module) {
        if (hasSeveralSteps[module])
            timings.moduleOwn[module] = statisticOf(sums.of(module));
    }
    for (std::size_t module = moduleCount; module-- > 0;) {
        const bool isLeaf = module + 1 == moduleCount || std::cmp_not_equal(profile.modules[module + 1].parent, module);
        timings.moduleWithChildren[module] = isLeaf ? timings.moduleOwn[module] : statisticOf(sums.of(module));
        if (module > 0)
            sums.addTo(profile.modules[module].parent, sums.of(module));
    }
    return timings;
}

} // namespace

Timings timingsOf(const Profile &profile, const Samples &samples)
{
    Timings timings = timingsOfAll(profile, samples);
    if (samples.ns.empty() || profile.preemptions.samples.empty())
        return timings;

    // Nearly every pass of a large module has a disturbed step, so in its sums that step counts at its median.
    const std::size_t stepCount = profile.steps.size();
    Samples mended = samples;
    std::vector<std::int64_t> times(profile.iterations());
    for (const auto &[step, disturbed] : disturbedPassesOf(profile)) {
        for (std::size_t pass = 0; pass < times.size(); ++pass)
            times[pass] = samples.ns[pass * stepCount + step];
        timings.steps[step] = statisticWithout(times, disturbed);
        for (const std::size_t pass :
             disturbed.size() < times.size() ? std::span(disturbed) : std::span<const std::size_t>())
            mended.ns[pass * stepCount + step] = timings.steps[step].median.value_or(notMeasured);
    }
    const Timings ofMended = timingsOfAll(profile, mended);
    for (const auto sums : {&Timings::moduleOwn, &Timings::moduleWithChildren, &Timings::moduleOwnBackward}) {
        for (std::size_t module = 0; Statistic &statistic : timings.*sums)
            statistic.median = (ofMended.*sums)[module++].median;
    }
    return timings;
}

} // namespace lscope
