#pragma once

#include "analysis/charts/axis.h"
#include "analysis/figures/ranges.h"

namespace lscope {

// Neighbouring steps within one module, phase and iteration.
struct ModuleRun
{
    StepSpan steps; // whole, also where the range in sight cuts it
    std::int32_t module = 0;
    bool isOwn = false; // it holds only steps of the module itself, and none of its children
};

// What tells where on the charts' axis a step lies: in which module, phase and iteration.
class Bands
{
public:
    explicit Bands(const Table &table); // any of the profile's; it must outlive the bands

    struct Detail
    {
        double leastWidth = 0; // on the axis
        double leastWidthInBlocks = leastWidth;
        bool reachesSteps = false;
    };

    // A module gives way to its children where most of its width would go to runs of the least width or more. All
    // copies of a repeated block are treated alike, so that they can be compared.
    std::vector<ModuleRun> runsIn(const Axis &axis, AxisRange range, Detail detail) const;

    struct PhaseRun
    {
        StepSpan steps;
        Phase phase = Phase::Forward;
    };

    // Each is empty where there would be only one. Within a single iteration, the rounds are the model's calls.
    const std::vector<PhaseRun> &phases() const { return m_phases; }
    const std::vector<StepSpan> &rounds() const { return m_rounds; }
    RangeKind roundKind() const { return m_roundKind; }

private:
    class Splitter;

    void findRounds();

    const Table &m_table;
    // By step: the least level at which it parts from the one before. Rounds are level 0, phases 1, and a module
    // is one more than its depth.
    std::vector<std::uint8_t> m_levels;
    std::vector<PhaseRun> m_phases;
    std::vector<StepSpan> m_rounds;
    RangeKind m_roundKind = RangeKind::Iteration;
};

} // namespace lscope
