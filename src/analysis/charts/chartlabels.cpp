#include "analysis/charts/chartlabels.h"

#include "analysis/tables/costliest.h"
#include "analysis/tables/folding.h"
#include "base/strings.h"

#include <cmath>
#include <format>

namespace lscope {
namespace {

struct Group
{
    double amount = 0;
    std::int32_t key = 0;
    const ModuleRun *first = nullptr;
    bool hasCopies = false; // in sight
};

// A parent's own steps go apart from its whole runs.
std::int32_t keyOf(const ModuleRun &run, const Table &table)
{
    const bool isParent = table.profile->modules[run.module].subtreeEnd > run.module + 1;
    return 2 * table.folding->foldedOf[run.module] + (run.isOwn && isParent ? 1 : 0);
}

std::vector<Group> costliestGroups(const std::vector<Bar> &bars, const Table &tree, std::int32_t keyOfTallest)
{
    constexpr std::ptrdiff_t mostLabels = 4;
    constexpr double leastShare = 0.07;
    std::vector<Group> groups;
    double whole = 0;
    for (const Bar &bar : bars) {
        const std::int32_t key = keyOf(bar.run, tree);
        const auto known = std::ranges::find(groups, key, &Group::key);
        Group &group = known == groups.end() ? groups.emplace_back(Group{0, key, &bar.run}) : *known;
        group.amount += static_cast<double>(bar.value.value_or(0));
        group.hasCopies |= group.first->module != bar.run.module;
        whole += static_cast<double>(bar.value.value_or(0));
    }
    std::erase_if(groups, [&](const Group &group) {
        return group.amount <= 0 || (group.amount < leastShare * whole && group.key != keyOfTallest);
    });
    std::ranges::stable_sort(groups, std::ranges::greater(), &Group::amount);
    // The eye goes to the tallest bar, so that is named straight after the costliest.
    if (const auto tallest = std::ranges::find(groups, keyOfTallest, &Group::key);
        tallest != groups.end() && tallest != groups.begin())
        std::rotate(groups.begin() + 1, tallest, tallest + 1);
    groups.resize(std::min(std::ssize(groups), mostLabels));
    return groups;
}

std::string textFor(const Group &group, const Chart &chart, const ChartSource &source)
{
    const Table &tree = group.hasCopies ? *source.foldedTree : *source.tree;
    const std::int32_t row = tree.treeRowOf(group.first->module);
    std::string text = labelNameOf(*tree.modules, row);
    if (group.hasCopies)
        text += std::format(" ×{}", tree.folding->copies[row]);
    // The share is the tree's, so that it is the same wherever it stands.
    if (const auto share = tree.rows[row].totalPct; group.key % 2 == 1)
        text += " (self)";
    else if (share >= 1 && chart.unit == Unit::Nanoseconds)
        text += std::format("{} {:.0f}%", isNumberName(text) ? ":" : "", share.value_or(0));
    return text;
}

// The bars that may carry its label, the best first. Of many copies those are usual ones, from the middle outwards.
std::vector<const Bar *> barsFor(const Group &group, const Chart &chart, const Table &tree)
{
    std::vector<const Bar *> bars;
    for (const Bar &bar : chart.bars) {
        if (keyOf(bar.run, tree) == group.key && bar.value > 0)
            bars.push_back(&bar);
    }
    std::vector<const Bar *> tallestFirst = bars;
    std::ranges::stable_sort(tallestFirst, std::ranges::greater(), &Bar::value);
    constexpr std::array places{0.5, 0.15, 0.85, 0.3, 0.7, 0.0, 0.99};
    if (bars.size() <= places.size())
        return tallestFirst;
    const Figure usual = tallestFirst[bars.size() / 8]->value;
    if (percentOf(tallestFirst.front()->value, usual) > 300) // then it is unlike the others
        return {tallestFirst.front()};
    std::erase_if(bars, [&](const Bar *bar) { return percentOf(bar->value, usual) < 60; });
    std::vector<const Bar *> chosen(places.size());
    std::ranges::transform(places, chosen.begin(), [&](double place) {
        return bars[static_cast<std::size_t>(place * static_cast<double>(bars.size()))];
    });
    return chosen;
}

} // namespace

std::string labelNameOf(const std::vector<Module> &modules, std::int32_t module)
{
    constexpr std::size_t longest = 24;
    const Module &own = modules[module];
    const std::string_view prefix = sharedPrefixOf(modules);
    if (module == 0)
        return "(model)";
    if (std::ranges::count(modules, own.name, &Module::name) == 1)
        return printable(shortened(shortNameOf(modules, module), longest));
    // A wrapper's path is all prefix, and its class says more.
    return printable(own.path.starts_with(prefix) ? shortenedPath(own.path.substr(prefix.size()), longest)
                                                  : shortened(own.type, longest));
}

bool placeLabel(Chart &chart, const std::string &text, double x, double y, const ChartRequest &request)
{
    const double line = request.lineHeight * (chart.high - chart.low) / request.plotHeight;
    const auto halfOf = [&](std::string_view words) { return (request.widthOf(words) / 2 + 2) * request.pixel(); };
    const double half = halfOf(text);
    std::optional<ChartLabel> best;
    for (const double aside : {0.0, 0.9 * half, -0.9 * half}) {
        const double centre = std::max(std::min(x + aside, request.range.to - half), request.range.from + half);
        double bottom = y;
        for (const Bar &bar : chart.bars) {
            if (bar.range.to > centre - half && bar.range.from < centre + half)
                bottom = std::max(bottom, static_cast<double>(bar.value.value_or(0)));
        }
        const auto overlaps = [&](const ChartLabel &other) {
            return std::abs(other.x - centre) < half + halfOf(other.text) && std::abs(other.y - bottom) < 0.99 * line;
        };
        for (auto other = chart.labels.end();
             (other = std::ranges::find_if(chart.labels, overlaps)) != chart.labels.end();)
            bottom = other->y + line;
        const bool crosses = std::ranges::any_of(chart.labels, [&](const ChartLabel &other) {
            return other.y < bottom ? std::abs(other.x - x) < halfOf(other.text) && other.y + line > y
                                    : std::abs(other.pointX - centre) < half && other.pointY < bottom + line;
        });
        if (!crosses && bottom + line <= chart.high && (!best || bottom < best->y - line / 2))
            best = {text, centre, bottom, x, y};
    }
    if (best)
        chart.labels.push_back(*best);
    return best.has_value();
}

void labelCostliest(Chart &chart, const ChartSource &source, const ChartRequest &request)
{
    if (chart.bars.empty())
        return;
    const std::int32_t keyOfTallest = keyOf(std::ranges::max(chart.bars, {}, &Bar::value).run, *source.tree);
    for (const Group &group : costliestGroups(chart.bars, *source.tree, keyOfTallest)) {
        const std::string text = textFor(group, chart, source);
        for (const Bar *bar : barsFor(group, chart, *source.tree)) {
            if (placeLabel(chart, text, bar->range.within(request.range).middle(),
                           static_cast<double>(bar->value.value_or(0)), request))
                break;
        }
    }
}

} // namespace lscope
