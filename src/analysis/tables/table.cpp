#include "analysis/tables/table.h"

#include "analysis/tables/folding.h"
#include "analysis/tables/lineviews.h"

#include <format>

namespace lscope {

ViewInfo infoOf(View view)
{
    switch (view) {
    case View::Calls:
        return {"Calls", "call",
                "Every call in the order it ran: a layer, or an operator that a parent module runs directly"};
    case View::Tree:
        return {"Tree", "module", "Every module, with its children's figures included"};
    case View::Layers:
        return {"Layers", "layer", "Every module that does work itself, with only its own figures"};
    case View::Types:
        return {"Types", "type", "The layers, grouped by their type"};
    case View::Operators:
        return {"Operators", "operator", "Every operator that the model's code calls"};
    case View::Peak:
        return {"Blocks", "block", "Every block of memory that is alive at the peak"};
    case View::Owners:
        return {"Memory", "owner", "What holds the memory at the peak, or where you click in the cumulative chart"};
    case View::Ranges:
        return {"Ranges", "range",
                "Every iteration, model call, backward pass, optimiser step, wait for data and named range"};
    case View::Lines:
        return {"Lines", "line", "Every line of your own code that costs anything, with the backward work it causes"};
    case View::Functions:
        return {"Functions", "function", "Every Python function outside PyTorch, without the functions it calls"};
    case View::Loader:
        return {"Loader", "function", "The wait for the DataLoader, by transform and function"};
    case View::Compare:
        return {"Compare", "module", "Every module, against the same module in the baseline"};
    case View::Mixed:
        break;
    }
    return {"Ops by Layer", "row", "Every operator within every module"};
}

Table Table::withoutRows() const
{
    return {view,   values,  profile, modules, {},           rowOfItem, firstItem, {},
            moment, details, steps,   folding, moduleOfStep, isFolded,  wholeNs,   peakBytes};
}

std::int32_t Table::treeRowOf(std::int32_t module) const
{
    return isFolded ? folding->foldedOf[module] : module;
}

std::string pathLabelOf(const Row &row)
{
    if (row.subject.kind == Subject::Kind::Start)
        return row.settings.empty() ? "(weights and inputs)" : "(weights, state and inputs)";
    return row.path.empty() ? "(model)" : std::string(row.path);
}

std::string_view sharedPrefixOf(const std::vector<Module> &modules)
{
    std::string_view prefix;
    for (std::int32_t parent = 0; parent < std::ssize(modules);) {
        std::vector<std::int32_t> children; // without (data) and its like
        for (std::int32_t child = parent + 1; child < modules[parent].subtreeEnd && children.size() < 2;
             child = modules[child].subtreeEnd) {
            if (!modules[child].name.starts_with('('))
                children.push_back(child);
        }
        // A block's number means nothing without the name of its list.
        if (children.empty() || isNumberName(modules[children.front()].name))
            break;
        const Module &first = modules[children.front()];
        prefix = std::string_view(first.path).substr(0, first.path.size() - first.name.size());
        if (children.size() > 1)
            break;
        parent = children.front();
    }
    return prefix;
}

std::vector<std::int64_t> stepCountsOf(const Table &tree)
{
    std::vector<std::int64_t> counts(tree.rows.size());
    for (const std::int32_t row : tree.rowOfItem)
        ++counts[row];
    for (std::size_t row = counts.size(); row-- > 1;)
        counts[(*tree.modules)[row].parent] += counts[row];
    return counts;
}

Figure steadyTimeOf(const Row &row)
{
    Figure time = row.timeNs;
    add(time, row.backwardTimeNs);
    return time;
}

std::string labelOf(const Row &row)
{
    if (row.line)
        return row.subject.kind == Subject::Kind::Line ? lineLabelOf(row) : functionLabelOf(row);
    if (row.subject.kind == Subject::Kind::Type)
        return std::string(row.type);
    const std::string label = row.op.empty()     ? pathLabelOf(row)
                              : row.path.empty() ? std::string(row.op)
                                                 : std::format("{} · {}", row.path, row.op);
    return row.phase == nameOf(Phase::Backward) ? label + " (backward)" : label;
}

} // namespace lscope
