#include "live/devicetimes.h"

#include <algorithm>
#include <limits>

namespace lscope {

void DeviceTimes::collect(Probe &probe, bool mayWait)
{
    for (std::int64_t ns = 0; m_readCount < m_markCount && (ns = probe.takeInterval(mayWait)) >= 0; ++m_readCount)
        m_times.push_back(m_reachedNs += ns);
    forgetDropped();
}

void DeviceTimes::drop(std::size_t count)
{
    m_toDrop += count;
    forgetDropped();
}

void DeviceTimes::forgetDropped()
{
    for (; m_toDrop > 0 && !m_times.empty(); --m_toDrop)
        m_times.pop_front();
}

// Only ends are marked, since only they can follow new work. At any other event the device has done the same work
// as at the mark before, at the latest when the host got there.
std::vector<std::int64_t> DeviceTimes::timesOf(const std::vector<Event> &events) const
{
    // The clocks are aligned where the device was least behind.
    std::int64_t offsetNs = std::numeric_limits<std::int64_t>::max();
    std::size_t marks = 0;
    for (const Event &event : events) {
        if (!event.has(Event::IsMarked))
            continue;
        if (marks == m_times.size())
            return {};
        offsetNs = std::min(offsetNs, m_times[marks++] - event.amount);
    }
    if (marks == 0)
        return {};
    std::vector<std::int64_t> times;
    times.reserve(events.size());
    std::int64_t reachedNs = std::numeric_limits<std::int64_t>::min();
    std::size_t next = 0;
    for (const Event &event : events) {
        if (event.has(Event::IsMarked)) {
            reachedNs = m_times[next++];
        } else if (event.isTimed()) {
            const std::int64_t idleNs = std::max(reachedNs, event.amount + offsetNs);
            reachedNs = next < marks ? std::min(idleNs, m_times[next]) : idleNs;
        }
        times.push_back(reachedNs);
    }
    return times;
}

} // namespace lscope
