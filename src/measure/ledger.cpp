#include "measure/ledger.h"

#include <algorithm>
#include <unordered_map>

namespace lscope {

Ledger::Ledger(const std::vector<AllocatorEvent> &events, std::int64_t initialBytes)
    : m_entries(events.size(), {0, events.size()})
    , m_liveBytes{initialBytes}
{
    std::unordered_map<const void *, std::size_t> allocationAt;
    for (std::size_t index = 0; index < events.size(); ++index) {
        const AllocatorEvent &event = events[index];
        if (event.bytes > 0) {
            m_entries[index].change = event.bytes;
            allocationAt[event.address] = index;
        } else if (const auto allocation = allocationAt.extract(event.address)) {
            // A block from before the pass is not the model's, so its free is passed over.
            m_entries[index] = {-m_entries[allocation.mapped()].change, allocation.mapped()};
            m_entries[allocation.mapped()].partner = index;
        }
        m_liveBytes.push_back(m_liveBytes.back() + m_entries[index].change);
    }
}

Memory Ledger::during(std::size_t from, std::size_t begin, std::size_t end) const
{
    Memory memory{.layerBytes = 0,
                  .scratchBytes = 0,
                  .liveBytes = m_liveBytes[end],
                  .peakBytes = m_liveBytes[peakPosition(from, begin, end)]};
    std::int64_t scratch = 0;
    for (std::size_t index = begin; index < end; ++index) {
        const Entry &entry = m_entries[index];
        if (entry.partner >= begin && entry.partner < end)
            scratch += entry.change;
        else if (entry.change > 0)
            memory.layerBytes += entry.change;
        memory.scratchBytes = std::max(memory.scratchBytes, scratch);
    }
    return memory;
}

std::size_t Ledger::peakPosition(std::size_t from, std::size_t begin, std::size_t end) const
{
    std::size_t peak = begin;
    for (std::size_t index = from; index < end; ++index) {
        if (m_entries[index].change > 0 && m_liveBytes[index + 1] > m_liveBytes[peak])
            peak = index + 1;
    }
    return peak;
}

} // namespace lscope
