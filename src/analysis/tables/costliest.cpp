#include "analysis/tables/costliest.h"

#include "analysis/tables/foldedtable.h"
#include "analysis/tables/folding.h"
#include "base/strings.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

RowIds childrenOf(const Table &tree, std::int32_t parent)
{
    const std::vector<Module> &modules = *tree.modules;
    RowIds children;
    for (std::int32_t child = parent + 1; child < modules[parent].subtreeEnd; child = modules[child].subtreeEnd)
        children.push_back(child);
    return children;
}

} // namespace

RowIds costliestPath(const Table &tree, FlameMetric metric)
{
    const auto amountAt = [&](std::int32_t row) { return amountOf(tree.rows[row], metric); };
    // Work outside the model, such as (optimizer), leads nowhere.
    RowIds children = childrenOf(tree, 0);
    double whole = amountAt(0);
    std::erase_if(children, [&](std::int32_t row) {
        const bool isOutside = tree.rows[row].path.starts_with('(');
        whole -= isOutside ? amountAt(row) : 0;
        return isOutside;
    });
    RowIds path{0};
    while (!children.empty()) {
        const std::int32_t costliest = std::ranges::max(children, {}, amountAt);
        children = childrenOf(tree, costliest);
        double inChildren = 0;
        for (const std::int32_t child : children)
            inChildren += amountAt(child);
        if (2 * amountAt(costliest) <= whole || 3 * inChildren < 2 * amountAt(costliest))
            break;
        // Within a repeated block, "mlp" says more than the three layers that it is made of.
        const auto isLeaf = [&](std::int32_t row) { return (*tree.modules)[row].subtreeEnd == row + 1; };
        if (copiesOf(tree.rows[path.back()]) > 1 && std::ranges::all_of(children, isLeaf))
            break;
        path.push_back(costliest);
    }
    return path;
}

RowIds costliestParts(const Table &tree, FlameMetric metric)
{
    constexpr std::ptrdiff_t mostParts = 3;
    constexpr double leastShare = 0.02;
    const auto amountAt = [&](std::int32_t row) { return amountOf(tree.rows[row], metric); };
    const RowIds path = costliestPath(tree, metric);
    RowIds parts;
    for (const std::int32_t parent : path) {
        std::ranges::copy_if(childrenOf(tree, parent), std::back_inserter(parts), [&](std::int32_t row) {
            return amountAt(row) > leastShare * amountAt(0) && !std::ranges::binary_search(path, row);
        });
    }
    std::ranges::stable_sort(parts, std::ranges::greater(), amountAt);
    parts.resize(std::min(std::ssize(parts), mostParts));
    return parts;
}

std::string costliestText(const Table &tree, FlameMetric metric, Naming naming)
{
    const std::string_view prefix = sharedPrefixOf(*tree.modules);
    return joined(costliestParts(tree, metric), ", ", [&](std::int32_t row) {
        const std::string &path = (*tree.modules)[row].path;
        return std::format("{} {:.0f}%",
                           naming == Naming::ByPath ? path.substr(path.starts_with(prefix) ? prefix.size() : 0)
                                                    : shortNameOf(*tree.modules, row),
                           100 * amountOf(tree.rows[row], metric) / amountOf(tree.rows.front(), metric));
    });
}

std::string shortNameOf(const std::vector<Module> &modules, std::int32_t module)
{
    const Module &own = modules[module];
    return own.parent > 0 && isNumberName(own.name) ? modules[own.parent].name + '.' + own.name : own.name;
}

} // namespace lscope
