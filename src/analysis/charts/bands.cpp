#include "analysis/charts/bands.h"

#include "analysis/tables/folding.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace lscope {
namespace {

constexpr double leastWideShare = 0.6; // of a module's width, for its children to take its place
constexpr int phaseLevel = 1;
constexpr int stepLevel = 255; // of two steps of one module

std::int32_t commonDepthOf(const std::vector<Module> &modules, std::int32_t one, std::int32_t other)
{
    while (other < one || other >= modules[one].subtreeEnd)
        one = modules[one].parent;
    return modules[one].depth;
}

} // namespace

Bands::Bands(const Table &table)
    : m_table(table)
    , m_levels(table.profile->steps.size())
{
    const Profile &profile = *table.profile;
    for (std::int32_t index = 0; index < profile.allSteps().end; ++index) {
        const Step &step = profile.steps[index];
        if (index == 0 || step.phase != m_phases.back().phase) {
            m_phases.push_back({{index}, step.phase});
            m_levels[index] = index == 0 ? 0 : phaseLevel;
        } else if (const std::int32_t before = profile.steps[index - 1].module; before != step.module) {
            m_levels[index] = std::min(commonDepthOf(profile.modules, before, step.module) + 2, stepLevel);
        } else {
            m_levels[index] = stepLevel;
        }
        m_phases.back().steps.end = index + 1;
    }
    const auto isInference = [](const PhaseRun &run) {
        return run.phase == Phase::Forward || run.phase == Phase::Other;
    };
    if (std::ranges::all_of(m_phases, isInference))
        m_phases.clear();
    findRounds();
}

void Bands::findRounds()
{
    for (const RangeKind kind : {RangeKind::Iteration, RangeKind::Call}) {
        for (const Range &range : m_table.profile->ranges) {
            const std::int32_t free = m_rounds.empty() ? 0 : m_rounds.back().end;
            if (range.kind == kind && range.steps.first >= free && range.steps.first < range.steps.end)
                m_rounds.push_back(range.steps);
        }
        m_roundKind = kind;
        if (m_rounds.size() > 1)
            break;
        m_rounds.clear();
    }
    for (const StepSpan round : m_rounds)
        m_levels[round.first] = 0;
}

// Goes down the module tree one depth at a time.
class Bands::Splitter
{
public:
    Splitter(const Bands &bands, const Axis &axis, AxisRange range, Detail detail)
        : m_levels(bands.m_levels)
        , m_table(bands.m_table)
        , m_modules(m_table.profile->modules)
        , m_axis(axis)
        , m_range(range)
        , m_inSight(axis.stepsReaching(range))
        , m_detail(detail)
    {
        m_inSight.first = std::max(m_inSight.first, 0);
    }

    std::vector<ModuleRun> runs()
    {
        std::vector<ModuleRun> runs;
        visitParts(m_table.profile->allSteps(), phaseLevel, [&](StepSpan steps) { runs.push_back({steps}); });
        while (splitFurther(runs))
            ++m_depth;
        return runs;
    }

private:
    struct Vote
    {
        double width = 0;
        double inWideParts = 0;
        bool isForced = false;
    };

    // A run that was split at the last depth has a module of this depth, or else holds its parent's own steps.
    bool canSplit(const ModuleRun &run) const
    {
        const int depth = m_modules[run.module].depth;
        if (run.isOwn)
            return m_detail.reachesSteps && depth + 1 == m_depth && run.steps.end - run.steps.first > 1;
        return depth == m_depth;
    }

    int levelFor(const ModuleRun &run) const { return run.isOwn ? stepLevel : std::min(m_depth + 2, stepLevel); }
    std::int32_t keyOf(const ModuleRun &run) const { return m_table.folding->foldedOf[run.module]; }
    double widthOf(StepSpan steps) const { return m_axis.rangeOf(steps).within(m_range).length(); }

    void visitParts(StepSpan steps, int level, const auto &visit) const
    {
        const std::int32_t end = std::min(steps.end, m_inSight.end);
        std::int32_t first = std::max(steps.first, m_inSight.first);
        if (first >= end)
            return;
        while (first > steps.first && std::cmp_greater(m_levels[first], level))
            --first;
        while (first < end) {
            std::int32_t next = first + 1;
            while (next < steps.end && std::cmp_greater(m_levels[next], level))
                ++next;
            visit(StepSpan{first, next});
            first = next;
        }
    }

    // One bar for a large part of the chart says little. The wait for data and its like are the exception, because
    // their parts come round for each item, and would hide what they cost together.
    bool mustSplit(const ModuleRun &run) const
    {
        constexpr double largeShare = 0.3;
        const bool isLarge = widthOf(run.steps) > largeShare * m_range.length();
        if (run.isOwn)
            return isLarge && (run.module == 0 || m_axis.width() == Width::Order);
        return run.module == 0 || (isLarge && !m_modules[run.module].path.starts_with('('));
    }

    // Equal bars for the copies of a block would not tell which of its parts costs most, so those may be narrower.
    double leastWidthIn(const ModuleRun &run) const
    {
        constexpr std::int32_t fewestCopies = 4;
        const Folding &folding = *m_table.folding;
        const std::int32_t parent = folding.foldedOf[std::max(m_modules[run.module].parent, 0)];
        const bool isBlock = !run.isOwn && folding.copies[keyOf(run)] >= fewestCopies * folding.copies[parent];
        return isBlock ? m_detail.leastWidthInBlocks : m_detail.leastWidth;
    }

    void countVote(const ModuleRun &run, Vote &vote) const
    {
        const double width = widthOf(run.steps);
        vote.width += width;
        vote.isForced = vote.isForced || mustSplit(run);
        if (vote.isForced)
            return;
        const double least = leastWidthIn(run);
        visitParts(run.steps, levelFor(run), [&](StepSpan part) {
            vote.inWideParts += m_axis.rangeOf(part).length() >= least ? widthOf(part) : 0;
        });
    }

    ModuleRun runOf(StepSpan steps) const
    {
        std::int32_t module = (*m_table.moduleOfStep)[steps.first];
        while (m_modules[module].depth > m_depth + 1)
            module = m_modules[module].parent;
        return {steps, module, m_modules[module].depth <= m_depth};
    }

    // False if none gives way to its parts.
    bool splitFurther(std::vector<ModuleRun> &runs) const
    {
        std::unordered_map<std::int32_t, Vote> votes;
        for (const ModuleRun &run : runs) {
            const double width = widthOf(run.steps); // first, because most runs of a long profile are slivers
            const bool isWide = width >= m_detail.leastWidthInBlocks && width >= leastWidthIn(run);
            if ((isWide || run.module == 0) && canSplit(run))
                countVote(run, votes[keyOf(run)]);
        }
        std::erase_if(votes, [](const auto &entry) {
            return !entry.second.isForced && entry.second.inWideParts < leastWideShare * entry.second.width;
        });
        if (votes.empty())
            return false;
        std::vector<ModuleRun> finer;
        for (const ModuleRun &run : runs) {
            if (canSplit(run) && votes.contains(keyOf(run)))
                visitParts(run.steps, levelFor(run), [&](StepSpan part) { finer.push_back(runOf(part)); });
            else
                finer.push_back(run);
        }
        runs = std::move(finer);
        return true;
    }

    const std::vector<std::uint8_t> &m_levels;
    const Table &m_table;
    const std::vector<Module> &m_modules;
    const Axis &m_axis;
    AxisRange m_range;
    StepSpan m_inSight;
    Detail m_detail;
    int m_depth = 0;
};

std::vector<ModuleRun> Bands::runsIn(const Axis &axis, AxisRange range, Detail detail) const
{
    return Splitter(*this, axis, range, detail).runs();
}

} // namespace lscope
