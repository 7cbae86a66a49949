#include "engine/kernelmatching.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace lscope {
namespace {

// A launch and its kernel share an id.
std::size_t countLostKernels(const std::vector<TraceEvent> &events)
{
    std::unordered_set<std::uint64_t> onDevice;
    for (const TraceEvent &event : events) {
        if (event.isOnDevice)
            onDevice.insert(event.id);
    }
    return std::ranges::count_if(events, [&](const TraceEvent &event) {
        const bool isLaunch = event.name.starts_with("cudaLaunchKernel") || event.name.starts_with("cuLaunchKernel");
        return isLaunch && !onDevice.contains(event.id);
    });
}

} // namespace

std::optional<KernelMatch> matchKernels(std::vector<TraceEvent> events, std::size_t stepCount)
{
    std::ranges::stable_sort(events, {}, &TraceEvent::startNs);
    const auto start = std::ranges::find(events, passStartName, &TraceEvent::name);
    events.erase(events.begin(), start);
    std::vector<std::int64_t> stepEnds;
    std::unordered_map<std::uint64_t, const TraceEvent *> operators;
    for (const TraceEvent &event : events) {
        // Calls of the CUDA runtime are host events too, with ids from another series.
        if (event.isOnDevice || event.launcherId != 0)
            continue;
        if (event.name == stepEndName)
            stepEnds.push_back(event.startNs);
        else if (!event.name.starts_with("cu"))
            operators.emplace(event.id, &event);
    }
    if (stepEnds.empty() || stepEnds.size() != stepCount)
        return std::nullopt;

    KernelMatch match{.lostKernels = countLostKernels(events)};
    for (const TraceEvent &event : events) {
        if (!event.isOnDevice)
            continue;
        const auto launcher = operators.find(event.launcherId);
        if (event.launcherId == 0 || launcher == operators.end()) {
            match.unmatchedNs += event.durationNs;
            continue;
        }
        // A named range on the host has a twin on the device, which spans kernels but is none.
        if (event.name == launcher->second->name)
            continue;
        const auto step =
            std::upper_bound(stepEnds.begin(), stepEnds.end() - 1, launcher->second->startNs) - stepEnds.begin();
        match.kernels.push_back({static_cast<std::int32_t>(step), event.name, event.durationNs});
    }
    std::ranges::stable_sort(match.kernels, {}, &MatchedKernel::step);
    return match;
}

} // namespace lscope
