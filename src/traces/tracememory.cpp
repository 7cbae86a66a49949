#include "traces/tracememory.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace lscope {
namespace {

using Allocation = RawTrace::Allocation;
using Kind = Event::Kind;

constexpr std::int64_t unseenAddress = 1; // no allocator gives that out

} // namespace

TraceMemory::TraceMemory(std::deque<Allocation> allocations, std::int32_t device, Capture &capture)
    : m_waiting(std::move(allocations))
    , m_capture(capture)
{
    std::erase_if(m_waiting, [&](const Allocation &one) {
        return one.device != device || one.bytes == 0 || one.address == 0 || one.address == unseenAddress;
    });
    const auto orderOf = [](const Allocation &one) {
        return std::tuple(one.timeNs, one.order, one.address, one.bytes);
    };
    if (!std::ranges::is_sorted(m_waiting, {}, orderOf))
        std::ranges::sort(m_waiting, {}, orderOf);
    capture.hasMemory = !m_waiting.empty();
    // The host's total counts only what some profiler saw, maybe long ago.
    if (device == RawTrace::host) {
        for (Allocation &allocation : m_waiting)
            allocation.totalBytes = notMeasured;
    } else if (capture.hasMemory) {
        holdEarlierBlocks();
    }
}

void TraceMemory::holdEarlierBlocks()
{
    m_unseenBytes = std::max<std::int64_t>(m_waiting.front().totalBytes - m_waiting.front().bytes, 0);
    std::unordered_set<std::int64_t> seen;
    for (const Allocation &first : m_waiting) {
        if (seen.insert(first.address).second && first.bytes < 0 && -first.bytes <= m_unseenBytes) {
            hold(first.address, -first.bytes);
            m_known.add({first.address, -first.bytes});
            m_unseenBytes += first.bytes;
        }
    }
    hold(unseenAddress, m_unseenBytes);
}

void TraceMemory::hold(std::int64_t address, std::int64_t bytes)
{
    m_capture.events.push_back({.kind = Kind::Held,
                                .detail = static_cast<std::uint8_t>(BlockKind::Other),
                                .subject = otherModule,
                                .amount = bytes,
                                .key = address});
}

void TraceMemory::add(const Allocation &allocation)
{
    std::vector<Event> &events = m_capture.events;
    if (m_known.remove(allocation.address))
        events.push_back({.kind = Kind::Free, .key = allocation.address});
    if (allocation.bytes > 0)
        m_known.add({allocation.address, allocation.bytes});
    const std::int64_t unseenBytes = std::max<std::int64_t>(allocation.totalBytes - m_known.bytes(), 0);
    if (allocation.totalBytes >= 0 && unseenBytes != std::exchange(m_unseenBytes, unseenBytes)) {
        events.push_back({.kind = Kind::Free, .key = unseenAddress});
        events.push_back(
            {.kind = Kind::Allocation, .flags = Event::IsForeign, .amount = unseenBytes, .key = unseenAddress});
    }
    if (allocation.bytes > 0)
        events.push_back({.kind = Kind::Allocation, .amount = allocation.bytes, .key = allocation.address});
}

} // namespace lscope
