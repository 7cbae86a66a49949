#include "measure/kernelmatching.h"

#include "base/strings.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace lscope {

std::optional<KernelMatch> matchKernels(std::vector<TraceEvent> events, std::size_t stepCount)
{
    using Kind = TraceEvent::Kind;
    std::ranges::stable_sort(events, {}, &TraceEvent::startNs);
    std::optional<std::int64_t> passStart;
    std::vector<std::int64_t> stepEnds;
    std::unordered_map<std::uint64_t, std::int64_t> operatorStarts;
    std::unordered_set<std::uint64_t> kernelIds;
    for (const TraceEvent &event : events) {
        if (event.kind == Kind::Kernel)
            kernelIds.insert(event.id);
        else if (event.name == passStartName)
            passStart = event.startNs;
        else if (event.name == stepEndName && passStart)
            stepEnds.push_back(event.startNs);
        else if (event.kind == Kind::Operator)
            operatorStarts.emplace(event.id, event.startNs);
    }
    if (!passStart || stepEnds.empty() || stepEnds.size() != stepCount)
        return std::nullopt;

    KernelMatch match;
    for (const TraceEvent &event : events) {
        // CUPTI's clock is not quite the operators', so its own stamp counts only where there is no launcher.
        const auto launcher = event.launcherId == 0 ? operatorStarts.end() : operatorStarts.find(event.launcherId);
        const bool hasLauncher = launcher != operatorStarts.end();
        const std::int64_t launchedAt = hasLauncher ? launcher->second : event.startNs;
        if (event.kind == Kind::Operator || launchedAt < *passStart)
            continue;
        if (event.kind == Kind::Launch) {
            match.lostKernels += contains(event.name, "LaunchKernel") && !kernelIds.contains(event.id) ? 1 : 0;
        } else if (hasLauncher) {
            const auto step = std::upper_bound(stepEnds.begin(), stepEnds.end() - 1, launchedAt) - stepEnds.begin();
            match.kernels.push_back({static_cast<std::int32_t>(step), event.name, event.durationNs});
        } else {
            match.unmatchedNs += event.durationNs;
        }
    }
    std::ranges::stable_sort(match.kernels, {}, &MatchedKernel::step);
    return match;
}

} // namespace lscope
