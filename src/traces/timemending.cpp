#include "traces/timemending.h"

#include "base/strings.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

// A lost time is written as 0, or as that less the trace's base. A made-up trace may really begin there.
std::size_t dropEventsWithoutTimes(RawTrace &trace)
{
    constexpr std::int64_t leastGapNs = 1'000'000'000;
    std::int64_t firstNs = std::numeric_limits<std::int64_t>::max();
    std::ptrdiff_t lead = 0; // of those with a time
    const auto note = [&](const auto &events) {
        for (const auto &event : events) {
            lead += event.startNs > 0 ? 1 : -1;
            firstNs = event.startNs > 0 ? std::min(firstNs, event.startNs) : firstNs;
        }
    };
    note(trace.spans);
    note(trace.gpu.launches);
    note(trace.gpu.work);
    if (lead <= 0 || firstNs < leastGapNs)
        return 0;
    const auto isLost = [](const auto &event) { return event.startNs <= 0; };
    std::erase_if(trace.functions, isLost);
    return std::erase_if(trace.spans, isLost) + std::erase_if(trace.gpu.launches, isLost)
           + std::erase_if(trace.gpu.work, isLost);
}

// A stream runs one kernel after the other. They overlap a little on newer GPUs, and freely within a graph's launch.
std::size_t cutOverruns(std::vector<GpuActivity::Work> &all)
{
    constexpr std::int64_t mostOverlapNs = 1'000'000;
    const auto placeOf = [](const GpuActivity::Work &work) {
        return std::tuple(work.device, work.stream, work.startNs);
    };
    std::ranges::stable_sort(all, {}, placeOf);
    std::size_t count = 0;
    for (std::size_t index = 1; index < all.size(); ++index) {
        GpuActivity::Work &work = all[index - 1];
        const GpuActivity::Work &next = all[index];
        if (work.device == next.device && work.stream == next.stream && work.launchId < next.launchId
            && work.startNs < next.startNs && work.endNs() - mostOverlapNs > next.endNs()) {
            work.durationNs = next.startNs - work.startNs;
            ++count;
        }
    }
    return count;
}

} // namespace

void mendTimes(RawTrace &trace)
{
    if (const std::size_t count = dropEventsWithoutTimes(trace); count > 0)
        trace.warnings.push_back(std::format("The figures leave out {} without a time.", counted(count, "event")));
    if (const std::size_t count = cutOverruns(trace.gpu.work); count > 0) {
        trace.warnings.push_back(std::format("The trace has {} that would overlap the next kernel in the same stream. "
                                             "Each is cut off where the next one starts.",
                                             counted(count, "kernel")));
    }
}

} // namespace lscope
