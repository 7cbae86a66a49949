#include "analysis/charts/axis.h"

#include <cmath>
#include <ranges>

namespace lscope {
namespace {

// The first number, up to one past the last, for which the condition no longer holds.
std::int32_t firstNumberNot(const Axis &axis, const auto &holds)
{
    const auto numbers = std::views::iota(0, axis.lastNumber() + 1);
    return static_cast<std::int32_t>(std::ranges::partition_point(numbers, holds) - numbers.begin());
}

} // namespace

double Axis::leastLength() const
{
    // Most steps are far shorter than their mean.
    return m_width == Width::Order ? 4 : std::max(whole().length() / (lastNumber() + 1) / 50, 4.0);
}

std::int32_t Axis::numberAt(double position) const
{
    return std::max(firstNumberNot(*this, [&](std::int32_t number) { return startOf(number) <= position; }) - 1, 0);
}

// A step that takes no time counts at the very end of the axis too.
StepSpan Axis::stepsReaching(AxisRange range) const
{
    const std::int32_t first = firstNumberNot(
        *this, [&](std::int32_t number) { return startOf(number) < range.from && startOf(number + 1) <= range.from; });
    const std::int32_t end = firstNumberNot(
        *this, [&](std::int32_t number) { return startOf(number) < range.to || range.to >= whole().to; });
    return {first - 1, end - 1};
}

StepSpan Axis::stepsCentredIn(AxisRange range) const
{
    const std::int32_t first =
        firstNumberNot(*this, [&](std::int32_t number) { return middleOf(number) < range.from; });
    const std::int32_t end = firstNumberNot(
        *this, [&](std::int32_t number) { return middleOf(number) < range.to || range.to >= whole().to; });
    return {std::max(first - 1, 0), std::max(end - 1, 0)};
}

double roundInterval(double span, double mostIntervals)
{
    const double least = span > 0 ? span / std::max(mostIntervals, 1.0) : 1;
    const double power = std::pow(10.0, std::floor(std::log10(least)));
    for (const double factor : {1.0, 2.0, 5.0}) {
        if (factor * power >= least)
            return factor * power;
    }
    return 10 * power;
}

} // namespace lscope
