#include "analysis/sweep.h"

#include "analysis/summary.h"
#include "profile/strings.h"

#include <algorithm>
#include <format>

namespace lscope {

SweepPoint SweepPoint::of(std::int64_t value, std::shared_ptr<const Profile> profile)
{
    const Summary summary = summaryOf(Views(profile));
    SweepPoint point{value, std::move(profile), summary.plainPass.median, summary.peakBytes, summary.macs};
    if (point.timeNs > 0)
        point.itemsPerSecond = 1e9 * static_cast<double>(value) / static_cast<double>(point.timeNs.value_or(1));
    return point;
}

bool fits(const SweepPoint &point, const SweepRequest &request)
{
    return point.failure.empty() && (!request.memoryBudget || point.peakBytes <= request.memoryBudget)
           && (!request.timeBudget || point.timeNs <= request.timeBudget);
}

std::string_view outcomeOf(const SweepPoint &point)
{
    return point.isOutOfMemory ? "out of memory" : point.failure.empty() ? "" : "failed";
}

std::string whyNot(const SweepPoint &point, const SweepRequest &request)
{
    const std::string name = std::format("{}={}", request.dimension, point.value);
    if (!point.failure.empty())
        return std::format("At {}: {}", name, point.failure);
    if (request.memoryBudget && point.peakBytes > request.memoryBudget)
        return std::format("{} needs {}.", name, formattedBytes(point.peakBytes.value_or(0)));
    return std::format("{} takes {}.", name, formattedTime(point.timeNs.value_or(0)));
}

std::string conclusionOf(const Sweep &sweep)
{
    const SweepRequest &request = sweep.request;
    if (sweep.points.empty())
        return {};
    if (!request.values.empty()) {
        const SweepPoint &best = *std::ranges::max_element(sweep.points, {}, &SweepPoint::itemsPerSecond);
        const auto failed =
            std::ranges::find_if(sweep.points, [](const SweepPoint &point) { return !point.failure.empty(); });
        if (!best.itemsPerSecond)
            return whyNot(best, request);
        return std::format("The throughput is highest at {}={}: {}.{}", request.dimension, best.value,
                           displayText(toCell(best.itemsPerSecond), Unit::PerSecond),
                           failed == sweep.points.end() ? "" : ' ' + whyNot(*failed, request));
    }
    std::vector<std::string> budgets;
    if (request.memoryBudget)
        budgets.push_back(formattedBytes(*request.memoryBudget));
    if (request.timeBudget)
        budgets.push_back(formattedTime(*request.timeBudget));
    const std::int64_t last = sweep.points.back().value;
    if (!sweep.beyond)
        return std::format("{}={} fits within {}; a larger value may too.", request.dimension, last,
                           joined(budgets, " and "));
    return std::format("The largest {} within {} is {}. {}", request.dimension, joined(budgets, " and "), last,
                       whyNot(*sweep.beyond, request));
}

} // namespace lscope
