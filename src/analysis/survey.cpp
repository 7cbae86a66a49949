#include "analysis/survey.h"

#include "analysis/query.h"

#include <algorithm>
#include <mutex>

namespace lscope {
namespace {

Survey surveyed(const Table &table)
{
    Survey survey{.footer = footerOf(table, selectRows(table, {}))};
    std::vector<std::pair<const Column *, double *>> bars;
    for (const Column *column : columnsOf(table)) {
        if (!hasSomethingToSay(table, *column))
            survey.silent.insert(column);
        if (double &highest = survey.highest[column]; column->hasBar && !survey.silent.contains(column))
            bars.emplace_back(column, &highest);
    }
    for (const Row &row : table.rows) {
        for (const auto &[column, highest] : bars)
            *highest = std::max(*highest, numberIn(column->read(row)).value_or(0));
    }
    return survey;
}

} // namespace

std::shared_ptr<const Survey> surveyOf(const std::shared_ptr<const Table> &table)
{
    static std::mutex mutex;
    static std::map<std::weak_ptr<const Table>, std::shared_ptr<const Survey>, std::owner_less<>> known;
    {
        const std::scoped_lock lock(mutex);
        std::erase_if(known, [](const auto &entry) { return entry.first.expired(); });
        if (const auto found = known.find(table); found != known.end())
            return found->second;
    }
    auto survey = std::make_shared<const Survey>(surveyed(*table));
    const std::scoped_lock lock(mutex);
    return known.try_emplace(table, std::move(survey)).first->second;
}

} // namespace lscope
