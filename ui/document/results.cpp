#include "document/results.h"

#include "analysis/tablestatistics.h"

#include <future>

namespace lscope {

Results::Results(std::shared_ptr<const Profile> profile, std::shared_ptr<const Views> baseline)
    : views(std::make_shared<const Views>(std::move(profile)))
{
    // Side by side: each table of a long profile takes a tenth of a second.
    std::vector<std::future<void>> tables;
    tables.reserve(mainViewCount);
    for (std::size_t view = 0; view < mainViewCount; ++view)
        tables.push_back(std::async([this, view] { tableStatisticsOf(views->table(static_cast<View>(view))); }));
    for (std::future<void> &table : tables)
        table.get();
    findings = findingsOf(*views);
    setBaseline(std::move(baseline));
    compare();
}

void Results::setBaseline(std::shared_ptr<const Views> other)
{
    if (baseline != other)
        comparison.reset();
    baseline = std::move(other);
}

bool Results::lacksComparison() const
{
    return !comparison && views && baseline && &views->profile() != &baseline->profile();
}

void Results::compare()
{
    if (!lacksComparison())
        return;
    comparison = std::make_shared<const Comparison>(lscope::compare(*baseline, *views));
    tableStatisticsOf(comparison->table);
}

} // namespace lscope
