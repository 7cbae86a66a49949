#include "analysis/views.h"

#include "analysis/blocks.h"
#include "analysis/rowsums.h"
#include "analysis/timings.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace lscope {
namespace {

using Kind = Subject::Kind;

Row moduleRow(const std::vector<Module> &modules, std::int32_t index, Kind kind)
{
    const Module &module = modules[index];
    return {.subject = {kind, index}, .path = module.path, .type = module.type, .depth = module.depth};
}

Row treeRow(const std::vector<Module> &modules, std::int32_t index)
{
    Row row = moduleRow(modules, index, Kind::Module);
    row.settings = modules[index].settings;
    row.params = modules[index].params;
    row.paramBytes = modules[index].paramBytes;
    return row;
}

} // namespace

class Views::Builder
{
public:
    explicit Builder(std::shared_ptr<const Profile> profile)
        : m_source(std::move(profile))
        , m_profile(*m_source)
        , m_timings(timingsOf(m_profile, m_profile.stepTimes))
        , m_hostTimings(timingsOf(m_profile, m_profile.hostTimes))
        , m_kernelTimes(m_profile.steps.size(), m_profile.kernels.empty() ? Figure() : Figure(0))
    {
        for (const Kernel &kernel : m_profile.kernels)
            add(m_kernelTimes[kernel.step], kernel.timeNs);
    }

    Table build(View view, Values values) const
    {
        Table table{view, values, m_source, {m_source, &m_profile.modules}, {}, {}};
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
            fillOperators(table);
            break;
        case View::Peak:
            return blocksTable(m_source, peakOf(m_profile).moment());
        case View::Compare: // takes a second profile
            return table;
        }
        setShares(table);
        for (Row &row : table.rows)
            applyValues(row, values, static_cast<std::int64_t>(m_profile.iterations()));
        return table;
    }

private:
    static Figure timeOf(const Statistic &statistic, Values values)
    {
        return values == Values::Total ? statistic.total : statistic.median;
    }

    // A row shows the shapes of its first call, and the bytes of all.
    void addCall(Row &row, const Tensors &tensors) const
    {
        if (row.calls.value_or(0) == 0) {
            row.inputShapes = m_profile.text(tensors.inputShapes);
            row.outputShapes = m_profile.text(tensors.outputShapes);
        }
        add(row.calls, 1);
        add(row.inputBytes, tensors.inputBytes);
        add(row.outputBytes, tensors.outputBytes);
    }

    void fillCalls(Table &table) const
    {
        const Figure initial = figure(m_profile.run.initialBytes);
        table.rows.reserve(m_profile.steps.size() + 1);
        table.rows.push_back({.subject = {Kind::Start}, .no = 0, .liveBytes = initial, .peakBytes = initial});
        if (m_profile.run.optimizerBytes > 0)
            table.rows.back().settings = "with the optimiser's state";
        for (std::int32_t index = 0; index < std::ssize(m_profile.steps); ++index) {
            const Step &step = m_profile.steps[index];
            Row row = moduleRow(m_profile.modules, step.module, Kind::Step);
            row.subject.step = index;
            row.no = index + 1;
            row.op = m_profile.text(step.op);
            row.settings = m_profile.text(step.settings);
            row.source = m_profile.text(step.source);
            row.timeNs = timeOf(m_timings.steps[index], table.values);
            row.timeSpreadPct = m_timings.steps[index].spreadPct;
            row.hostTimeNs = timeOf(m_hostTimings.steps[index], table.values);
            row.kernelTimeNs = m_kernelTimes[index];
            row.phase = nameOf(step.phase);
            if (step.op == 0) {
                row.params = m_profile.modules[step.module].params;
                row.paramBytes = m_profile.modules[step.module].paramBytes;
            }
            // No hook sees the tensors or the products of a backward step.
            if (step.phase != Phase::Backward) {
                row.macs = 0;
                addCall(row, step.tensors);
            }
            addMemory(row, step.memory);
            table.rowOfItem.push_back(index + 1);
            table.rows.push_back(row);
        }
        for (const Operator &op : m_profile.operators)
            addMacs(table.rows[op.step + 1], op);
    }

    // One row for each module, with its own figures.
    std::vector<Row> ownRows(Values values) const
    {
        std::vector<Row> rows;
        rows.reserve(m_profile.modules.size());
        for (std::int32_t index = 0; index < std::ssize(m_profile.modules); ++index) {
            rows.push_back(treeRow(m_profile.modules, index));
            rows.back().calls = 0;
            rows.back().timeNs = timeOf(m_timings.moduleOwn[index], values);
            rows.back().timeSpreadPct = m_timings.moduleOwn[index].spreadPct;
            rows.back().hostTimeNs = timeOf(m_hostTimings.moduleOwn[index], values);
        }
        for (const Call &call : m_profile.calls)
            addCall(rows[call.module], call.tensors);
        for (std::size_t index = 0; const Step &step : m_profile.steps) {
            Row &row = rows[step.module];
            const Figure kernelTime = m_kernelTimes[index++];
            if (step.phase == Phase::Backward) {
                raiseMemory(row, step.memory);
                continue;
            }
            if (!m_timings.moduleOwnBackward.empty())
                row.backwardTimeNs = timeOf(m_timings.moduleOwnBackward[step.module], values);
            add(row.kernelTimeNs, kernelTime);
            addMemory(row, step.memory);
            add(row.macs, 0);
            if (row.source.empty())
                row.source = m_profile.text(step.source);
        }
        for (const Operator &op : m_profile.operators)
            addMacs(rows[m_profile.steps[op.step].module], op);
        return rows;
    }

    void fillTree(Table &table) const
    {
        std::vector<Row> &rows = table.rows = ownRows(table.values);
        for (Row &row : rows) {
            row.selfTimeNs = row.timeNs;
            row.selfLayerBytes = row.layerBytes;
            row.selfMacs = row.macs;
            hideFalseZero(row.selfMacs, row.hasUncountedMacs);
        }
        std::vector<bool> hasOwnSteps(rows.size());
        for (const Step &step : m_profile.steps) {
            hasOwnSteps[step.module] = true;
            table.rowOfItem.push_back(step.module);
        }
        for (std::size_t index = rows.size(); index-- > 0;) {
            Row &row = rows[index];
            row.timeSpreadPct = m_timings.moduleWithChildren[index].spreadPct;
            // A parent that only calls its children costs nothing itself. One that never ran has no figures.
            if (!hasOwnSteps[index]) {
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
        std::vector<Row> own = ownRows(table.values);
        std::vector<std::int32_t> rowOfModule(own.size(), -1);
        for (const Step &step : m_profile.steps)
            rowOfModule[step.module] = 0;
        if (table.view == View::Layers)
            table.rows.reserve(std::ranges::count(rowOfModule, 0));
        std::map<std::string_view, std::int32_t> rowOfType;
        for (std::size_t index = 0; index < own.size(); ++index) {
            if (rowOfModule[index] < 0)
                continue;
            Row &layer = own[index];
            layer.subject.kind = Kind::Layer;
            layer.params = m_profile.modules[index].ownParams;
            layer.paramBytes = m_profile.modules[index].ownParamBytes;
            rowOfModule[index] = static_cast<std::int32_t>(table.rows.size());
            if (table.view == View::Layers) {
                table.rows.push_back(layer);
                continue;
            }
            const auto [entry, isNew] = rowOfType.try_emplace(layer.type, rowOfModule[index]);
            if (isNew)
                table.rows.push_back({.subject = {Kind::Type, layer.subject.module}, .type = layer.type});
            rowOfModule[index] = entry->second;
            Row &group = table.rows[entry->second];
            add(group.layerCount, 1);
            for (const auto sum : {&Row::calls, &Row::inputBytes, &Row::outputBytes})
                add(group.*sum, layer.*sum);
            addCosts(group, layer);
        }
        for (const Step &step : m_profile.steps)
            table.rowOfItem.push_back(rowOfModule[step.module]);
    }

    // A step's time is divided among its operators as the operator pass found it to divide.
    std::vector<Figure> operatorTimes(Values values) const
    {
        const std::vector<Operator> &operators = m_profile.operators;
        std::vector<Figure> times(operators.size());
        for (std::size_t first = 0, end = 0; first < operators.size(); first = end) {
            double whole = 0;
            bool isComplete = true;
            for (; end < operators.size() && operators[end].step == operators[first].step; ++end) {
                whole += static_cast<double>(operators[end].timeNs);
                isComplete &= operators[end].timeNs != notMeasured;
            }
            const Figure stepTime = timeOf(m_timings.steps[operators[first].step], values);
            if (end - first == 1) {
                times[first] = stepTime;
            } else if (stepTime && isComplete && whole > 0) {
                for (std::size_t i = first; i < end; ++i)
                    times[i] =
                        std::llround(static_cast<double>(operators[i].timeNs) / whole * static_cast<double>(*stepTime));
            }
        }
        return times;
    }

    void fillOperators(Table &table) const
    {
        const std::vector<Figure> &times = table.operatorTimes = operatorTimes(table.values);
        if (table.view == View::Mixed)
            table.rows.reserve(std::min(m_profile.operators.size(), 2 * m_profile.modules.size()));
        std::map<std::pair<std::int32_t, TextId>, std::int32_t> rowOfKey;
        for (std::size_t index = 0; index < m_profile.operators.size(); ++index) {
            const Operator &op = m_profile.operators[index];
            const std::int32_t module = table.view == View::Mixed ? m_profile.steps[op.step].module : -1;
            const auto [entry, isNew] = rowOfKey.try_emplace({module, op.name}, table.rows.size());
            if (isNew) {
                table.rows.push_back(module < 0 ? Row() : moduleRow(m_profile.modules, module, Kind::Operator));
                table.rows.back().subject = {Kind::Operator, module, -1, op.name};
                table.rows.back().op = m_profile.text(op.name);
            }
            Row &row = table.rows[entry->second];
            add(row.timeNs, times[index]);
            addCall(row, op.tensors);
            addMemory(row, op.memory);
            addMacs(row, op);
            table.rowOfItem.push_back(entry->second);
        }
    }

    std::shared_ptr<const Profile> m_source;
    const Profile &m_profile;
    Timings m_timings;
    Timings m_hostTimings;
    std::vector<Figure> m_kernelTimes; // by step
};

Views::Views(std::shared_ptr<const Profile> profile)
    : m_profile(std::move(profile))
    , m_builder(std::make_unique<Builder>(m_profile))
{}

Views::~Views() = default;

std::shared_ptr<const Table> Views::table(View view, Values values) const
{
    auto &table = m_tables.at(static_cast<std::size_t>(view)).at(static_cast<std::size_t>(values));
    if (const std::scoped_lock lock(m_mutex); table)
        return table;
    // Without the lock, so that several tables can be made side by side.
    auto made = std::make_shared<const Table>(m_builder->build(view, values));
    const std::scoped_lock lock(m_mutex);
    if (!table)
        table = std::move(made);
    return table;
}

std::shared_ptr<const Table> structureTable(const std::shared_ptr<const ModelDescription> &model)
{
    auto table = std::make_shared<Table>();
    table->modules = {model, &model->modules};
    for (std::int32_t index = 0; index < std::ssize(model->modules); ++index)
        table->rows.push_back(treeRow(model->modules, index));
    return table;
}

} // namespace lscope
