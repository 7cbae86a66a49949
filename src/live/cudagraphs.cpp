#include "live/cudagraphs.h"

#include "measure/eventrewriter.h"

#include <algorithm>
#include <format>
#include <set>
#include <utility>

namespace lscope {
namespace {

using Kind = Event::Kind;

// A replay uses its capture's blocks again, unknown to the allocator. In the log they have this bit in their addresses.
constexpr std::int64_t replayedBit = std::int64_t{1} << 61;

// Of the capture or replay that begins at this event. Nothing if it is cut off, or leaves a call open.
std::optional<std::size_t> endOfGraph(std::span<const Event> events, std::size_t begin)
{
    int depth = 0;
    for (std::size_t index = begin + 1; index < events.size() && depth >= 0; ++index) {
        const Event &event = events[index];
        if (event.kind == Kind::GraphEnd && event.subject == events[begin].subject)
            return depth == 0 ? std::optional(index) : std::nullopt;
        depth += event.beginsWork() ? 1 : event.endsWork() ? -1 : 0;
    }
    return std::nullopt;
}

// Gives each Use within a capture the size of its block, which may be gone by the time of a replay.
void addSizesToUses(std::span<Event> events)
{
    LiveBlocks<bool> blocks;
    bool isInGraph = false;
    for (Event &event : events) {
        isInGraph = event.kind == Kind::GraphBegin || (isInGraph && event.kind != Kind::GraphEnd);
        if (event.kind == Kind::Allocation || event.kind == Kind::Held)
            blocks.add({event.key, event.amount});
        else if (event.kind == Kind::Free)
            blocks.remove(event.key);
        else if (const auto *block = isInGraph && event.kind == Kind::Use ? blocks.find(event.key) : nullptr)
            event.amount = block->bytes;
    }
}

void keepCaptures(Capture &capture, std::size_t end)
{
    const auto events = std::span(capture.events).first(end);
    for (std::size_t index = 0; index < end; ++index) {
        if (events[index].kind != Kind::GraphBegin || events[index].graphUse() != Event::GraphUse::Capture)
            continue;
        capture.graphs.erase(events[index].subject);
        if (const auto last = endOfGraph(events, index))
            capture.graphs[events[index].subject].assign(&events[index], &events[*last] + 1);
    }
}

bool hasGraphs(std::span<const Event> events)
{
    return std::ranges::any_of(
        events, [](const Event &event) { return event.kind == Kind::GraphBegin || event.kind == Kind::GraphEnd; });
}

// What a replay does.
struct Graph
{
    Graph(std::span<const Event> captured, std::span<const std::int64_t> unrunAtNs)
        : thread(captured.front().thread)
        , hasNodes(captured.front().key != captured.back().key)
    {
        auto launch = std::ranges::lower_bound(unrunAtNs, captured.front().amount);
        std::uint8_t lastThread = thread;
        for (const Event &event : captured) {
            for (; event.isTimed() && launch != unrunAtNs.end() && *launch < event.amount; ++launch, ++launchCount)
                events.push_back({.kind = Kind::Launch, .thread = lastThread});
            const bool isRange = event.kind == Kind::RangeBegin || event.kind == Kind::RangeEnd;
            if (event.isTimed() ? !event.beginsWork() && !event.endsWork() && !isRange : event.has(Event::IsForeign))
                continue;
            lastThread = event.isTimed() ? event.thread : lastThread;
            hasNodes |= event.kind == Kind::NodeBegin;
            if (event.kind == Kind::Allocation)
                results[event.key] = events.size();
            else if (event.kind == Kind::Free)
                results.erase(event.key);
            events.push_back(event);
        }
    }

    std::vector<Event> events;                   // with a Launch wherever one was captured
    std::map<std::int64_t, std::size_t> results; // the blocks that outlive it, and their allocations
    std::size_t launchCount = 0;
    std::uint8_t thread;
    bool hasNodes; // it runs some, or makes them
};

class Unfolding
{
public:
    Unfolding(Capture &capture, std::span<const std::int64_t> unrunAtNs)
        : m_capture(capture)
        , m_events(capture.events)
        , m_unrunAtNs(unrunAtNs)
        , m_texts(capture.texts)
        , m_out(capture)
    {
        for (const auto &[number, captured] : capture.graphs)
            m_graphs.emplace(number, Graph(captured, unrunAtNs));
    }

    bool run()
    {
        bool hasCaptured = false;
        for (std::size_t index = 0; index < m_events.size(); ++index) {
            const Event &event = m_events[index];
            const auto end = event.kind == Kind::GraphBegin ? endOfGraph(m_events, index) : std::nullopt;
            hasCaptured |= end && event.graphUse() == Event::GraphUse::Capture;
            if (!end)
                keep(index);
            else if (event.graphUse() == Event::GraphUse::Capture)
                takeCapture(index, *end);
            else
                takeReplay(index, *end);
            index = end.value_or(index);
        }
        keepCaptures(m_capture, m_events.size());
        m_out.finish();
        warn();
        return hasCaptured;
    }

private:
    void keep(std::size_t index)
    {
        Event event = m_events[index];
        event.amount = event.kind == Kind::Use ? 0 : event.amount;
        if (event.kind == Kind::GraphBegin || event.kind == Kind::GraphEnd) {
            event.kind = Kind::Tick;
            event.detail = 0;
        } else if (event.kind == Kind::CallBegin) {
            m_openCalls[event.thread].push_back(event.subject);
        } else if (event.kind == Kind::CallEnd && !m_openCalls[event.thread].empty()) {
            m_openCalls[event.thread].pop_back();
        } else if (event.kind == Kind::Free) {
            m_allocated.erase(event.key);
        } else if (!event.isTimed() && event.kind != Kind::Allocation && m_replayed.contains(event.key)) {
            event.key |= replayedBit;
        } else if (!event.isTimed() && event.amount > 0) {
            m_allocated.insert(event.key);
        }
        m_out.add(event, index);
        // torch.compile gives a replay's results to tensors that the allocator knows nothing of.
        for (const std::int64_t address :
             event.kind == Kind::IterationEnd ? std::exchange(m_replayed, {}) : Addresses())
            m_out.add({.kind = Kind::Free, .key = address | replayedBit}, index);
    }

    void addAt(Event event, std::size_t index)
    {
        event.thread = m_events[index].thread;
        event.amount = m_events[index].amount;
        m_out.add(event, index);
    }

    // It is shaped like a compiled kernel, which also is a step without a call.
    void beginStep(std::string_view name, std::size_t index, bool isOpaque = false)
    {
        addAt({.kind = Kind::CallBegin,
               .detail = Event::compiledKernel,
               .subject = otherModule,
               .text = m_texts.add(std::format("{}\n", name))},
              index);
        addAt({.kind = Kind::OperatorBegin,
               .flags = Event::flagIf(isOpaque, Event::IsOpaque),
               .subject = m_capture.operators.define(name).id},
              index);
    }

    void endStep(std::size_t index)
    {
        addAt({.kind = Kind::OperatorEnd}, index);
        addAt({.kind = Kind::CallEnd}, index);
    }

    void takeCapture(std::size_t begin, std::size_t end)
    {
        m_graphs.insert_or_assign(m_events[begin].subject,
                                  Graph(m_events.subspan(begin, end + 1 - begin), m_unrunAtNs));
        beginStep(graphCaptureName, begin);
        for (std::size_t index = begin + 1; index < end; ++index) {
            const Event &event = m_events[index];
            const bool hasRun = event.kind == Kind::Launch && !m_capture.kernels[event.subject].isLost();
            if (hasRun || !event.isTimed() || event.kind == Kind::IterationEnd)
                keep(index);
        }
        endStep(end);
    }

    // The graph's launch comes last, after any operators that set the seeds of its random numbers.
    void takeReplay(std::size_t begin, std::size_t end)
    {
        std::size_t first = end;
        std::vector<std::int32_t> kernels;
        for (; m_events[first - 1].kind == Kind::Launch || !m_events[first - 1].isTimed(); --first) {
            if (m_events[first - 1].kind == Kind::Launch)
                kernels.push_back(m_events[first - 1].subject);
        }
        std::ranges::reverse(kernels);
        std::size_t start = first - 1;
        for (std::size_t index = begin; index < end; ++index) {
            if (index < first || m_events[index].kind != Kind::Launch)
                keep(index);
            else if (start < first)
                start = index;
        }
        const auto known = m_graphs.find(m_events[begin].subject);
        m_hasUnknownGraph |= known == m_graphs.end();
        if (known != m_graphs.end()) {
            const bool canDivide = canDivideAmong(known->second, kernels);
            repeat(known->second, canDivide ? kernels : std::span<const std::int32_t>(), m_events[begin], start);
            if (canDivide)
                return keep(end);
            m_hasUntimedReplay = true;
        }
        beginStep(graphReplayName, start, known == m_graphs.end());
        for (const std::int32_t kernel : kernels)
            addAt({.kind = Kind::Launch, .subject = kernel}, start);
        endStep(end);
    }

    // In one stream, a replay's kernels run in the order in which they were captured.
    bool canDivideAmong(const Graph &graph, std::span<const std::int32_t> kernels) const
    {
        return !kernels.empty() && kernels.size() == graph.launchCount
               && std::ranges::all_of(kernels, [&](std::int32_t kernel) {
                      const DeviceWork &work = m_capture.kernels[kernel];
                      return !work.isLost() && work.stream == m_capture.kernels[kernels.front()].stream;
                  });
    }

    void repeat(const Graph &graph, std::span<const std::int32_t> kernels, const Event &replay, std::size_t at)
    {
        for (const auto &[address, allocation] : graph.results) {
            if (m_replayed.erase(address) > 0)
                m_out.add({.kind = Kind::Free, .key = address | replayedBit}, at);
        }
        // make_graphed_callables() captures a module's call, and replays it within that module's calls.
        const std::vector<std::int32_t> &open = m_openCalls[replay.thread];
        std::vector<bool> isRepeated; // of the open calls
        auto kernel = kernels.begin();
        for (std::size_t index = 0; index < graph.events.size(); ++index) {
            Event event = graph.events[index];
            if (!event.isTimed()) {
                const auto result = graph.results.find(event.key);
                const bool isResult = result != graph.results.end() && index >= result->second;
                if (placeBlock(event, isResult))
                    m_out.add(event, at);
                continue;
            }
            if (event.kind == Kind::CallBegin)
                isRepeated.push_back(!isRepeated.empty() || open.empty() || open.back() != event.subject);
            const bool isCall = event.kind == Kind::CallBegin || event.kind == Kind::CallEnd;
            const bool isLeftOut = isCall ? !isRepeated.back() : event.kind == Kind::Launch && kernels.empty();
            if (event.kind == Kind::CallEnd)
                isRepeated.pop_back();
            if (isLeftOut)
                continue;
            if (event.kind == Kind::Launch)
                event.subject = *kernel++;
            if (event.key >= 0)
                event.key = graph.hasNodes ? Event::firstReplayedNode + event.key : replay.key;
            event.thread = event.thread == graph.thread ? replay.thread : event.thread;
            event.flags = (event.flags & ~Event::IsMarked) | Event::flagIf(kernels.empty(), Event::IsUntimed);
            event.amount = m_events[at].amount;
            m_out.add(event, at);
        }
    }

    // False if the event does not happen again: a result that the program has kept is there already.
    bool placeBlock(Event &event, bool isResult)
    {
        const std::int64_t address = event.key;
        // torch.compile copies a graph's inputs into blocks that it has given back to the graph's pool.
        if (event.kind == Kind::Use && event.amount > 0 && !m_allocated.contains(address)
            && !m_replayed.contains(address))
            event.kind = Kind::Allocation;
        event.amount = event.kind == Kind::Use ? 0 : event.amount;
        if (event.kind == Kind::Allocation && !(isResult && m_allocated.contains(address)))
            m_replayed.insert(address);
        if (!m_replayed.contains(address))
            return event.kind == Kind::Use;
        if (event.kind == Kind::Free)
            m_replayed.erase(address);
        event.key |= replayedBit;
        return true;
    }

    void warn()
    {
        if (m_hasUnknownGraph) {
            m_capture.run.warnings.emplace_back(
                "A CUDA graph was replayed, but Layerscope did not see its capture. Its MACs were not counted, and the "
                "peak leaves out the graph's internal memory. Start recording before the capture.");
        }
        if (m_hasUntimedReplay && !m_capture.run.dryRun) {
            m_capture.run.warnings.push_back(std::format(
                "The kernels of a CUDA graph could not be told apart, so its layers have MACs and memory but no times. "
                "Their time is under (other), as “{}”.",
                graphReplayName));
        }
    }

    using Addresses = std::set<std::int64_t>;

    Capture &m_capture;
    std::span<const Event> m_events;
    std::span<const std::int64_t> m_unrunAtNs;
    TextPool m_texts;
    EventRewriter m_out;
    std::map<std::int32_t, Graph> m_graphs;
    std::map<std::uint8_t, std::vector<std::int32_t>> m_openCalls; // by thread
    Addresses m_allocated;
    Addresses m_replayed; // without their bit
    bool m_hasUnknownGraph = false;
    bool m_hasUntimedReplay = false;
};

} // namespace

void rememberGraphs(Capture &capture, std::size_t end)
{
    if (const auto events = std::span(capture.events).first(end); hasGraphs(events)) {
        addSizesToUses(events);
        keepCaptures(capture, end);
    }
}

bool unfoldGraphs(Capture &capture, std::span<const std::int64_t> unrunAtNs)
{
    if (!hasGraphs(capture.events))
        return false;
    addSizesToUses(capture.events);
    return Unfolding(capture, unrunAtNs).run();
}

} // namespace lscope
