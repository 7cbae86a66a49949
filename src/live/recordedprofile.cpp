#include "live/recordedprofile.h"

#include "base/strings.h"
#include "live/compiledkernels.h"
#include "live/recordedkernels.h"
#include "measure/collectivewaits.h"
#include "measure/profileof.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

Mode modeOf(const Capture &capture)
{
    std::optional<std::int64_t> firstNode;
    Mode mode = Mode::Inference;
    for (const Event &event : capture.events) {
        if (event.kind == Event::Kind::NodeBegin)
            return Mode::Training;
        if (event.kind == Event::Kind::CallBegin && !firstNode)
            firstNode = event.key;
        if (event.kind == Event::Kind::CallEnd && firstNode && event.key > *firstNode)
            mode = Mode::Autograd;
    }
    return mode;
}

} // namespace

void warnOfDevice(const std::string &device, Capture &capture)
{
    if (device.empty())
        return;
    const auto isOfKind = [](Event::Kind kind) { return [kind](const Event &event) { return event.kind == kind; }; };
    std::vector<std::string> &warnings = capture.run.warnings;
    if (!capture.hasMemory) {
        warnings.emplace_back(
            "Memory was not measured: a GPU's allocator reports to one profiler only, and torch.profiler was on.");
    } else if (std::ranges::none_of(capture.events, isOfKind(Event::Kind::Allocation))
               && capture.run.requestedBytes == notMeasured) {
        capture.hasMemory = false;
        warnings.emplace_back(
            "Memory was not measured: the GPU's allocator reported nothing. If PYTORCH_CUDA_ALLOC_CONF "
            "selects backend:cudaMallocAsync, use the native one.");
    }
    if (capture.deviceNs.empty())
        warnings.emplace_back(
            "The GPU's clock could not be read, so the times are the host's: they show launches, not kernels.");
}

void addCompilerDetails(Profile &profile, const CompilerDetails &details, std::span<const std::int32_t> moduleOfNode)
{
    for (CompilerEvent event : details.events) {
        event.module = event.module < 0 ? 0 : moduleOfNode.empty() ? event.module : moduleOfNode[event.module];
        profile.run.compilerEvents.push_back(std::move(event));
    }
    const auto isKernel = [&](const Step &step) { return profile.text(step.op).starts_with(compiledKernelPrefix); };
    if (!details.whyWhole.empty() && std::ranges::none_of(profile.steps, isKernel))
        profile.run.warnings.push_back(details.whyWhole);
}

Profile finishRecording(Recorder &recorder, const Ending &ending)
{
    Capture &capture = recorder.stop(ending.iterationEnds, ending.run.outcome == Outcome::OutOfMemory);
    const std::int64_t requestedBytes = capture.run.requestedBytes;
    capture.run = ending.run;
    Run &run = capture.run;
    run.origin = Origin::Python;
    run.isRecording = true;
    run.requestedBytes = requestedBytes;
    run.mode = modeOf(capture);
    capture.firstIteration = ending.firstIteration;
    if (const std::string why =
            ending.kernelTrace.empty() ? "" : addKernels(capture, ending.kernelTrace, recorder.log());
        !why.empty())
        run.warnings.push_back("Kernel times were not measured: " + why);
    warnOfDevice(recorder.log().device(), capture);
    if (recorder.log().isFull()) {
        run.warnings.push_back(std::format(
            "Recording stopped at its limit of {} calls, operators and backward nodes, and the code ran on. "
            "Record fewer iterations.",
            withThousands(EventLog::mostWork)));
    }
    if (ending.foreignCalls > 0) {
        run.warnings.push_back(
            std::format("{} of the model's modules ran on other threads, and only their memory was recorded. Record "
                        "on the thread that calls the model.",
                        counted(ending.foreignCalls, "call")));
    }
    attributeCompiledKernels(capture, recorder.forest());
    addCollectiveWaits(capture);
    recorder.forest().dropIfUnseen(ending.deletedRoots, capture.events);
    const std::vector<std::int32_t> moduleOfNode = recorder.forest().layOut(capture);

    Profile profile = profileOf(capture);
    addCompilerDetails(profile, ending.compiler, moduleOfNode);
    if (requestedBytes != notMeasured)
        profile.run.failedPath = profile.modules[profile.steps.back().module].path;
    else if (ending.failedNode)
        profile.run.failedPath = profile.modules[moduleOfNode.at(*ending.failedNode)].path;
    if (profile.run.modelFile.empty())
        profile.run.modelFile = profile.modules.front().type;
    return profile;
}

} // namespace lscope
