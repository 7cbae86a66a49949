#include "live/foreignblocks.h"

#include "base/units.h"

#include <algorithm>
#include <format>
#include <ranges>

namespace lscope {
namespace {

using Kind = Event::Kind;

// Blocks that are known only by their sizes get addresses from here on.
constexpr std::int64_t firstForeignAddress = std::int64_t{1} << 62;

class Reconciler
{
public:
    explicit Reconciler(std::span<const Event> events)
        : m_events(events)
        , m_isLastWord(events.size())
    {
        LiveBlocks<bool> toldOfLater;
        for (std::size_t index = events.size(); index-- > 0;) {
            if (const Event &event = events[index]; event.isOfBlock()) {
                m_isLastWord[index] = toldOfLater.find(event.key) == nullptr;
                event.kind == Kind::Allocation ? toldOfLater.remove(event.key) : toldOfLater.add({event.key});
            }
        }
    }

    std::vector<Event> run(std::size_t count)
    {
        m_out.reserve(count);
        for (std::size_t index = 0; index < count; ++index) {
            const Event &event = m_events[index];
            if (event.kind == Kind::Total)
                takeTotal(event.amount);
            else if (event.kind == Kind::Counters)
                takeCounters(event);
            else if (event.isOfBlock())
                takeBlockEvent(index);
            else
                m_out.push_back(event);
        }
        return std::move(m_out);
    }

    // By how much the peak could be higher than the events tell.
    std::int64_t doubtBytes() const { return m_mostPossibleBytes - m_peakBytes; }

private:
    // From one reading of the counters to the next.
    struct Stretch
    {
        Event counters;
        std::int64_t peakBytes = 0;
        std::size_t peakPosition = 0;
        std::int64_t givenBytes = 0;
    };

    void takeTotal(std::int64_t bytes)
    {
        if (!m_total) {
            m_unlistedBytes = std::max<std::int64_t>(bytes - m_live.bytes(), 0);
            m_outsideBytes = std::max<std::int64_t>(m_live.bytes() - bytes, 0);
        }
        m_total = bytes;
        settle();
    }

    // A peak that has changed was reached in this stretch. Of one that has not, only a bound is known.
    void takeCounters(const Event &counters)
    {
        if (m_stretch && counters.amount != m_stretch->counters.amount && counters.amount > m_stretch->peakBytes) {
            const std::array passing{foreignBlock(m_nextAddress, counters.amount - m_stretch->peakBytes),
                                     Event{.kind = Kind::Free, .key = m_nextAddress}};
            m_out.insert(m_out.begin() + static_cast<std::ptrdiff_t>(m_stretch->peakPosition), passing.begin(),
                         passing.end());
            m_peakBytes = std::max(m_peakBytes, counters.amount);
            ++m_nextAddress;
        } else if (m_stretch) {
            const std::int64_t unseenBytes = counters.key - m_stretch->counters.key - m_stretch->givenBytes;
            m_mostPossibleBytes =
                std::max(m_mostPossibleBytes, std::min(counters.amount, m_stretch->peakBytes + unseenBytes));
        }
        m_stretch = {counters, m_total.value_or(0), m_out.size()};
    }

    void takeBlockEvent(std::size_t index)
    {
        Event event = m_events[index];
        if (event.kind == Kind::Label && m_total && m_live.find(event.key) == nullptr)
            findBlockOf(event);
        m_out.push_back(event);
        if (event.kind == Kind::Free)
            m_live.remove(event.key);
        else if (auto *known = event.kind == Kind::Allocation ? nullptr : m_live.find(event.key))
            known->note = index;
        else if (event.amount > 0)
            m_live.add({event.key, event.amount, index});
        if (event.kind == Kind::Held && event.key >= firstForeignAddress) {
            m_foreign.push_back(event.key);
            m_nextAddress = std::max(m_nextAddress, event.key + 1);
        }
        if (m_total && (event.kind == Kind::Allocation || event.kind == Kind::Free)) {
            *m_total += event.kind == Kind::Free ? -event.amount : event.amount;
            if (m_stretch && event.kind == Kind::Allocation)
                m_stretch->givenBytes += event.amount;
            settle();
        }
    }

    // A block that is first heard of by its label is one of those known only in sum, or not the allocator's at all.
    void findBlockOf(Event &label)
    {
        std::int64_t foreignBytes = 0;
        for (const std::int64_t address : m_foreign)
            foreignBytes += m_live.find(address)->bytes;
        if (label.amount > 0 && label.amount <= foreignBytes) {
            shrinkForeign(label.amount);
            m_out.push_back(foreignBlock(label.key, label.amount));
        } else if (label.amount <= m_unlistedBytes) {
            m_unlistedBytes -= label.amount;
        } else {
            label.amount = 0;
        }
    }

    void settle()
    {
        std::int64_t missingBytes = m_total.value_or(0) - (m_live.bytes() + m_unlistedBytes - m_outsideBytes);
        missingBytes += shrinkForeign(-missingBytes);
        const std::int64_t unlistedBytes = std::clamp<std::int64_t>(-missingBytes, 0, m_unlistedBytes);
        m_unlistedBytes -= unlistedBytes;
        missingBytes += unlistedBytes;
        if (missingBytes < 0)
            missingBytes += freeOrphans(-missingBytes);
        if (missingBytes > 0) {
            addForeign(missingBytes);
            if (m_stretch)
                m_stretch->givenBytes += missingBytes;
        }
        m_peakBytes = std::max(m_peakBytes, m_total.value_or(0));
        if (m_stretch && m_total > m_stretch->peakBytes) {
            m_stretch->peakBytes = m_total.value_or(0);
            m_stretch->peakPosition = m_out.size();
        }
    }

    static Event foreignBlock(std::int64_t address, std::int64_t bytes)
    {
        return {.kind = Kind::Allocation,
                .flags = Event::IsForeign,
                .detail = static_cast<std::uint8_t>(BlockKind::Other),
                .subject = otherModule,
                .amount = bytes,
                .key = address};
    }

    void addForeign(std::int64_t bytes)
    {
        m_foreign.push_back(m_nextAddress++);
        m_live.add({m_foreign.back(), bytes});
        m_out.push_back(foreignBlock(m_foreign.back(), bytes));
    }

    std::int64_t release(std::int64_t address)
    {
        m_out.push_back({.kind = Kind::Free, .key = address});
        return m_live.remove(address).value_or(Block()).bytes;
    }

    // These two return how many bytes they have freed.
    std::int64_t shrinkForeign(std::int64_t bytes)
    {
        std::int64_t freedBytes = 0;
        for (; freedBytes < bytes && !m_foreign.empty(); m_foreign.pop_back())
            freedBytes += release(m_foreign.back());
        if (freedBytes <= std::max<std::int64_t>(bytes, 0))
            return freedBytes;
        addForeign(freedBytes - bytes);
        return bytes;
    }

    // Another thread has freed blocks of ours. They are among those that nothing tells of again, and most likely the
    // newest.
    std::int64_t freeOrphans(std::int64_t bytes)
    {
        std::vector<Block> candidates;
        m_live.forEach([&](const Block &block) { candidates.push_back(block); });
        std::ranges::sort(candidates, std::ranges::greater(), [&](const Block &block) {
            return std::tuple(static_cast<bool>(m_isLastWord[block.note]), block.bytes == bytes, block.bytes < bytes,
                              block.note);
        });
        std::int64_t freedBytes = 0;
        for (auto block = candidates.begin(); block != candidates.end() && freedBytes < bytes; ++block)
            freedBytes += release(block->address);
        return freedBytes;
    }

    using Block = LiveBlocks<std::size_t>::Entry; // with the last event that told of it

    std::span<const Event> m_events;
    std::vector<bool> m_isLastWord; // by event: no later one tells of its block
    std::vector<Event> m_out;
    LiveBlocks<std::size_t> m_live;
    std::vector<std::int64_t> m_foreign; // the addresses of those that are alive
    std::int64_t m_nextAddress = firstForeignAddress;
    std::optional<std::int64_t> m_total;
    std::int64_t m_unlistedBytes = 0; // from before, and none of the model's: a repeated pass does not hold those
    std::int64_t m_outsideBytes = 0;  // from before, and not the allocator's
    std::optional<Stretch> m_stretch;
    std::int64_t m_peakBytes = 0;
    std::int64_t m_mostPossibleBytes = 0;
};

bool hasTotals(const std::vector<Event> &events)
{
    return std::ranges::find(events, Kind::Total, &Event::kind) != events.end();
}

} // namespace

void reconcileWithAllocator(Capture &capture)
{
    if (!hasTotals(capture.events))
        return;
    Reconciler reconciler(capture.events);
    capture.events = reconciler.run(capture.events.size());
    if (capture.hasMemory && reconciler.doubtBytes() > 0) {
        capture.run.warnings.push_back(std::format(
            "The peak may be up to {} higher: other threads allocated and freed GPU memory that Layerscope could not "
            "see. For the exact peak, call torch.cuda.reset_peak_memory_stats() before each iteration.",
            formattedBytes(reconciler.doubtBytes())));
    }
}

std::size_t reconcileFirst(std::vector<Event> &events, std::size_t count)
{
    if (!hasTotals(events))
        return count;
    std::vector<Event> reconciled = Reconciler(events).run(count);
    const std::size_t newCount = reconciled.size();
    reconciled.insert(reconciled.end(), events.begin() + static_cast<std::ptrdiff_t>(count), events.end());
    events = std::move(reconciled);
    return newCount;
}

} // namespace lscope
