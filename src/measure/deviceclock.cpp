#include "measure/deviceclock.h"

#include <algorithm>
#include <limits>

namespace lscope {
namespace {

constexpr std::int64_t longAgo = std::numeric_limits<std::int64_t>::min();

// For how long any stream has been busy.
class BusyTime
{
public:
    BusyTime(const Capture &capture, const KernelMatch &match)
        : m_work(capture.kernels)
    {
        for (const auto *others : {&match.earlier, &match.unmatched})
            m_work.insert(m_work.end(), others->begin(), others->end());
        std::ranges::sort(m_work, {}, &DeviceWork::startNs);
    }

    // The moments must not fall.
    std::int64_t until(std::int64_t ns)
    {
        for (; m_next < m_work.size() && m_work[m_next].startNs < ns; ++m_next) {
            const DeviceWork &work = m_work[m_next];
            if (work.endNs() > m_endNs)
                m_busyNs += work.endNs() - std::max(work.startNs, m_endNs);
            m_endNs = std::max(m_endNs, work.endNs());
        }
        return m_busyNs - (std::max(m_endNs, ns) - ns);
    }

private:
    std::vector<DeviceWork> m_work;
    std::size_t m_next = 0;
    std::int64_t m_endNs = longAgo;
    std::int64_t m_busyNs = 0;
};

// The first step is not to blame for what the device still had to do.
std::int64_t endOfEarlierWork(const Capture &capture, const KernelMatch &match)
{
    std::int64_t endNs = longAgo;
    for (const DeviceWork &work : match.earlier)
        endNs = std::max(endNs, work.endNs());
    for (const DeviceWork &work : capture.kernels)
        endNs = std::min(endNs, work.startNs);
    return endNs;
}

// A collective runs beside the other work, and costs time only where that waits for it. Such a wait moves from the
// launch that waited to the collective's: every event between the two comes that much later.
class Collectives
{
public:
    explicit Collectives(std::size_t eventCount)
        : m_eventCount(eventCount)
    {}

    void add(std::size_t launch, std::int64_t endNs)
    {
        m_launchByEnd[endNs] = launch;
        m_delayChanges.resize(m_eventCount + 1);
    }

    // The device could have gone on at `readyNs`, but did at `startNs`.
    void noteStart(std::size_t event, std::int64_t readyNs, std::int64_t startNs)
    {
        for (auto next = m_launchByEnd.begin(); next != m_launchByEnd.end() && next->first <= startNs;
             next = m_launchByEnd.erase(next)) {
            const std::int64_t waitNs = std::max(next->first, readyNs) - readyNs;
            m_delayChanges[next->second + 1] += waitNs;
            m_delayChanges[event + 1] -= waitNs;
            readyNs += waitNs;
        }
    }

    void delay(std::vector<std::int64_t> &times) const
    {
        std::int64_t delayNs = 0;
        for (std::size_t event = 0; event < times.size() && !m_delayChanges.empty(); ++event)
            times[event] += delayNs += m_delayChanges[event];
    }

private:
    std::size_t m_eventCount;
    std::map<std::int64_t, std::size_t> m_launchByEnd; // those that nothing has waited for yet
    std::vector<std::int64_t> m_delayChanges;          // by event
};

} // namespace

void setDeviceClock(Capture &capture, const KernelMatch &match)
{
    const std::vector<Event> &events = capture.events;
    std::vector<bool> isCollectiveName(capture.texts.size());
    for (std::size_t text = 0; text < capture.texts.size(); ++text)
        isCollectiveName[text] = isCollective(capture.texts[text]);
    BusyTime busy(capture, match);
    Collectives collectives(events.size());
    const auto first = std::ranges::find_if(events, &Event::isTimed);
    std::int64_t reachedNs = std::max(endOfEarlierWork(capture, match), first == events.end() ? 0 : first->amount);
    capture.deviceNs.resize(events.size());
    capture.idleNs.resize(events.size());
    for (std::size_t index = 0; index < events.size(); ++index) {
        const Event &event = events[index];
        reachedNs = event.isTimed() ? std::max(reachedNs, event.amount) : reachedNs;
        capture.deviceNs[index] = reachedNs;
        capture.idleNs[index] = reachedNs - busy.until(reachedNs);
        if (event.kind != Event::Kind::Launch)
            continue;
        if (const DeviceWork &work = capture.kernels[event.subject]; isCollectiveName[work.name]) {
            collectives.add(index, work.endNs());
        } else {
            collectives.noteStart(index, reachedNs, work.startNs);
            reachedNs = std::max(reachedNs, work.endNs());
        }
    }
    if (!events.empty())
        collectives.noteStart(events.size() - 1, reachedNs, std::numeric_limits<std::int64_t>::max());
    collectives.delay(capture.deviceNs);
}

} // namespace lscope
