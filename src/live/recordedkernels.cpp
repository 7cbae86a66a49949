#include "live/recordedkernels.h"

#include "base/error.h"
#include "measure/deviceclock.h"
#include "traces/tracefile.h"

#include <algorithm>

namespace lscope {
namespace {

// The kernels of AMD's GPUs number the devices from another start.
std::int32_t numberOf(const std::string &device, const std::vector<GpuActivity::Work> &work)
{
    const bool hasOne =
        !work.empty()
        && std::ranges::adjacent_find(work, std::not_equal_to(), &GpuActivity::Work::device) == work.end();
    return hasOne ? work.front().device : std::stoi(device.substr(device.find(':') + 1));
}

// A launch is by the thread that acted last, since Kineto's names for threads are not ours.
void mergeLaunches(Capture &capture, const KernelMatch &match, const std::vector<std::string> &names)
{
    TextPool texts(capture.texts);
    std::vector<Event> events;
    events.reserve(capture.events.size() + match.launched.size());
    auto next = match.launched.begin();
    std::uint8_t thread = 0;
    for (const Event &event : capture.events) {
        for (; event.isTimed() && next != match.launched.end() && next->launch.startNs < event.amount; ++next) {
            events.push_back({.kind = Event::Kind::Launch,
                              .thread = thread,
                              .subject = static_cast<std::int32_t>(capture.kernels.size()),
                              .amount = next->launch.startNs});
            capture.kernels.push_back({texts.add(names[next->work.name]), next->work.startNs, next->work.durationNs});
        }
        thread = event.isTimed() ? event.thread : thread;
        events.push_back(event);
    }
    capture.events = std::move(events);
}

} // namespace

std::string addKernels(Capture &capture, const std::filesystem::path &trace, const EventLog &log)
{
    RawTrace raw;
    try {
        raw = readRawTrace(trace);
    } catch (const Error &error) {
        return error.problem().message;
    }
    for (GpuActivity::Launch &launch : raw.gpu.launches)
        launch.startNs = log.captureTimeOf(raw.baseNs + launch.startNs);
    for (GpuActivity::Work &work : raw.gpu.work)
        work.startNs = log.captureTimeOf(raw.baseNs + work.startNs);
    const std::int32_t device = numberOf(log.device(), raw.gpu.work);
    const std::int64_t endNs =
        std::ranges::find_if(capture.events.rbegin(), capture.events.rend(), &Event::isTimed)->amount;

    KernelMatch match = matchKernels(std::move(raw.gpu));
    match.keepOnly(device);
    match.keepFrom(0);
    std::erase_if(match.lostAtNs, [&](std::int64_t ns) { return ns >= endNs; });
    std::erase_if(match.launched, [&](const auto &item) { return item.launch.startNs >= endNs; });
    if (std::string why = whyIncomplete(match); !why.empty())
        return why;
    if (!match.unmatched.empty())
        capture.run.warnings.push_back(unmatchedWarning(match));
    mergeLaunches(capture, match, raw.texts);
    setDeviceClock(capture, match);
    return {};
}

} // namespace lscope
