#include "measure/ledger.h"

#include <algorithm>

namespace lscope {

using Kind = Event::Kind;

Ledger::Ledger(const std::vector<Event> &events)
    : m_events(events)
    , m_lifeOfEvent(events.size(), -1)
    , m_changes(events.size() + 1)
{
    LiveBlocks<std::int32_t> live;
    for (std::int32_t index = 0; index < std::ssize(events); ++index) {
        const Event &event = events[index];
        std::optional<LiveBlocks<std::int32_t>::Entry> freed;
        if (event.kind == Kind::Free) {
            // The free of a block that nobody has told of is passed over.
            freed = live.remove(event.key);
            m_lifeOfEvent[index] = freed ? freed->note : -1;
        } else if (!event.isTimed()) {
            const auto *known = event.kind == Kind::Allocation ? nullptr : live.find(event.key);
            m_lifeOfEvent[index] = known ? known->note : -1;
            if (!known && event.amount > 0 && event.key != 0) {
                m_lifeOfEvent[index] = static_cast<std::int32_t>(m_lives.size());
                m_lives.push_back({.first = index, .wasThereBefore = event.kind != Kind::Allocation});
                m_initialBytes += m_lives.back().wasThereBefore ? event.amount : 0;
                freed = live.add({event.key, event.amount, m_lifeOfEvent[index]});
            }
        }
        if (freed)
            m_lives[freed->note].freed = index;
        m_changes[index + 1] = live.bytes() - m_initialBytes;
    }
}

Memory Ledger::during(std::int32_t from, std::int32_t begin, std::int32_t end) const
{
    Memory memory{.layerBytes = 0,
                  .scratchBytes = 0,
                  .liveBytes = m_initialBytes + m_changes[end],
                  .peakBytes = m_initialBytes + m_changes[peakPosition(from, begin, end)]};
    std::int64_t scratch = 0;
    for (std::int32_t index = begin; index < end; ++index) {
        if (m_lifeOfEvent[index] < 0)
            continue;
        const Life &life = m_lives[m_lifeOfEvent[index]];
        const Event &made = m_events[life.first];
        if (life.wasThereBefore || life.first < begin || made.has(Event::IsForeign))
            continue;
        if (index == life.first)
            (life.freed != never && life.freed < end ? scratch : memory.layerBytes) += made.amount;
        else if (index == life.freed)
            scratch -= made.amount;
        memory.scratchBytes = std::max(memory.scratchBytes, scratch);
    }
    return memory;
}

std::int32_t Ledger::peakPosition(std::int32_t from, std::int32_t begin, std::int32_t end) const
{
    std::int32_t peak = begin;
    for (std::int32_t index = from; index < end; ++index) {
        if (m_events[index].kind == Kind::Allocation && m_changes[index + 1] > m_changes[peak])
            peak = index + 1;
    }
    return peak;
}

} // namespace lscope
