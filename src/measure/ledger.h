#pragma once

#include "profile/profile.h"

#include <cstdint>
#include <vector>

namespace lscope {

struct AllocatorEvent
{
    const void *address = nullptr;
    std::int64_t bytes = 0; // 0: the block was freed
};

// Turns one pass's allocations and frees into memory figures. Positions count the events before them.
class Ledger
{
public:
    Ledger(const std::vector<AllocatorEvent> &events, std::int64_t initialBytes);

    // The figures of a call from `begin` to `end`. Its peak also covers the bookkeeping before it, which
    // started at `from`, so that the highest point of a pass lies in some step.
    Memory during(std::size_t from, std::size_t begin, std::size_t end) const;
    std::size_t peakPosition(std::size_t from, std::size_t begin, std::size_t end) const;

private:
    struct Entry
    {
        std::int64_t change = 0;
        std::size_t partner = 0; // the free of an allocation, or the reverse; past the end if none
    };

    std::vector<Entry> m_entries;
    std::vector<std::int64_t> m_liveBytes; // by position
};

} // namespace lscope
