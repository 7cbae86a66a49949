#include "traces/tracethreads.h"

#include "base/strings.h"
#include "measure/collectivewaits.h"

#include <algorithm>
#include <format>
#include <numeric>
#include <set>

namespace lscope {
namespace {

using Span = RawTrace::Span;
using SpanKind = Span::Kind;

constexpr int mostThreads = 255;

struct Census
{
    std::array<std::size_t, 6> counts{}; // by kind
    std::int64_t firstNs = std::numeric_limits<std::int64_t>::max();
    bool isGloos = false;

    bool has(SpanKind kind) const { return counts.at(static_cast<std::size_t>(kind)) > 0; }
    bool works() const
    {
        return has(SpanKind::Module) || has(SpanKind::Node) || has(SpanKind::Operator) || has(SpanKind::Launch);
    }
};

} // namespace

TraceThreads::TraceThreads(const RawTrace &trace, bool isOnGpu, std::vector<std::string> &warnings)
    : m_numbers(trace.threads.size(), leftOut)
{
    std::vector<Census> census(trace.threads.size());
    for (const Span &span : trace.spans) {
        ++census[span.thread].counts.at(static_cast<std::size_t>(span.kind));
        census[span.thread].firstNs = std::min(census[span.thread].firstNs, span.startNs);
        census[span.thread].isGloos |= span.kind == SpanKind::Range && isGlooRange(trace.texts[span.name]);
    }
    std::vector<std::size_t> order(census.size());
    std::iota(order.begin(), order.end(), 0);
    // On Linux a process has the id of its first thread. The names only make the order certain.
    std::ranges::sort(order, {}, [&](std::size_t thread) {
        const Census &of = census[thread];
        const auto &[process, id] = trace.threads[thread];
        return std::tuple(!of.works(), !of.has(SpanKind::Iteration), process != id, of.has(SpanKind::Node), of.firstNs,
                          std::string_view(process), std::string_view(id));
    });

    int count = 0;
    std::size_t besideMain = 0;
    std::set<std::string> otherProcesses;
    for (const std::size_t thread : order) {
        const Census &of = census[thread];
        const bool bearsOnGpu = of.has(SpanKind::Module) || of.has(SpanKind::Node) || of.has(SpanKind::Launch);
        const bool isOurs = trace.threads[thread].process == trace.threads[order.front()].process;
        if (!isOurs && of.works())
            otherProcesses.insert(trace.threads[thread].process);
        if (count > 0 && (!isOurs || !(isOnGpu ? bearsOnGpu : of.works() || of.isGloos))
            && !(isOurs && of.has(SpanKind::Iteration)))
            continue;
        besideMain += count > 0 && !of.isGloos && !of.has(SpanKind::Node)
                              && (of.has(SpanKind::Module) || of.has(SpanKind::Operator))
                          ? 1
                          : 0;
        m_numbers[thread] = count++;
    }
    if (count > mostThreads)
        throw TraceError(std::format("has work on more than {} threads", mostThreads), "Record a shorter trace.");
    if (besideMain > 0) {
        warnings.push_back(std::format("Work ran on {} besides autograd's. They share one timeline, so where they "
                                       "overlap, the time goes to the thread that was active last.",
                                       counted(besideMain + 1, "thread")));
    }
    if (!otherProcesses.empty()) {
        warnings.push_back(
            std::format("The trace holds {} processes, and only process {} is shown. Open each rank's own trace.",
                        otherProcesses.size() + 1, shortened(trace.threads[order.front()].process, 40)));
    }
    findMakers(trace);
}

int TraceThreads::makerOf(const Span &node) const
{
    const auto found = m_makers.find(node.detail);
    return found == m_makers.end() ? 0 : found->second;
}

// Each thread counts its nodes from 0, so a maker is the thread whose operators have had most of its nodes' numbers.
void TraceThreads::findMakers(const RawTrace &trace)
{
    std::map<int, std::pair<std::int64_t, std::int64_t>> numbersSoFar; // by thread: the first and the last
    std::map<std::int32_t, std::map<int, std::size_t>> votes;
    for (const Span &span : trace.spans) {
        if (span.node < 0 || numberOf(span.thread) == leftOut)
            continue;
        if (span.kind == SpanKind::Operator)
            numbersSoFar.try_emplace(numberOf(span.thread), span.node, 0).first->second.second = span.node;
        if (span.kind != SpanKind::Node)
            continue;
        for (const auto &[thread, numbers] : numbersSoFar)
            votes[span.detail][thread] += span.node >= numbers.first && span.node <= numbers.second ? 1 : 0;
    }
    std::set<int> taken;
    for (auto &[maker, ofThread] : votes) {
        std::erase_if(ofThread, [&](const auto &entry) { return taken.contains(entry.first); });
        const auto best = std::ranges::max_element(ofThread, {}, [](const auto &entry) { return entry.second; });
        if (best != ofThread.end() && best->second > 0)
            taken.insert(m_makers[maker] = best->first);
    }
}

} // namespace lscope
