#include "analysis/tables/tablestatistics.h"

#include "analysis/tables/costliest.h"

#include <algorithm>
#include <mutex>

namespace lscope {
namespace {

TableStatistics gathered(const Table &table)
{
    TableStatistics statistics{.footer = footerOf(table, selectRows(table, {}))};
    std::vector<std::pair<const Column *, double *>> bars;
    for (const Column *column : columnsOf(table)) {
        if (!hasSomethingToSay(table, *column))
            statistics.silent.insert(column);
        if (double &highest = statistics.highest[column];
            (column->hasBar || column->unit == Unit::Number) && !statistics.silent.contains(column))
            bars.emplace_back(column, &highest);
    }
    for (const Row &row : table.rows) {
        for (const auto &[column, highest] : bars)
            *highest = std::max(*highest, numberIn(column->read(row)).value_or(0));
    }
    if (table.view == View::Tree && table.profile) {
        const FlameMetric cost = table.isDryRun() ? FlameMetric::Memory : FlameMetric::Time;
        statistics.costliestPath = costliestPath(table, cost);
        statistics.costliestParts = costliestParts(table, cost);
    }
    return statistics;
}

} // namespace

std::shared_ptr<const TableStatistics> tableStatisticsOf(const std::shared_ptr<const Table> &table)
{
    static std::mutex mutex;
    static std::map<std::weak_ptr<const Table>, std::shared_ptr<const TableStatistics>, std::owner_less<>> known;
    {
        const std::scoped_lock lock(mutex);
        std::erase_if(known, [](const auto &entry) { return entry.first.expired(); });
        if (const auto found = known.find(table); found != known.end())
            return found->second;
    }
    auto statistics = std::make_shared<const TableStatistics>(gathered(*table));
    const std::scoped_lock lock(mutex);
    return known.try_emplace(table, std::move(statistics)).first->second;
}

} // namespace lscope
