#include "analysis/tables/views.h"

#include "analysis/figures/blocks.h"
#include "analysis/figures/ranges.h"
#include "analysis/figures/rowsums.h"
#include "analysis/figures/timings.h"
#include "analysis/figures/totals.h"
#include "analysis/tables/foldedtable.h"
#include "analysis/tables/folding.h"
#include "analysis/tables/lineviews.h"
#include "analysis/tables/operatorviews.h"
#include "analysis/tables/owners.h"
#include "base/error.h"
#include "base/hostmemory.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <utility>

namespace lscope {
namespace {

using Kind = Subject::Kind;

Row treeRow(const std::vector<Module> &modules, std::int32_t index)
{
    Row row = moduleRow(modules, index, Kind::Module);
    row.settings = modules[index].settings;
    row.params = figure(modules[index].params);
    row.paramBytes = figure(modules[index].paramBytes);
    return row;
}

void deleteGradually(Table *table)
{
    table->rows.clear();
    releasePages(table->rows.data(), table->rows.capacity() * sizeof(Row));
    delete table;
}

} // namespace

class Views::Builder
{
public:
    // Every table starts as a copy of `blank`.
    explicit Builder(const Table &blank)
        : m_blank(blank)
        , m_profile(*blank.profile)
        , m_steps(blank.steps.value_or(m_profile.allSteps()))
        , m_timings(timingsOf(m_profile, m_profile.stepTimes, blank.steps))
        , m_hostTimings(timingsOf(m_profile, m_profile.hostTimes, blank.steps))
        , m_kernelTimes(kernelTimesOf(m_profile))
    {}

    Table build(View view, Values values) const
    {
        Table table = m_blank;
        table.view = view;
        table.values = values;
        table.firstItem = m_steps.first;
        table.wholeNs = wholeTimeFor(values);
        table.peakBytes = peakOf(m_profile, m_blank.steps).bytes;
        if (table.isOfCode()) {
            fillLineView(table, m_timings.steps);
            return table;
        }
        switch (view) {
        case View::Calls:
            fillCalls(table);
            break;
        case View::Tree:
            fillTree(table);
            break;
        case View::Layers:
        case View::Types:
            fillLayers(table);
            break;
        case View::Operators:
        case View::Mixed:
            fillOperatorView(table, m_timings.steps);
            break;
        default: // made from other tables
            return table;
        }
        setShares(table);
        for (Row &row : table.rows)
            applyValues(row, values, static_cast<std::int64_t>(m_profile.passCount()));
        return table;
    }

private:
    std::span<const Step> steps() const
    {
        return std::span(m_profile.steps).subspan(m_steps.first, m_steps.end - m_steps.first);
    }

    Figure wholeTimeFor(Values values) const
    {
        if (m_profile.run.isRecording)
            return recordedTimeOf(m_profile, coveredBy(m_profile, m_blank.steps, values));
        Figure sum;
        for (const auto *times : {&m_timings.moduleOwn, &m_timings.moduleOwnBackward}) {
            for (const Statistic &time : *times)
                add(sum, time.as(values));
        }
        return sum;
    }

    // `rowFor` gives the row that holds a block.
    void addHeldBytes(std::span<Row> rows, const auto &rowFor) const
    {
        for (Row &row : m_held.empty() ? std::span<Row>() : rows)
            row.heldBytes = 0;
        for (const Block *block : m_held)
            add(rows[rowFor(*block)].heldBytes, block->bytes);
    }

    std::vector<bool> modulesWithSteps() const
    {
        std::vector<bool> hasSteps(m_profile.modules.size());
        for (const Step &step : steps())
            hasSteps[step.module] = true;
        return hasSteps;
    }

    // A module that has no steps has no row among the layers. What it holds goes to the nearest one around it that
    // has, and an input to the layer that takes it. A tensor from before the run, such as a dataset, goes to its user
    // too. The root gets the rest, unless only some steps are summed.
    std::int32_t layerHolding(const Block &block, const std::vector<bool> &hasSteps) const
    {
        std::int32_t module = block.module;
        while (module > 0 && !hasSteps[module])
            module = m_profile.modules[module].parent;
        const bool isNobodys = block.module == 0 && block.step < 0 && block.kind == BlockKind::Other;
        const bool goesToUser = (isNobodys || !hasSteps[module]) && m_steps.contains(block.lastUseStep);
        return goesToUser ? m_profile.steps[block.lastUseStep].module : module;
    }

    void fillCalls(Table &table) const
    {
        const Figure initial = figure(m_profile.run.initialBytes);
        table.rows.reserve(m_profile.steps.size() + 1);
        table.rows.push_back({.subject = {Kind::Start}, .no = 0, .liveBytes = initial, .peakBytes = initial});
        if (m_profile.run.optimizerBytes > 0)
            table.rows.back().settings = "with the optimiser's state";
        for (std::int32_t index = 0; index < std::ssize(m_profile.steps); ++index) {
            if (!m_steps.contains(index)) {
                table.rows.push_back({.no = index + 1});
                continue;
            }
            const Step &step = m_profile.steps[index];
            Row row = moduleRow(m_profile.modules, step.module, Kind::Step);
            row.subject.step = index;
            row.no = index + 1;
            row.op = m_profile.text(step.op);
            row.settings = m_profile.text(step.settings);
            row.source = m_profile.text(step.source);
            row.timeNs = m_timings.steps[index].as(table.values);
            row.timeSpreadPct = m_timings.steps[index].spreadPct;
            row.hostTimeNs = m_hostTimings.steps[index].as(table.values);
            addKernelTime(row, &Row::kernelTimeNs, m_kernelTimes[index]);
            row.phase = nameOf(step.phase);
            row.mainPhase = step.phase;
            row.totalBackwardNs = step.phase == Phase::Backward ? row.timeNs : Figure();
            if (step.op == 0) {
                row.params = figure(m_profile.modules[step.module].params);
                row.paramBytes = figure(m_profile.modules[step.module].paramBytes);
            }
            if (step.phase != Phase::Backward)
                addCall(row, step.tensors, m_profile);
            if (m_profile.run.hasShapes && (step.phase != Phase::Backward || !m_profile.backwardOperators.empty()))
                row.macs = 0;
            row.idleTimeNs = figure(step.idleNs);
            row.startNs = figure(step.startNs);
            addMemory(row, step.memory);
            table.rowOfItem.push_back(index + 1);
            table.rows.push_back(row);
        }
        for (const auto *operators : {&m_profile.operators, &m_profile.backwardOperators}) {
            for (const Operator &op : operatorsIn(*operators, m_steps))
                addWork(table.rows[op.step + 1], op, m_roofline);
        }
        for (Row &row : table.rows)
            std::tie(row.totalTimeNs, row.totalMacs) = std::pair(row.timeNs, row.macs);
        addHeldBytes(table.rows, [](const Block &block) { return block.step + 1; });
    }

    // One row for each module, with its own figures.
    std::vector<Row> ownRows(const Table &table) const
    {
        const Values values = table.values;
        const bool isByCall = values == Values::Call && m_profile.run.isRecording;
        const Timings byCall = isByCall ? timingsOf(m_profile, m_profile.stepTimes, m_blank.steps, values) : Timings();
        const Timings hostByCall =
            isByCall ? timingsOf(m_profile, m_profile.hostTimes, m_blank.steps, values) : Timings();
        const Timings &timings = isByCall ? byCall : m_timings;
        std::vector<Row> rows;
        rows.reserve(m_profile.modules.size());
        for (std::int32_t index = 0; index < std::ssize(m_profile.modules); ++index) {
            rows.push_back(treeRow(m_profile.modules, index));
            rows.back().calls = 0;
            rows.back().timeNs = timings.moduleOwn[index].as(values);
            rows.back().timeSpreadPct = m_timings.moduleOwn[index].spreadPct;
            rows.back().hostTimeNs = (isByCall ? hostByCall : m_hostTimings).moduleOwn[index].as(values);
        }
        sumForTable(table, rows, [&](StepSpan steps, const RowAt &rowAt) { sumModules(steps, rowAt); });
        // Compiled code runs a module's kernels without calling it.
        for (const Step &step : steps()) {
            if (rows[step.module].calls == 0 && m_profile.text(step.op).starts_with(compiledKernelPrefix))
                rows[step.module].calls.reset();
        }
        for (std::int32_t step = m_steps.first; step < m_steps.end && !m_timings.moduleOwnBackward.empty(); ++step) {
            const std::int32_t module = m_profile.steps[step].module;
            rows[module].backwardTimeNs = timings.moduleOwnBackward[module].as(values);
            if (!m_profile.run.isRecording)
                setTotalsFromPhases(rows[module], m_profile);
        }
        return rows;
    }

    // All but the times that are medians.
    void sumModules(StepSpan steps, const RowAt &rowAt) const
    {
        // A call counts in the iteration of its start, and in any chosen steps that it reaches into.
        const std::vector<Call> &calls = m_profile.calls;
        const bool isLast = steps.end == m_profile.allSteps().end;
        for (auto call = m_blank.steps ? calls.begin()
                                       : std::ranges::lower_bound(calls, steps.first, {}, &Call::firstStep);
             call != calls.end() && (call->firstStep < steps.end || isLast); ++call) {
            if (call->firstStep >= steps.first || call->endStep > steps.first)
                addCall(rowAt(call->module), call->tensors, m_profile);
        }
        const bool hasBackwardMacs = m_profile.run.hasShapes && !m_profile.backwardOperators.empty();
        const bool isTraining = !m_timings.moduleOwnBackward.empty();
        for (std::int32_t index = steps.first; index < steps.end; ++index) {
            const Step &step = m_profile.steps[index];
            Row &row = rowAt(step.module);
            add(row.backwardMacs, hasBackwardMacs ? Figure(0) : Figure());
            add(row.backwardKernelTimeNs, isTraining && m_kernelTimes[index] ? Figure(0) : Figure());
            add(row.idleTimeNs, figure(step.idleNs));
            const Figure recordedNs = m_profile.run.isRecording ? figure(m_profile.stepTimes.ns[index]) : Figure();
            add(row.totalTimeNs, recordedNs);
            if (step.phase == Phase::Backward) {
                add(row.totalBackwardNs, recordedNs);
                addKernelTime(row, &Row::backwardKernelTimeNs, m_kernelTimes[index]);
                raiseMemory(row, step.memory);
                continue;
            }
            row.mainPhase = step.phase;
            addKernelTime(row, &Row::kernelTimeNs, m_kernelTimes[index]);
            addMemory(row, step.memory);
            add(row.macs, m_profile.run.hasShapes ? Figure(0) : Figure());
            if (row.source.empty())
                row.source = m_profile.text(step.source);
        }
        for (const Operator &op : operatorsIn(m_profile.operators, steps))
            addWork(rowAt(m_profile.steps[op.step].module), op, m_roofline);
        for (const Operator &op : operatorsIn(m_profile.backwardOperators, steps))
            addBackwardMacs(rowAt(m_profile.steps[op.step].module), op);
    }

    void fillTree(Table &table) const
    {
        std::vector<Row> &rows = table.rows = ownRows(table);
        const std::vector<bool> hasSteps = modulesWithSteps();
        addHeldBytes(rows, [&](const Block &block) {
            return block.module == 0 && block.kind != BlockKind::Weights ? layerHolding(block, hasSteps) : block.module;
        });
        for (Row &row : rows) {
            row.selfTimeNs = row.timeNs;
            row.selfLayerBytes = row.layerBytes;
            row.selfMacs = row.macs;
            hideFalseZero(row.selfMacs, row.hasUncountedMacs);
        }
        for (const Step &step : steps())
            table.rowOfItem.push_back(step.module);
        for (std::size_t index = rows.size(); index-- > 0;) {
            Row &row = rows[index];
            row.timeSpreadPct = m_timings.moduleWithChildren[index].spreadPct;
            // A parent that only calls its children costs nothing itself. One that never ran has no figures.
            if (!hasSteps[index]) {
                const auto zeroIf = [](Figure total) { return total ? Figure(0) : Figure(); };
                row.selfTimeNs = zeroIf(row.timeNs);
                row.selfLayerBytes = zeroIf(row.layerBytes);
                row.selfMacs = zeroIf(row.macs);
            }
            if (index > 0)
                addCosts(rows[m_profile.modules[index].parent], row);
        }
    }

    void fillLayers(Table &table) const
    {
        std::vector<Row> own = ownRows(table);
        const std::vector<bool> hasSteps = modulesWithSteps();
        addHeldBytes(own, [&](const Block &block) { return layerHolding(block, hasSteps); });
        std::vector<std::int32_t> rowOfModule(own.size(), -1);
        std::vector<Figure> ownTimes(own.size());
        std::ranges::transform(own, ownTimes.begin(), &Row::timeNs);
        std::int32_t layerCount = 0; // these move to the front of `own`, since a second list takes long to fill
        std::map<std::string_view, std::int32_t> rowOfType;
        for (std::size_t index = 0; index < own.size(); ++index) {
            if (!hasSteps[index] && (own[index].heldBytes <= 0 || table.steps))
                continue;
            Row &layer = own[index];
            layer.subject.kind = Kind::Layer;
            layer.leavesOutChildren = std::cmp_greater(m_profile.modules[index].subtreeEnd, index + 1);
            layer.params = figure(m_profile.modules[index].ownParams);
            layer.paramBytes = figure(m_profile.modules[index].ownParamBytes);
            if (table.view == View::Layers) {
                rowOfModule[index] = layerCount;
                own[layerCount++] = layer;
                continue;
            }
            const auto [entry, isNew] = rowOfType.try_emplace(layer.type, static_cast<std::int32_t>(table.rows.size()));
            if (isNew)
                table.rows.push_back({.subject = {Kind::Type, layer.subject.module}, .type = layer.type});
            rowOfModule[index] = entry->second;
            Row &group = table.rows[entry->second];
            group.mainPhase = layer.mainPhase;
            group.leavesOutChildren |= layer.leavesOutChildren;
            add(group.layerCount, 1);
            for (const auto sum : {&Row::calls, &Row::inputBytes, &Row::outputBytes})
                add(group.*sum, layer.*sum);
            addCosts(group, layer);
        }
        if (table.view == View::Layers) {
            own.resize(layerCount);
            table.rows = std::move(own);
        }
        for (const Step &step : steps())
            table.rowOfItem.push_back(rowOfModule[step.module]);
        addChildrensShares(table, ownTimes, rowOfModule);
    }

    // A parent's own time is a sliver of what its name suggests.
    void addChildrensShares(Table &table, std::span<const Figure> ownTimes,
                            std::span<const std::int32_t> rowOfModule) const
    {
        const std::vector<Module> &modules = m_profile.modules;
        std::vector<Figure> withChildren(ownTimes.size());
        for (std::size_t index = ownTimes.size(); index-- > 0;) {
            add(withChildren[index], ownTimes[index]);
            if (index > 0)
                add(withChildren[modules[index].parent], withChildren[index]);
        }
        std::vector<std::int32_t> countedUpTo(table.rows.size()); // a type within itself counts once
        std::vector<bool> hasChildren(table.rows.size());
        for (std::int32_t index = 0; index < std::ssize(modules); ++index) {
            const std::int32_t row = rowOfModule[index];
            const auto share = percentOf(withChildren[index], withChildren.front());
            if (row < 0 || index < countedUpTo[row] || !share)
                continue;
            countedUpTo[row] = modules[index].subtreeEnd;
            hasChildren[row] = hasChildren[row] || modules[index].subtreeEnd > index + 1;
            table.rows[row].withChildrenPct = table.rows[row].withChildrenPct.value_or(0) + *share;
        }
        for (std::size_t row = 0; row < hasChildren.size(); ++row) {
            if (!hasChildren[row])
                table.rows[row].withChildrenPct.reset();
        }
    }

    const Table &m_blank;
    const Profile &m_profile;
    Roofline m_roofline{m_profile};
    StepSpan m_steps;
    Timings m_timings;
    Timings m_hostTimings;
    std::vector<Figure> m_kernelTimes; // by step
    std::vector<const Block *> m_held = blocksAtPeak(m_profile, m_blank.steps);
};

struct Views::Shared
{
    explicit Shared(Table table)
        : blank(std::move(table))
    {}

    const Table blank;
    const Builder builder{blank};
    std::mutex mutex;
    std::map<std::tuple<View, Values, bool>, std::shared_ptr<const Table>> tables; // the last: is it folded
};

Views::Views(std::shared_ptr<const Profile> profile)
{
    const auto moduleOfStep = std::make_shared<std::vector<std::int32_t>>(profile->steps.size());
    std::ranges::transform(profile->steps, moduleOfStep->begin(), &Step::module);
    Table blank{.modules = {profile, &profile->modules},
                .folding = std::make_shared<const Folding>(foldingOf(profile->modules, profile->run.origin)),
                .moduleOfStep = moduleOfStep};
    blank.profile = std::move(profile);
    m_shared = std::make_shared<Shared>(std::move(blank));
}

const Profile &Views::profile() const
{
    return *m_shared->blank.profile;
}

const std::optional<StepSpan> &Views::steps() const
{
    return m_shared->blank.steps;
}

Views Views::folded(bool isFolded) const
{
    Views views = *this;
    views.m_isFolded = isFolded;
    return views;
}

Views Views::between(std::int64_t firstNumber, std::int64_t lastNumber) const
{
    const std::int64_t count = profile().allSteps().end;
    const std::int64_t first = std::max<std::int64_t>(firstNumber, 1) - 1;
    const std::int64_t end = std::min(lastNumber, count);
    if (firstNumber < 0 || first >= end) {
        throw Error::usage(
            std::format("There are no calls from {} to {}.", firstNumber,
                        std::min(lastNumber, std::max(firstNumber, count))),
            std::format("Calls are numbered from 1 to {}. The ranges view lists the calls of each iteration and phase.",
                        count));
    }
    Table blank = m_shared->blank;
    blank.steps = StepSpan{static_cast<std::int32_t>(first), static_cast<std::int32_t>(end)};
    Views views = *this;
    views.m_shared = std::make_shared<Shared>(std::move(blank));
    return views;
}

Table Views::build(View view, Values values) const
{
    if (view == View::Peak)
        return blocksTable(m_shared->blank, shownMomentOf(profile(), steps()));
    if (view == View::Owners)
        return ownersTable(*table(View::Peak), true);
    if (view == View::Ranges)
        return rangesTable(*table(View::Calls, values));
    if (!m_isFolded || !canFold(view))
        return m_shared->builder.build(view, values);
    Table sums = foldedTable(*folded(false).table(view, values == Values::Call ? Values::Pass : values));
    sums.values = values;
    for (Row &row : values == Values::Call ? std::span(sums.rows) : std::span<Row>())
        applyValues(row, values, 1);
    return sums;
}

std::shared_ptr<const Table> Views::table(View view, Values values) const
{
    const std::tuple key(view, values, m_isFolded && canFold(view));
    if (const std::scoped_lock lock(m_shared->mutex); m_shared->tables.contains(key))
        return m_shared->tables.at(key);
    // Without the lock, so that several tables can be made side by side.
    const std::shared_ptr<const Table> made(new Table(build(view, values)), deleteGradually);
    const std::scoped_lock lock(m_shared->mutex);
    return m_shared->tables.try_emplace(key, made).first->second;
}

std::shared_ptr<const Table> Views::ownersAt(Moment moment) const
{
    if (m_isFolded && moment == table(View::Owners)->moment)
        return table(View::Owners);
    return std::make_shared<const Table>(ownersTable(blocksTable(m_shared->blank, moment), m_isFolded));
}

std::shared_ptr<const Table> structureTable(const std::shared_ptr<const ModelDescription> &model, bool isFolded)
{
    Table table{.modules = {model, &model->modules},
                .folding = std::make_shared<const Folding>(foldingOf(model->modules, Origin::File))};
    for (std::int32_t index = 0; index < std::ssize(model->modules); ++index)
        table.rows.push_back(treeRow(model->modules, index));
    return std::make_shared<const Table>(isFolded ? foldedTable(table) : std::move(table));
}

} // namespace lscope
