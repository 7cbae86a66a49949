#include "analysis/tables/costliest.h"

#include "analysis/tables/foldedtable.h"
#include "analysis/tables/folding.h"
#include "base/strings.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

constexpr std::ptrdiff_t mostParts = 3;
constexpr double leastShare = 0.02;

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
    const std::vector<Module> &modules = *tree.modules;
    const std::string_view prefix = sharedPrefixOf(modules);
    const auto shareAt = [&](std::int32_t row) {
        return amountOf(tree.rows[row], metric) / amountOf(tree.rows.front(), metric);
    };
    const auto nameAt = [&](std::int32_t row) {
        const std::string &path = modules[row].path;
        if (row == 0)
            return pathLabelOf(tree.rows[row]);
        if (isNumberName(path)) // a bare number would run into the share
            return std::format("{} ({})", path, modules[row].type);
        return naming == Naming::ByPath ? path.substr(path.starts_with(prefix) ? prefix.size() : 0)
                                        : shortNameOf(modules, row);
    };
    using Part = std::pair<std::string, double>;
    std::vector<Part> parts;
    for (const std::int32_t row : costliestParts(tree, metric))
        parts.emplace_back(nameAt(row), shareAt(row));
    for (const std::int32_t row : costliestPath(tree, metric)) {
        double ownShare = shareAt(row);
        for (const std::int32_t child : childrenOf(tree, row))
            ownShare -= shareAt(child);
        if (ownShare > leastShare && modules.size() > 1)
            parts.emplace_back(nameAt(row) + " (self)", ownShare);
    }
    std::ranges::stable_sort(parts, std::ranges::greater(), &Part::second);
    return joined(std::span(parts).first(std::min(std::ssize(parts), mostParts)), ", ",
                  [](const Part &part) { return std::format("{} {:.0f}%", part.first, 100 * part.second); });
}

std::string shortNameOf(const std::vector<Module> &modules, std::int32_t module)
{
    const Module &own = modules[module];
    return own.parent > 0 && isNumberName(own.name) ? modules[own.parent].name + '.' + own.name : own.name;
}

} // namespace lscope
