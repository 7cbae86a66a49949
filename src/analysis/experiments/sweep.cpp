#include "analysis/experiments/sweep.h"

#include "analysis/tables/summary.h"
#include "base/strings.h"

#include <algorithm>
#include <format>

namespace lscope {

namespace {

// As the excess, where rounding would make it read like the budget.
std::string excessText(Unit unit, std::int64_t amount, std::int64_t budget)
{
    const std::string text = formatted(unit, static_cast<double>(amount));
    return text != formatted(unit, static_cast<double>(budget))
               ? text
               : formatted(unit, static_cast<double>(amount - budget)) + " more than that";
}

std::string valuesConclusionOf(const Sweep &sweep)
{
    const SweepRequest &request = sweep.request;
    std::vector<const SweepPoint *> timed;
    for (const SweepPoint &point : sweep.points) {
        if (point.timeNs)
            timed.push_back(&point);
    }
    const auto failed =
        std::ranges::find_if(sweep.points, [](const SweepPoint &point) { return !point.failure.empty(); });
    std::string failure = failed == sweep.points.end() ? "" : whyNot(*failed, request);
    if (timed.empty())
        return failure;
    const SweepPoint &best = *std::ranges::max(timed, {}, &SweepPoint::itemsPerSecond);
    const auto [least, most] = std::ranges::minmax(timed, {}, &SweepPoint::value);
    const auto timeAt = [&](const SweepPoint *point) {
        return std::format("{} at {}={}", formattedTime(point->timeNs.value_or(0)), request.dimension, point->value);
    };
    const std::string result =
        best.itemsPerSecond
            ? std::format("The throughput is highest at {}={}: {}.", request.dimension, best.value,
                          displayText(toCell(best.itemsPerSecond), Unit::PerSecond))
            : std::format("A pass takes {}{}. {} is not the number of samples in a pass, so no throughput is given.",
                          timeAt(least), least == most ? "" : " and " + timeAt(most), request.dimension);
    return failure.empty() ? result : result + ' ' + failure;
}

std::string dryConclusionOf(const Sweep &sweep, const DryRun &dry)
{
    const SweepRequest &request = sweep.request;
    const SweepPoint *largest = nullptr;
    const SweepPoint *failed = sweep.beyond ? &*sweep.beyond : nullptr;
    for (const SweepPoint &point : sweep.points) {
        if (!point.failure.empty() && (failed == nullptr || point.value < failed->value))
            failed = &point;
        if (point.failure.empty() && (largest == nullptr || point.value > largest->value))
            largest = &point;
    }
    const std::string room =
        std::format("the {} ({})", dry.gpu, formattedBytes(request.memoryBudget.value_or(dry.capacityBytes)));
    std::string text = !largest       ? std::format("In a dry run, no value fits {}.", room)
                       : sweep.beyond ? std::format("In a dry run, the largest {} that fits {} is {}.",
                                                    request.dimension, room, largest->value)
                                      : std::format("In a dry run, {}={} fits {}; a larger value may too.",
                                                    request.dimension, largest->value, room);
    if (largest != nullptr && largest->profile && !largest->profile->run.dryRun.value_or(dry).isExact)
        text += " This is not exact: see the warnings.";
    return failed ? text + ' ' + whyNot(*failed, request) : text;
}

} // namespace

SweepPoint SweepPoint::of(std::int64_t value, std::shared_ptr<const Profile> profile)
{
    const Summary summary = summaryOf(Views(profile));
    SweepPoint point{value, std::move(profile), summary.timeNs, summary.peakBytes, summary.macs};
    point.reservedBytes = figure(point.profile->run.reservedBytes);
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
        return std::format("{} needs {}.", name,
                           excessText(Unit::Bytes, point.peakBytes.value_or(0), *request.memoryBudget));
    return std::format("{} takes {}.", name,
                       excessText(Unit::Nanoseconds, point.timeNs.value_or(0), request.timeBudget.value_or(0)));
}

std::string conclusionOf(const Sweep &sweep)
{
    const SweepRequest &request = sweep.request;
    if (sweep.points.empty())
        return {};
    if (request.dryRun)
        return dryConclusionOf(sweep, *request.dryRun);
    if (!request.values.empty())
        return valuesConclusionOf(sweep);
    std::vector<std::string> budgets;
    if (request.memoryBudget)
        budgets.push_back(formattedBytes(*request.memoryBudget));
    if (request.timeBudget)
        budgets.push_back(formattedTime(*request.timeBudget));
    const std::int64_t last = sweep.points.back().value;
    const char *caveat = sweep.lacksOptimizer ? " This is without an optimiser, whose step will need more memory." : "";
    if (!sweep.beyond)
        return std::format("{}={} fits within {}; a larger value may too.{}", request.dimension, last,
                           joined(budgets, " and "), caveat);
    return std::format("The largest {} within {} is {}. {}{}", request.dimension, joined(budgets, " and "), last,
                       whyNot(*sweep.beyond, request), caveat);
}

} // namespace lscope
