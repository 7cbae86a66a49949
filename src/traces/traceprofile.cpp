#include "traces/traceprofile.h"

#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"
#include "measure/collectivewaits.h"
#include "measure/deviceclock.h"
#include "measure/profileof.h"
#include "measure/ratemeasuring.h"
#include "traces/traceevents.h"

#include <algorithm>
#include <chrono>
#include <format>

namespace lscope {
namespace {

using Span = RawTrace::Span;

struct Device
{
    std::string name;
    std::int32_t id = RawTrace::host;
    std::int32_t memoryId = RawTrace::host;
    std::int64_t kernelNs = 0;
};

// The busiest first, and the host last.
std::vector<Device> devicesOf(const RawTrace &trace)
{
    std::map<std::int32_t, std::int64_t> kernelNs;
    for (const GpuActivity::Work &work : trace.gpu.work)
        kernelNs[work.device] += work.durationNs;
    std::vector<std::int32_t> withMemory;
    for (const auto &[id, bytes] : trace.reservedBytes) {
        if (id != RawTrace::host)
            withMemory.push_back(id);
    }
    for (const std::int32_t id : kernelNs.empty() ? withMemory : std::vector<std::int32_t>())
        kernelNs[id] = 0;
    // On AMD's GPUs, kernels number the devices from another start than the allocator does.
    std::vector<Device> devices;
    for (const auto &[id, ns] : kernelNs) {
        const std::int32_t memoryId = withMemory.size() == kernelNs.size() ? withMemory[devices.size()] : id;
        devices.push_back({std::format("{}:{}", trace.deviceType, memoryId), id, memoryId, ns});
    }
    std::ranges::stable_sort(devices, std::ranges::greater(), &Device::kernelNs);
    devices.push_back({"cpu"});
    return devices;
}

Device chooseDevice(const RawTrace &trace, const std::string &wanted, Run &run)
{
    const std::vector<Device> devices = devicesOf(trace);
    std::ranges::transform(devices, std::back_inserter(run.devices), &Device::name);
    const std::string name = lowered(trimmed(wanted));
    const bool isAny = name.empty() || name == "auto" || (name == trace.deviceType && devices.size() > 1);
    const auto chosen = isAny ? devices.begin() : std::ranges::find(devices, name, &Device::name);
    if (chosen == devices.end()) {
        throw Error::usage(std::format("The trace has no device {}.", inQuotes(wanted)),
                           std::format("It has: {}.", shortened(joined(run.devices, ", "), 200)));
    }
    run.device = chosen->name;
    if (chosen->id != RawTrace::host && !trace.deviceNames.empty()) {
        const auto found = trace.deviceNames.find(chosen->memoryId);
        run.deviceName = (found == trace.deviceNames.end() ? trace.deviceNames.begin() : found)->second;
    }
    if (devices.size() > 2) {
        run.warnings.push_back(
            std::format("The trace has {} GPUs, and these figures are of {}. Choose another with --device, "
                        "or in the window's list of devices.",
                        devices.size() - 1, run.device));
    }
    return *chosen;
}

// So that no sum of times overflows.
void checkLength(const RawTrace &trace)
{
    constexpr std::int64_t longestNs = std::chrono::nanoseconds(std::chrono::days(30)).count();
    std::int64_t firstNs = std::numeric_limits<std::int64_t>::max();
    std::int64_t lastNs = 0;
    double kernelNs = 0;
    for (const Span &span : trace.spans) {
        firstNs = std::min(firstNs, span.startNs);
        lastNs = std::max(lastNs, span.endNs);
    }
    for (const GpuActivity::Launch &launch : trace.gpu.launches) {
        firstNs = std::min(firstNs, launch.startNs);
        lastNs = std::max(lastNs, launch.startNs);
    }
    if (firstNs == std::numeric_limits<std::int64_t>::max()) {
        throw TraceError("has no operators, modules or GPU launches from torch.profiler",
                         "Record while the model is running. With a schedule, the loop must call prof.step().");
    }
    for (const GpuActivity::Work &work : trace.gpu.work) {
        lastNs = std::max(lastNs, work.endNs());
        kernelNs += static_cast<double>(work.durationNs);
    }
    if (lastNs - longestNs > firstNs || kernelNs > 100.0 * longestNs)
        throw TraceError("is damaged: its times lie more than 30 days apart", "Record it again.");
}

KernelMatch workOf(RawTrace &trace, const Device &device, Run &run)
{
    if (device.kernelNs == 0)
        return {};
    for (const Span &span : trace.spans) {
        if (span.kind == Span::Kind::Operator || span.kind == Span::Kind::Node)
            trace.gpu.operators.push_back({span.id, span.startNs, span.endNs, span.thread});
    }
    KernelMatch match = matchKernels(std::move(trace.gpu));
    match.keepOnly(device.id);
    if (!match.earlier.empty()) {
        std::int64_t ns = 0;
        for (const DeviceWork &work : match.earlier)
            ns += work.durationNs;
        run.warnings.push_back(std::format("The figures leave out {} in {} launched before the trace began.",
                                           formattedTime(ns), counted(match.earlier.size(), "kernel")));
    }
    if (!match.unmatched.empty())
        run.warnings.push_back(unmatchedWarning(match));
    if (!match.lost.empty()) {
        run.warnings.push_back(
            std::format("The trace has no record of {}, so kernel times are too low. Call torch.cuda.synchronize() "
                        "before the profiler stops, or record fewer iterations.",
                        counted(match.lost.size(), "launched kernel")));
    }
    return match;
}

void describe(const RawTrace &trace, const Device &device, Run &run)
{
    const auto has = [&](Span::Kind kind) {
        return std::ranges::find(trace.spans, kind, &Span::kind) != trace.spans.end();
    };
    const auto numbered = std::ranges::find_if(trace.spans, [](const Span &span) { return span.node >= 0; });
    const bool makesNodes = std::ranges::any_of(
        trace.spans, [&](const Span &span) { return span.node >= 0 && span.node != numbered->node; });
    run.origin = Origin::Trace;
    run.isRecording = true;
    run.mode = has(Span::Kind::Node) ? Mode::Training : makesNodes ? Mode::Autograd : Mode::Inference;
    run.warmup = notMeasured;
    run.libraries = trace.libraries;
    run.rank = trace.rank;
    run.worldSize = trace.worldSize;
    run.layerscopeVersion = LAYERSCOPE_VERSION;
    run.hasShapes = trace.arguments.size() > 1;
    const auto reserved = trace.reservedBytes.find(device.memoryId);
    const bool hasMemory = reserved != trace.reservedBytes.end();
    run.reservedBytes = hasMemory && device.id != RawTrace::host ? reserved->second : notMeasured;

    const auto warnIf = [&](bool condition, const char *warning) {
        if (condition)
            run.warnings.emplace_back(warning);
    };
    warnIf(!has(Span::Kind::Operator),
           "The trace has no operators. Record it with ProfilerActivity.CPU among the activities.");
    warnIf(!has(Span::Kind::Module),
           "The trace has no modules. Record it with with_stack=True; compiled code has no modules even then.");
    warnIf(!run.hasShapes, "MACs were not counted: the trace has no shapes. Record it with record_shapes=True.");
    warnIf(!hasMemory, "Memory was not measured. Record the trace with profile_memory=True.");
    warnIf(
        hasMemory && device.id == RawTrace::host,
        "On the CPU, a trace has only the memory that was allocated while it ran, so the peak leaves out the weights.");
    warnIf(device.id != RawTrace::host && device.kernelNs == 0,
           "The trace has no kernels, so the times are CPU times. Record it with ProfilerActivity.CUDA among the "
           "activities.");
}

std::string dateOf(std::int64_t baseNs, const Capture &capture)
{
    using namespace std::chrono;
    const sys_time<nanoseconds> start(
        nanoseconds(baseNs + std::ranges::find_if(capture.events, &Event::isTimed)->amount));
    // Some count from the machine's start.
    return start < sys_days(2015y / 1 / 1) ? "" : std::format("{:%FT%TZ}", floor<seconds>(start));
}

} // namespace

Profile profileOf(RawTrace trace, const std::string &device)
{
    checkLength(trace);
    Capture capture;
    capture.run.warnings = trace.warnings;
    const Device chosen = chooseDevice(trace, device, capture.run);
    describe(trace, chosen, capture.run);
    const std::int64_t baseNs = trace.baseNs;
    {
        const KernelMatch work = workOf(trace, chosen, capture.run);
        addTraceEvents(std::move(trace), work, chosen.memoryId, capture);
        if (!capture.kernels.empty())
            setDeviceClock(capture, work);
    }
    addCollectiveWaits(capture);
    capture.run.date = dateOf(baseNs, capture);
    Profile profile = profileOf(capture);
    for (Module &module : profile.modules)
        module.params = module.paramBytes = module.ownParams = module.ownParamBytes = notMeasured;
    profile.run.peakRates = publishedPeakRatesOf(profile);
    if (profile.operators.empty() && profile.backwardOperators.empty() && profile.calls.empty())
        throw TraceError("has no work on " + profile.run.device, "Record while the model is running.");
    if (!isConsistent(profile))
        throw TraceError("is damaged: its figures are too large for any real run", "Record it again.");
    return profile;
}

} // namespace lscope
