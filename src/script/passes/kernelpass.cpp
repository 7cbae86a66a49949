#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"
#include "measure/kernelmatching.h"
#include "script/passes/passes.h"

#include <torch/csrc/autograd/profiler_kineto.h>

namespace lscope {
namespace {

namespace kineto = torch::autograd::profiler;
namespace profiler = torch::profiler::impl;

// Puts a moment into the trace, on the trace's own clock.
void note(const char *name)
{
    at::RecordFunction event(at::RecordScope::FUNCTION);
    if (event.isActive())
        event.before(name);
}

class StepEnds final : public Hooks
{
public:
    using Hooks::Hooks;

    void mark(std::int32_t site) override
    {
        sites.push_back(site);
        note(stepEndName);
    }

    SiteSequence sites;
};

// By libkineto::ActivityType, whose header not every libtorch ships. The others are CUPTI's own overhead, and the
// twins that named ranges have on the device.
std::optional<TraceEvent::Kind> kindOf(const kineto::KinetoEvent &event)
{
    enum Activity : std::uint8_t { CpuOp = 0, UserRange = 1, Copy = 3, Fill = 4, Kernel = 5, Runtime = 7, Driver = 8 };
    switch (event.activityType()) {
    case CpuOp:
    case UserRange:
        return TraceEvent::Kind::Operator;
    case Copy:
    case Fill:
    case Kernel:
        return TraceEvent::Kind::Kernel;
    case Runtime:
    case Driver:
        return TraceEvent::Kind::Launch;
    default:
        return std::nullopt;
    }
}

// Kineto must be started and stopped on the thread that runs the model.
std::vector<TraceEvent> traced(const Device &device, const std::function<void()> &run)
{
    const profiler::ProfilerConfig config(profiler::ProfilerState::KINETO);
    std::set activities{profiler::ActivityType::CPU};
    if (device.handle().is_cuda())
        activities.insert(profiler::ActivityType::CUDA);
    device.synchronize();
    kineto::prepareProfiler(config, activities);
    kineto::enableProfiler(config, activities);
    try {
        run();
        device.synchronize();
    } catch (...) {
        kineto::disableProfiler();
        throw;
    }
    const auto result = kineto::disableProfiler();
    std::vector<TraceEvent> events;
    for (const kineto::KinetoEvent &event : result->events()) {
        if (const auto kind = kindOf(event)) {
            events.push_back({event.name(), *kind, static_cast<std::int64_t>(event.startNs()),
                              static_cast<std::int64_t>(event.durationNs()), event.correlationId(),
                              event.linkedCorrelationId()});
        }
    }
    return events;
}

} // namespace

void measureKernels(const PassContext &context, const Settings &settings, Profile &profile)
{
    if (context.device.handle().is_cpu() || profile.steps.empty())
        return;
    context.job.report("Listing kernels", 0.98);
    const auto giveUp = [&](std::string_view reason) {
        profile.run.warnings.push_back(std::format("Kernel times were not measured: {}", reason));
    };
    // Kineto leaves CUPTI attached, and detaching it is known to hang.
    static bool hasTraced = false;
    if (hasTraced) {
        profile.run.warnings.emplace_back(
            "An earlier run left CUPTI attached to this process, which slows launches. Host times, "
            "and the times of layers that wait for launches, are truest in a new process.");
    }
    if (!settings.kernels)
        return giveUp("that would slow the launches of the sweep's other points.");
    hasTraced = hasTraced || context.device.handle().is_cuda();

    const Program program = Program::marking(context.scoped, context.plan.steps.markedSites);
    StepEnds ends(context.job.stop);
    bool keptToPlan = true;
    // CUPTI can lose the first kernels of a trace, so only the second pass counts.
    const auto runTwice = [&] {
        for (const bool counts : {false, true}) {
            jit::Stack stack = context.nextArguments();
            context.device.synchronize();
            ends.sites.clear();
            if (counts)
                note(passStartName);
            PlannedBackward backward(context.plan.backward, [] { note(stepEndName); });
            program.run(stack);
            backward.run(stack, context.job.stop);
            if (context.plan.backward.stepCount > 0)
                note(stepEndName);
            keptToPlan = backward.keptToPlan();
        }
    };
    std::optional<KernelMatch> match;
    try {
        match = matchKernels(traced(context.device, runTwice), profile.steps.size());
    } catch (const std::exception &error) {
        // Everything else has been measured by now, and is worth keeping while the device is sound.
        context.job.throwIfStopped();
        if (context.device.isLost())
            throw;
        return giveUp(printable(shortened(firstLine(error.what()), 300)));
    }
    if (!match || !keptToPlan || ends.sites != context.plan.steps.sites)
        return giveUp("the trace does not follow the steps of the first pass.");
    if (match->lostKernels > 0)
        return giveUp(std::format("CUPTI lost the records of {}.", counted(match->lostKernels, "kernel")));
    if (match->kernels.empty())
        return giveUp("Kineto saw no kernels. It needs CUPTI, and no other profiler may be attached.");
    if (match->unmatchedNs > 0) {
        profile.run.warnings.push_back(std::format("Kernel times leave out {} in kernels that no operator launched.",
                                                   formattedTime(match->unmatchedNs)));
    }
    TextPool texts(profile.texts);
    for (const MatchedKernel &kernel : match->kernels)
        profile.kernels.push_back({kernel.step, texts.add(kernel.name), kernel.timeNs});
}

} // namespace lscope
