#include "analysis/survey.h"

#include "analysis/query.h"

#include <algorithm>
#include <mutex>

namespace lscope {
namespace {

Survey surveyed(const Table &table)
{
    Survey survey{.footer = footerOf(table, selectRows(table, {}))};
    for (const Column *column : columnsOf(table)) {
        if (!hasSomethingToSay(table, *column))
            survey.silent.insert(column);
        double &highest = survey.highest[column];
        for (std::size_t row = 0; column->hasBar && row < table.rows.size(); ++row)
            highest = std::max(highest, numberIn(column->read(table.rows[row])).value_or(0));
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
