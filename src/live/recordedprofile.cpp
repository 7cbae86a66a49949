#include "live/recordedprofile.h"

#include "analysis/figures/blocks.h"
#include "analysis/figures/ranges.h"
#include "base/strings.h"
#include "base/units.h"
#include "dryrun/dryprofile.h"
#include "live/compiledkernels.h"
#include "measure/collectivewaits.h"
#include "measure/profileof.h"

#include <algorithm>
#include <format>
#include <set>
#include <utility>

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
        if (firstNode && event.isTimed() && event.thread == 0 && event.key > *firstNode
            && (event.kind == Event::Kind::CallEnd || capture.run.outcome != Outcome::Done))
            mode = Mode::Autograd;
    }
    return mode;
}

void addWaits(std::vector<std::int64_t> waits, Profile &profile)
{
    const std::vector<StepSpan> iterations = iterationsOf(profile);
    if (waits.size() != iterations.size() || (profile.run.device != "cpu" && profile.kernels.empty()))
        return;
    // A wait of the host's holds a GPU up only for as long as that is idle.
    for (std::size_t index = 0; index < waits.size() && profile.run.device != "cpu"; ++index) {
        std::int64_t idleNs = 0;
        for (std::int32_t step = iterations[index].first; step < iterations[index].end; ++step)
            idleNs += std::max<std::int64_t>(profile.steps[step].idleNs, 0);
        waits[index] = std::min(waits[index], idleNs);
    }
    profile.preemptions.hookedWaitNs = std::move(waits);
}

// Workers that did nothing during the recording belong to an earlier epoch, or to another loader.
void addWorkers(Capture &capture, std::span<const WorkerReport> workers)
{
    constexpr std::int64_t reportingNs = 200'000'000; // a worker reports late, and the report is read later still
    const auto loads = [&](bool inWorkers) {
        return std::ranges::any_of(capture.events, [&](const Event &event) {
            return event.kind == Event::Kind::RangeBegin && event.role() == Event::Role::Data
                   && event.has(Event::HasWorkers) == inWorkers;
        });
    };
    if (!loads(true)) {
        capture.run.loaderWorkers = loads(false) ? 0 : notMeasured;
        return;
    }
    const std::int64_t lengthNs =
        std::ranges::find_if(capture.events.rbegin(), capture.events.rend(), &Event::isTimed)->amount;
    std::map<Location, std::int64_t> times;
    std::set<std::int64_t> counts;
    for (const WorkerReport &worker : workers) {
        if (worker.ageNs > lengthNs + reportingNs)
            continue;
        counts.insert(worker.workerCount);
        for (const auto &[location, ns] : worker.times)
            times[location] += ns;
    }
    for (const auto &[location, ns] : times) {
        capture.workerTimes.push_back({ns, static_cast<LocationId>(capture.locations.size())});
        capture.locations.push_back(location);
    }
    capture.run.hasWorkerSamples = !times.empty();
    if (counts.size() == 1)
        capture.run.loaderWorkers = *counts.begin();
}

void tellOfEarlierPeak(std::int64_t earlierBytes, Profile &profile)
{
    constexpr std::int64_t leastBytes = 1 << 20;
    if (const Figure peak = peakOf(profile).bytes; peak && earlierBytes - *peak > std::max(*peak / 20, leastBytes)) {
        profile.run.warnings.push_back(std::format(
            "Memory was higher before these iterations, at {}, as it can be in a warm-up or an evaluation. The script "
            "needs that much to run.",
            formattedBytes(earlierBytes)));
    }
}

} // namespace

void markAsAbstract(Profile &profile)
{
    dropTimes(profile);
    profile.run.device = "meta";
    profile.run.deviceName.clear();
    profile.run.gradientBytes = profile.run.optimizerBytes = notMeasured;
    profile.run.warnings.emplace_back("The model's tensors have no data, as on the meta device, so its MACs and "
                                      "parameters were counted, but no time or memory was measured.");
}

void warnOfDevice(const EventLog::Device &device, Capture &capture)
{
    if (device.name.empty())
        return;
    const auto isOfKind = [](Event::Kind kind) { return [kind](const Event &event) { return event.kind == kind; }; };
    std::vector<std::string> &warnings = capture.run.warnings;
    if (!capture.hasMemory) {
        warnings.emplace_back(
            "Memory was not measured: a GPU's allocator reports to one profiler only, and torch.profiler was on.");
    } else if (!device.hasCounts && std::ranges::none_of(capture.events, isOfKind(Event::Kind::Allocation))
               && capture.run.requestedBytes == notMeasured) {
        capture.hasMemory = false;
        warnings.emplace_back(
            "Memory was not measured: the GPU's allocator reported nothing. If PYTORCH_CUDA_ALLOC_CONF "
            "selects backend:cudaMallocAsync, use the native one.");
    }
    if (capture.deviceNs.empty() && !capture.run.dryRun)
        warnings.emplace_back(
            "The GPU's clock could not be read, so the times are CPU times: they show launches, not kernels.");
}

void completeRun(Capture &capture, const Run &run)
{
    const Run logged = std::exchange(capture.run, run);
    capture.run.origin = logged.origin;
    capture.run.isRecording = logged.isRecording;
    capture.run.requestedBytes = logged.requestedBytes;
    capture.run.reservedBytes = std::max(run.reservedBytes, logged.reservedBytes);
    if (logged.allocatedBytes >= run.allocatedBytes) { // else its highest point came before the log began
        capture.run.allocatedBytes = logged.allocatedBytes;
        capture.run.fragmentedBytes = logged.fragmentedBytes;
    }
    std::ranges::copy(logged.warnings, std::back_inserter(capture.run.warnings));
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
    completeRun(capture, ending.run);
    Run &run = capture.run;
    capture.firstIteration = ending.firstIteration;
    addWorkers(capture, ending.workers);
    addDeviceWork(capture, ending.kernels, recorder.log());
    if (run.dryRun) { // or a pause of the host's would become a step
        run.hasSyncs = true;
        for (Event &event : capture.events)
            event.amount = event.isTimed() ? 0 : event.amount;
    }
    run.mode = modeOf(capture);
    if (run.mode != Mode::Training && !ending.unlessTraining.empty())
        run.warnings.push_back(ending.unlessTraining);
    warnOfDevice(recorder.log().device(), capture);
    if (recorder.log().isFull()) {
        run.warnings.push_back(std::format("Recording stopped at its limit of {} calls, operators and backward nodes, "
                                           "and the code kept running. Record fewer iterations.",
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
    addWaits(recorder.waitsUpTo(ending.iterationEnds), profile);
    tellOfEarlierPeak(capture.earlierPeakBytes, profile);
    if (recorder.isAbstract())
        markAsAbstract(profile);
    if (run.dryRun)
        finishDryRun(profile);
    if (requestedBytes != notMeasured)
        profile.run.failedPath = profile.modules[profile.steps.back().module].path;
    else if (ending.failedNode)
        profile.run.failedPath = profile.modules[moduleOfNode.at(*ending.failedNode)].path;
    if (profile.run.modelFile.empty())
        profile.run.modelFile = profile.modules.front().type;
    return profile;
}

} // namespace lscope
