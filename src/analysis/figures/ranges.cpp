#include "analysis/figures/ranges.h"

#include "analysis/figures/rowsums.h"

#include <algorithm>

namespace lscope {

std::vector<StepSpan> iterationsOf(const Profile &profile)
{
    std::vector<StepSpan> iterations;
    for (const Range &range : profile.ranges) {
        if (range.kind == RangeKind::Iteration)
            iterations.push_back(range.steps);
    }
    return iterations;
}

std::vector<StepSpan> backwardPassesOf(const Profile &profile)
{
    std::vector<StepSpan> passes;
    for (std::int32_t step = 0; step < profile.allSteps().end; ++step) {
        if (profile.steps[step].phase != Phase::Backward)
            continue;
        if (passes.empty() || passes.back().end != step)
            passes.push_back({step});
        passes.back().end = step + 1;
    }
    return passes;
}

std::int32_t moduleOfPhase(const Profile &profile, Phase phase)
{
    const auto step = std::ranges::find_if(profile.steps, [&](const Step &one) {
        return one.phase == phase && profile.modules[one.module].path != communicationPath;
    });
    return step == profile.steps.end() ? -1 : step->module;
}

std::vector<RangeFigures> rangesOf(const Profile &profile)
{
    std::vector<RangeFigures> ranges;
    ranges.reserve(profile.ranges.size());
    for (const Range &range : profile.ranges)
        ranges.push_back({range.kind, profile.text(range.name), range.steps, profile.text(range.inputShapes)});
    if (!profile.run.isRecording && !profile.calls.empty() && !profile.steps.empty()) {
        const Call &root = profile.calls.front();
        const std::string_view inputs = profile.text(root.tensors.inputShapes);
        ranges.push_back({RangeKind::Iteration, "1", profile.allSteps(), inputs});
        ranges.push_back({RangeKind::Call, profile.modules.front().type, {root.firstStep, root.endStep}, inputs});
    }
    for (const StepSpan steps : backwardPassesOf(profile))
        ranges.push_back({RangeKind::Backward, {}, steps});
    for (std::int32_t index = 0; index < profile.allSteps().end; ++index) {
        const Step &step = profile.steps[index];
        if (step.op == 0 && step.phase == Phase::Optimizer)
            ranges.push_back({RangeKind::Optimizer, profile.modules[step.module].type, {index, index + 1}});
    }
    for (const Call &call : profile.calls) {
        if (const Module &module = profile.modules[call.module];
            module.path == dataPath && call.firstStep < call.endStep)
            ranges.push_back({RangeKind::Data, module.type, {call.firstStep, call.endStep}});
    }
    std::ranges::stable_sort(ranges, {}, [](const RangeFigures &range) {
        return std::tuple(range.steps.first, -range.steps.end, range.kind != RangeKind::Iteration,
                          range.kind != RangeKind::User);
    });
    return ranges;
}

Table rangesTable(const Table &calls)
{
    const auto ranges = std::make_shared<std::vector<RangeFigures>>(rangesOf(*calls.profile));
    Table table{.view = View::Ranges,
                .values = calls.values,
                .profile = calls.profile,
                .modules = calls.modules,
                .details = ranges,
                .steps = calls.steps,
                .folding = calls.folding,
                .moduleOfStep = calls.moduleOfStep};
    const StepSpan covered = calls.steps.value_or(calls.profile->allSteps());
    for (RangeFigures &range : *ranges) {
        range.steps = {std::max(range.steps.first, covered.first), std::min(range.steps.end, covered.end)};
        if (range.steps.first >= range.steps.end)
            continue;
        Row row{.subject = calls.rows[range.steps.first + 1].subject,
                .type = nameOf(range.kind),
                .op = range.name,
                .inputShapes = range.inputShapes,
                .range = &range};
        for (std::int32_t step = range.steps.first; step < range.steps.end; ++step)
            addCosts(row, calls.rows[step + 1]);
        row.mainPhase = range.kind == RangeKind::Data        ? Phase::Data
                        : range.kind == RangeKind::Optimizer ? Phase::Optimizer
                                                             : Phase::Forward;
        row.totalPct = percentOf(row.totalTimeNs, calls.wholeNs);
        hideFalseZero(row.macs, row.hasUncountedMacs);
        hideFalseZero(row.totalMacs, row.hasUncountedMacs);
        table.rows.push_back(row);
    }
    return table;
}

} // namespace lscope
