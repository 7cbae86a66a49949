#pragma once

#include "traces/rawtrace.h"

#include <variant>

namespace lscope {

// Turns one device's allocations into a capture's events. A trace begins in the middle of a program and misses some
// threads, so one block stands for whatever the allocator's own total holds beyond the known ones.
class TraceMemory
{
public:
    // Adds the blocks that were there before.
    TraceMemory(std::deque<RawTrace::Allocation> allocations, std::int32_t device, Capture &capture);

    // Adds those that came before that time.
    void addUntil(std::int64_t ns)
    {
        for (; !m_waiting.empty() && m_waiting.front().timeNs < ns; m_waiting.pop_front())
            add(m_waiting.front());
    }

private:
    void holdEarlierBlocks();
    void hold(std::int64_t address, std::int64_t bytes);
    void add(const RawTrace::Allocation &allocation);

    std::deque<RawTrace::Allocation> m_waiting;
    Capture &m_capture;
    LiveBlocks<std::monostate> m_known;
    std::int64_t m_unseenBytes = 0;
};

} // namespace lscope
