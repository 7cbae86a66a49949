#pragma once

#include "base/hostclock.h"

#include <cstdint>
#include <span>
#include <vector>

namespace lscope {

// The cheapest clock that can be trusted. The processor's time-stamp counter takes a third of the time of
// the system's clock, and unlike that does not wait for the instructions before it to finish.
class TickCounter
{
public:
    enum class Source : std::uint8_t { System, Processor };

    // The processor only where Linux keeps its own time by it: it has then checked that the counter runs
    // at one rate, and alike on all cores.
    static Source bestSource();

    // Takes a millisecond, to measure the processor's rate.
    explicit TickCounter(Source source = bestSource());

    std::int64_t now() const
    {
#ifdef __x86_64__
        if (m_source == Source::Processor) [[likely]]
            return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#endif
        return hostNowNs();
    }

    std::int64_t ticksIn(std::int64_t ns) const
    {
        return static_cast<std::int64_t>(static_cast<double>(ns) / m_nsPerTick);
    }

    std::int64_t nsIn(std::int64_t ticks) const
    {
        return static_cast<std::int64_t>(static_cast<double>(ticks) * m_nsPerTick);
    }

    // The times between neighbouring readings. None is negative, and their roundings do not add up.
    std::vector<std::int64_t> intervalsNs(std::span<const std::int64_t> ticks) const;

private:
    Source m_source;
    double m_nsPerTick = 1;
};

} // namespace lscope
