#include "measure/deviceclock.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <ranges>
#include <utility>

namespace lscope {
namespace {

constexpr std::int64_t longAgo = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t roundingNs = 1000; // by which work that follows other work can seem to overlap it

// For how long any stream has been busy.
class BusyTime
{
public:
    BusyTime(const Capture &capture, const KernelMatch &match)
        : m_work(capture.kernels)
    {
        for (const auto *others : {&match.earlier, &match.unmatched})
            m_work.insert(m_work.end(), others->begin(), others->end());
        std::erase_if(m_work, std::mem_fn(&DeviceWork::isLost));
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

// Work from before Kineto's start has no record. It shows in a first kernel that starts long after the host went on.
bool hasUnseenBacklog(const Capture &capture)
{
    constexpr std::int64_t longestLatencyNs = 1'000'000;
    const auto launch = std::ranges::find(capture.events, Event::Kind::Launch, &Event::kind);
    const auto next = std::find_if(launch, capture.events.end(), [](const Event &event) {
        return event.isTimed() && event.kind != Event::Kind::Launch;
    });
    return capture.run.origin == Origin::Python && next != capture.events.end()
           && !capture.kernels[launch->subject].isLost()
           && capture.kernels[launch->subject].startNs > next->amount + longestLatencyNs;
}

// The first step is not to blame for what the device still had to do.
std::int64_t endOfEarlierWork(const Capture &capture, const KernelMatch &match)
{
    std::int64_t endNs = hasUnseenBacklog(capture) ? never : longAgo;
    for (const DeviceWork &work : match.earlier)
        endNs = std::max(endNs, work.endNs());
    for (const DeviceWork &work : capture.kernels)
        endNs = work.isLost() ? endNs : std::min(endNs, work.startNs);
    return endNs;
}

enum class Lane : std::uint8_t { Main, Side, Collective, Lost };

// By kernel. The main stream is the busiest. Work in another is on the side if the main stream goes on before it ends.
std::vector<Lane> lanesOf(const Capture &capture)
{
    std::vector<bool> isCollectiveName(capture.texts.size());
    for (std::size_t text = 0; text < capture.texts.size(); ++text)
        isCollectiveName[text] = isCollective(capture.texts[text]);
    std::vector<Lane> lanes;
    std::map<std::int32_t, std::int64_t> busyNs;
    for (const DeviceWork &work : capture.kernels) {
        lanes.push_back(work.isLost() ? Lane::Lost : isCollectiveName[work.name] ? Lane::Collective : Lane::Main);
        if (lanes.back() == Lane::Main)
            busyNs[work.stream] += work.durationNs;
    }
    if (busyNs.size() < 2)
        return lanes;
    const std::int32_t mainStream =
        std::ranges::max_element(busyNs, {}, [](const auto &entry) { return entry.second; })->first;
    std::int64_t nextMainStartNs = never;
    for (const Event &event : capture.events | std::views::reverse) {
        if (event.kind != Event::Kind::Launch || lanes[event.subject] != Lane::Main)
            continue;
        if (const DeviceWork &work = capture.kernels[event.subject]; work.stream == mainStream)
            nextMainStartNs = work.startNs;
        else if (nextMainStartNs < work.endNs() - roundingNs)
            lanes[event.subject] = Lane::Side;
    }
    return lanes;
}

// Collectives and work on the side cost time only where something waits for them. Such a wait moves from the event
// that waited to their launch: every event between the two comes that much later.
class Waits
{
public:
    explicit Waits(std::size_t eventCount)
        : m_eventCount(eventCount)
    {}

    void add(std::size_t launch, std::int64_t endNs, Lane lane)
    {
        m_pending.emplace(endNs, Pending{launch, lane});
        m_delayChanges.resize(m_eventCount + 1);
    }

    // The device could have gone on at `readyNs`, but did at `startNs`.
    void noteStart(std::size_t launch, std::int64_t readyNs, std::int64_t startNs)
    {
        settle(launch + 1, readyNs, startNs, true);
    }

    // The same of the host. What it does while a collective runs is seldom a wait for that.
    void noteHost(std::size_t event, std::int64_t readyNs, std::int64_t ns) { settle(event, readyNs, ns, false); }

    void delay(std::vector<std::int64_t> &times) const
    {
        std::int64_t delayNs = 0;
        for (std::size_t event = 0; event < times.size() && !m_delayChanges.empty(); ++event)
            times[event] += delayNs += m_delayChanges[event];
    }

private:
    struct Pending
    {
        std::size_t launch = 0;
        Lane lane = Lane::Side;
    };

    void settle(std::size_t firstOnTime, std::int64_t readyNs, std::int64_t untilNs, bool waitsForCollectives)
    {
        for (auto next = m_pending.begin(); next != m_pending.end() && next->first - roundingNs <= untilNs;
             next = m_pending.erase(next)) {
            if (next->second.lane == Lane::Collective && !waitsForCollectives)
                continue;
            const std::int64_t waitNs = std::max(std::min(next->first, untilNs), readyNs) - readyNs;
            m_delayChanges[next->second.launch + 1] += waitNs;
            m_delayChanges[firstOnTime] -= waitNs;
            readyNs += waitNs;
        }
    }

    std::size_t m_eventCount;
    std::multimap<std::int64_t, Pending> m_pending; // by their ends
    std::vector<std::int64_t> m_delayChanges;       // by event
};

} // namespace

void setDeviceClock(Capture &capture, const KernelMatch &match)
{
    const std::vector<Event> &events = capture.events;
    const std::vector<Lane> lanes = lanesOf(capture);
    BusyTime busy(capture, match);
    Waits waits(events.size());
    const auto first = std::ranges::find_if(events, &Event::isTimed);
    std::int64_t reachedNs = std::max(endOfEarlierWork(capture, match), first == events.end() ? 0 : first->amount);
    capture.deviceNs.resize(events.size());
    capture.idleNs.resize(events.size());
    for (std::size_t index = 0; index < events.size(); ++index) {
        const Event &event = events[index];
        if (event.isTimed() && event.amount > reachedNs)
            waits.noteHost(index, std::exchange(reachedNs, event.amount), event.amount);
        capture.deviceNs[index] = reachedNs;
        capture.idleNs[index] = reachedNs - busy.until(reachedNs);
        if (event.kind != Event::Kind::Launch || lanes[event.subject] == Lane::Lost)
            continue;
        if (const DeviceWork &work = capture.kernels[event.subject]; lanes[event.subject] == Lane::Main) {
            waits.noteStart(index, reachedNs, work.startNs);
            reachedNs = std::max(reachedNs, work.endNs());
        } else {
            waits.add(index, work.endNs(), lanes[event.subject]);
        }
    }
    if (!events.empty())
        waits.noteStart(events.size() - 1, reachedNs, never);
    waits.delay(capture.deviceNs);
}

void stopDeviceClockAt(Capture &capture, std::size_t last)
{
    for (std::vector<std::int64_t> *clock : {&capture.deviceNs, &capture.idleNs}) {
        if (clock->empty())
            continue;
        clock->resize(last + 1);
        clock->resize(capture.events.size(), clock->back());
    }
    for (Event &event : std::span(capture.events).subspan(last)) {
        if (event.isTimed())
            event.flags |= Event::IsUntimed;
        if (event.kind == Event::Kind::IterationEnd && &event != &capture.events[last])
            event.kind = Event::Kind::Tick;
    }
    capture.run.warnings.emplace_back("The GPU had not finished its work when the recording ended, so the last calls "
                                      "have no times, and are not counted in any iteration.");
}

} // namespace lscope
