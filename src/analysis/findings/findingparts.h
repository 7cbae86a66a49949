#pragma once

#include "analysis/findings/findings.h"
#include "analysis/tables/summary.h"

#include <cmath>
#include <map>

// What the files that make findings share.
namespace lscope {

using Rows = std::vector<const Row *>;

inline Figure partOf(Figure whole, double share)
{
    return whole ? Figure(std::llround(static_cast<double>(*whole) * std::clamp(share, 0.0, 1.0))) : Figure();
}

// The rows that took time, by the key, highest first.
template<typename Key>
Rows ranked(const Table &table, Key key)
{
    std::vector<std::pair<double, const Row *>> keyed; // a comparison that reads rows would miss the cache
    for (const Row &row : table.rows) {
        if (totalNsOf(row) > 0)
            keyed.emplace_back(key(row), &row);
    }
    std::ranges::stable_sort(keyed, std::ranges::greater(), [](const auto &entry) { return entry.first; });
    Rows rows(keyed.size());
    std::ranges::transform(keyed, rows.begin(), [](const auto &entry) { return entry.second; });
    return rows;
}

// The tree's rows of these modules, by the sum of their amounts, highest first.
inline Rows rankedTreeRows(const Views &views, const std::map<std::int32_t, double> &amountOfModule)
{
    const Table &tree = *views.table(View::Tree);
    std::map<const Row *, double> sums;
    for (const auto &[module, amount] : amountOfModule)
        sums[&tree.rows[tree.treeRowOf(module)]] += amount;
    Rows rows(sums.size());
    std::ranges::transform(sums, rows.begin(), [](const auto &entry) { return entry.first; });
    std::ranges::stable_sort(rows, std::ranges::greater(), [&](const Row *row) { return sums.at(row); });
    return rows;
}

inline std::vector<Finding::Link> linksTo(const Rows &rows, std::size_t count)
{
    std::vector<Finding::Link> links;
    for (const Row *row : std::span(rows).first(std::min(count, rows.size())))
        links.push_back({labelOf(*row), row->subject});
    return links;
}

// A frozen model is one layer; its steps say more.
inline const Table &layersOf(const Views &views)
{
    return *views.table(views.profile().modules.size() > 1 ? View::Layers : View::Calls);
}

// The steps of a recording's first iteration if that was also the program's first, and enough others follow to tell
// what happens only once, such as an import or the start of a loader's workers. Otherwise none.
StepSpan warmupOf(const Views &views);

// To a line of the user's; to a function where that has none; or nothing.
std::vector<Finding::Link> linkToCode(const Profile &profile, LocationId location);

// What the user's own code costs.
std::vector<Finding> findingsOfLines(const Views &views);
std::optional<Finding> findingOfLoader(const Views &views);
// What sets the pace, from the device's peak rates.
std::vector<Finding> findingsOfLimits(const Views &views, const Summary &summary);
std::vector<Finding> findingsOfMemory(const Views &views, const Summary &summary);

} // namespace lscope
