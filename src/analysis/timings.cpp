#include "analysis/timings.h"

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

} // namespace

Timings timingsOf(const Profile &profile, const Samples &samples)
{
    const std::size_t stepCount = profile.steps.size();
    const std::size_t moduleCount = profile.modules.size();
    Timings timings{std::vector<Statistic>(stepCount), std::vector<Statistic>(moduleCount),
                    std::vector<Statistic>(moduleCount)};
    if (samples.ns.empty())
        return timings;

    const std::size_t passes = samples.ns.size() / stepCount;
    const bool hasBackward = profile.steps.back().phase == Phase::Backward;
    PassSums sums(moduleCount, passes);
    PassSums backwardSums(hasBackward ? moduleCount : 0, passes);
    std::vector<std::int64_t> times(passes);
    std::vector<bool> hasSeveralSteps(moduleCount); // most have one step and no children, and need no new medians
    for (std::size_t step = 0; step < stepCount; ++step) {
        for (std::size_t pass = 0; pass < passes; ++pass)
            times[pass] = samples.ns[pass * stepCount + step];
        timings.steps[step] = statisticOf(times);
        if (const std::int32_t module = profile.steps[step].module; profile.steps[step].phase == Phase::Forward) {
            hasSeveralSteps[module] = !sums.of(module).empty();
            timings.moduleOwn[module] = timings.steps[step];
        }
        (profile.steps[step].phase == Phase::Forward ? sums : backwardSums).addTo(profile.steps[step].module, times);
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

} // namespace lscope
