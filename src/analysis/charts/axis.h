#pragma once

#include "analysis/figures/statistics.h"
#include "profile/profile.h"

namespace lscope {

// What a step's width stands for in the charts.
enum class Width : std::uint8_t { Time, Order };

// In nanoseconds since the first step, or in step numbers.
struct AxisRange
{
    double from = 0;
    double to = 0;

    double length() const { return to - from; }
    double middle() const { return (from + to) / 2; }
    AxisRange within(AxisRange other) const { return {std::max(from, other.from), std::min(to, other.to)}; }
    bool operator==(const AxisRange &) const = default;
};

// Where the steps lie on the charts' x axis. Number 0 is the state before the first step, and takes no time. In the
// order of calls, number n covers n − 0.5 to n + 0.5.
class Axis
{
public:
    Axis() = default;
    // `startsNs` is by step number, with the end as its last. It must outlive the axis.
    Axis(Width width, std::span<const std::int64_t> startsNs)
        : m_width(width)
        , m_startsNs(startsNs)
    {}

    Width width() const { return m_width; }
    std::int32_t lastNumber() const { return static_cast<std::int32_t>(m_startsNs.size()) - 2; }

    double startOf(std::int32_t number) const
    {
        return m_width == Width::Order ? number - 0.5 : static_cast<double>(m_startsNs[number]);
    }
    AxisRange rangeOf(StepSpan steps) const { return {startOf(steps.first + 1), startOf(steps.end + 1)}; }
    double middleOf(std::int32_t number) const { return rangeOf({number - 1, number}).middle(); }
    AxisRange whole() const { return rangeOf({-1, lastNumber()}); }
    double leastLength() const; // of a zoom

    std::int32_t numberAt(double position) const;  // the nearest, if it lies outside
    StepSpan stepsReaching(AxisRange range) const; // step -1 is number 0
    StepSpan stepsCentredIn(AxisRange range) const;

private:
    Width m_width = Width::Order;
    std::span<const std::int64_t> m_startsNs;
};

// 1, 2 or 5 times a power of ten, so that the span holds at most so many intervals.
double roundInterval(double span, double mostIntervals);

} // namespace lscope
