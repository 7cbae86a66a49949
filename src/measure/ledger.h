#pragma once

#include "measure/capture.h"

namespace lscope {

// Turns a capture's allocations and frees into memory figures. Positions count the events before them.
class Ledger
{
public:
    static constexpr std::int32_t never = -1;

    // One block, from the first event that tells of it.
    struct Life
    {
        std::int32_t first = 0;
        std::int32_t freed = never;
        bool wasThereBefore = false;
    };

    explicit Ledger(const std::vector<Event> &events);

    std::int64_t initialBytes() const { return m_initialBytes; }
    const std::vector<Life> &lives() const { return m_lives; }
    // The index of the life that an event is about, or -1.
    std::int32_t lifeAt(std::int32_t event) const { return m_lifeOfEvent[event]; }

    // The figures of a call from `begin` to `end`. Its peak also covers the bookkeeping before it, which
    // started at `from`, so that the highest point of a pass lies in some step.
    Memory during(std::int32_t from, std::int32_t begin, std::int32_t end) const;
    std::int32_t peakPosition(std::int32_t from, std::int32_t begin, std::int32_t end) const;

private:
    const std::vector<Event> &m_events;
    std::vector<Life> m_lives;
    std::vector<std::int32_t> m_lifeOfEvent;
    std::vector<std::int64_t> m_changes; // of live bytes since the start, by position
    std::int64_t m_initialBytes = 0;
};

} // namespace lscope
