#include "measure/collectivewaits.h"

#include "measure/eventrewriter.h"

#include <algorithm>
#include <bitset>

namespace lscope {
namespace {

using Kind = Event::Kind;

struct GlooWork
{
    std::bitset<256> threads;
    std::vector<std::pair<std::int64_t, std::int64_t>> spans; // by their starts

    explicit GlooWork(const Capture &capture)
    {
        std::map<std::int32_t, std::size_t> open;
        for (const Event &event : capture.events) {
            if (event.kind == Kind::RangeBegin && event.thread != 0 && isGlooRange(capture.texts[event.text])) {
                threads.set(event.thread);
                open[event.subject] = spans.size();
                spans.emplace_back(event.amount, std::numeric_limits<std::int64_t>::max());
            } else if (event.kind == Kind::RangeEnd && open.contains(event.subject)) {
                spans[open.extract(event.subject).mapped()].second = event.amount;
            }
        }
    }
};

// What the user's thread is in the middle of.
struct OpenWork
{
    int operators = 0;
    std::vector<std::int32_t> loads; // the ranges of a DataLoader

    [[nodiscard]] bool isEmpty() const { return operators == 0 && loads.empty(); }

    void follow(const Event &event)
    {
        if (event.kind == Kind::OperatorBegin)
            ++operators;
        else if (event.kind == Kind::OperatorEnd && operators > 0)
            --operators;
        else if (event.kind == Kind::RangeBegin && event.role() == Event::Role::Data)
            loads.push_back(event.subject);
        else if (event.kind == Kind::RangeEnd)
            std::erase(loads, event.subject);
    }
};

} // namespace

bool isGlooRange(std::string_view name)
{
    return name.starts_with("gloo:");
}

void addCollectiveWaits(Capture &capture)
{
    constexpr std::int64_t shortestWaitNs = 100'000; // Python's own pauses between operators are shorter
    constexpr std::int64_t wakingNs = 1'000'000;     // what is left beyond this is the user's code again
    const GlooWork collectives(capture);
    if (collectives.spans.empty())
        return;
    const std::int32_t wait = capture.operators.define(collectiveWait).id;
    const std::vector<Event> &events = capture.events;
    const auto isKept = [&](const Event &event) { return !event.isTimed() || !collectives.threads[event.thread]; };
    EventRewriter rewriter(capture);
    auto next = collectives.spans.begin();
    std::int64_t busyUntilNs = std::numeric_limits<std::int64_t>::min(); // of the collectives that have begun
    std::optional<Event> last;
    OpenWork open;
    for (std::size_t index = 0; index < events.size(); ++index) {
        const Event &event = events[index];
        if (!isKept(event))
            continue;
        if (event.isTimed()) {
            for (; next != collectives.spans.end() && next->first < event.amount; ++next)
                busyUntilNs = std::max(busyUntilNs, next->second);
            const std::int64_t endNs = busyUntilNs < event.amount - wakingNs ? busyUntilNs : event.amount;
            const bool isIdle = last && open.isEmpty() && capture.deviceNs.empty();
            if (isIdle && busyUntilNs > last->amount && endNs >= last->amount + shortestWaitNs) {
                rewriter.add(
                    {.kind = Kind::OperatorBegin, .thread = last->thread, .subject = wait, .amount = last->amount},
                    index);
                rewriter.add({.kind = Kind::OperatorEnd, .thread = last->thread, .amount = endNs}, index);
            }
            last = event;
            open.follow(event);
        }
        rewriter.keep(index);
    }
    rewriter.finish();
}

} // namespace lscope
