#include "analysis/experiments/growth.h"

#include "analysis/figures/blocks.h"
#include "analysis/figures/totals.h"
#include "analysis/tables/folding.h"
#include "base/strings.h"

#include <algorithm>
#include <map>

namespace lscope {
namespace {

using CostByLine = std::map<std::string_view, std::int64_t>;

struct LayerCost
{
    std::int64_t total = 0;
    CostByLine lines; // only to choose among them, so their sum need not be the total
};

// By module.
std::vector<LayerCost> layerCostsOf(Cost cost, const Views &views)
{
    const Profile &profile = views.profile();
    std::vector<LayerCost> layers(profile.modules.size());
    const auto addToLine = [&](std::int32_t module, LocationId id, std::int64_t amount) {
        const Location &location = profile.locations[id];
        if (const std::string &line = location.line.empty() ? location.source : location.line;
            amount > 0 && !line.empty())
            layers[module].lines[line] += amount;
    };
    const auto total = cost == Cost::Time ? &Row::totalTimeNs : cost == Cost::Peak ? &Row::heldBytes : &Row::totalMacs;
    for (const Row &row : views.folded(false).table(View::Layers)->rows)
        layers[row.subject.module].total += (row.*total).value_or(0);
    if (cost == Cost::Peak) {
        for (const Block *block : blocksAtPeak(profile, {}))
            addToLine(block->module, block->location, block->bytes);
    } else if (cost == Cost::Macs) {
        for (const Operator &op : profile.operators)
            addToLine(profile.steps[op.step].module, op.location, op.macs);
    } else {
        for (const LineTime &time : profile.lineTimes)
            addToLine(profile.steps[time.step].module, time.location, time.timeNs);
    }
    return layers;
}

void addCost(LayerCost &sum, const LayerCost &part)
{
    sum.total += part.total;
    for (const auto &[line, amount] : part.lines)
        sum.lines[line] += amount;
}

// An edit moves lines, and a profile has no text to follow them by. So a line counts as unchanged where one of the
// earlier lines cost exactly as much.
std::vector<std::string> changedLines(const CostByLine &before, const CostByLine &after)
{
    constexpr std::size_t mostLines = 2;
    std::map<std::int64_t, int> unmatched;
    for (const auto &[line, amount] : before)
        ++unmatched[amount];
    std::vector<std::pair<std::int64_t, std::string_view>> changed;
    for (const auto &[line, amount] : after) {
        if (unmatched[amount]-- <= 0)
            changed.emplace_back(amount, line);
    }
    std::ranges::sort(changed, std::ranges::greater());
    std::vector<std::string> lines;
    for (const auto &[amount, line] : changed) {
        if (lines.size() < mostLines && amount >= changed.front().first / 4)
            lines.push_back(shortSource(line));
    }
    return lines;
}

// A number, as in a Sequential, says little by itself.
std::string labelOf(const Module &module)
{
    const bool isNumbered = !module.name.empty() && std::ranges::all_of(module.name, isDigit);
    return pathLabelOf({.path = module.path}) + (isNumbered ? " (" + module.type + ")" : "");
}

} // namespace

std::vector<Growth> growthOf(Cost cost, const Views &before, const Views &after)
{
    const std::vector<LayerCost> earlier = layerCostsOf(cost, before);
    const std::vector<LayerCost> later = layerCostsOf(cost, after);
    std::map<std::string_view, const LayerCost *> earlierByPath;
    for (std::size_t module = 0; module < earlier.size(); ++module)
        earlierByPath[before.profile().modules[module].path] = &earlier[module];

    // The two may fold differently, so the later one's folding serves for both.
    const Folding &folding = *after.table(View::Tree)->folding;
    std::vector<std::pair<LayerCost, LayerCost>> folded(folding.modules.size());
    for (std::size_t module = 0; module < later.size(); ++module) {
        auto &[was, is] = folded[folding.foldedOf[module]];
        addCost(is, later[module]);
        if (const LayerCost *same = earlierByPath[after.profile().modules[module].path])
            addCost(was, *same);
    }
    std::vector<Growth> growths;
    for (std::size_t module = 0; const auto &[was, is] : folded) {
        if (is.total > was.total)
            growths.push_back(
                {labelOf(folding.modules[module]), was.total, is.total, changedLines(was.lines, is.lines)});
        ++module;
    }
    std::ranges::stable_sort(growths, {}, [](const Growth &growth) { return growth.before - growth.after; });
    return growths;
}

} // namespace lscope
