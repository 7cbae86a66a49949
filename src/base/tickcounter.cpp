#include "base/tickcounter.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <string>

namespace lscope {
namespace {

using namespace std::chrono_literals;

struct ClockPair
{
    std::chrono::steady_clock::time_point time;
    std::int64_t ticks = 0;
};

// Both clocks at once. Of several tries the quickest counts, as an interrupt can fall between two readings.
ClockPair readBoth(const TickCounter &counter)
{
    ClockPair best;
    std::int64_t shortest = std::numeric_limits<std::int64_t>::max();
    for (int attempt = 0; attempt < 16; ++attempt) {
        const std::int64_t before = counter.now();
        const auto time = std::chrono::steady_clock::now();
        if (const std::int64_t length = counter.now() - before; length < shortest) {
            shortest = length;
            best = {time, before + length / 2};
        }
    }
    return best;
}

} // namespace

TickCounter::Source TickCounter::bestSource()
{
    std::string name;
    std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> name;
    return name == "tsc" ? Source::Processor : Source::System;
}

TickCounter::TickCounter(Source source)
    : m_source(source)
{
    if (source == Source::System)
        return;
    // Each end is off by some ten nanoseconds at most, so the rate is good to 0.01%.
    const ClockPair first = readBoth(*this);
    ClockPair last = first;
    while (last.time - first.time < 1ms)
        last = readBoth(*this);
    if (last.ticks > first.ticks)
        m_nsPerTick = std::chrono::duration<double, std::nano>(last.time - first.time).count()
                      / static_cast<double>(last.ticks - first.ticks);
    else
        m_source = Source::System;
}

std::vector<std::int64_t> TickCounter::intervalsNs(std::span<const std::int64_t> ticks) const
{
    std::vector<std::int64_t> intervals;
    intervals.reserve(ticks.size());
    std::int64_t reachedNs = 0;
    for (std::size_t i = 1; i < ticks.size(); ++i) {
        const std::int64_t ns = std::llround(static_cast<double>(ticks[i] - ticks.front()) * m_nsPerTick);
        intervals.push_back(std::max<std::int64_t>(ns - reachedNs, 0));
        reachedNs += intervals.back();
    }
    return intervals;
}

} // namespace lscope
