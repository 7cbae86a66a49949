#include "script/passes/kernelpass.h"

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"

#include <torch/csrc/autograd/profiler_kineto.h>

namespace lscope {
namespace {

// Kineto must be started and stopped on one thread.
Capture runUnderKineto(Repetition &repetition, const Device &device, const std::string &traceFile)
{
    namespace kineto = torch::autograd::profiler;
    const kineto::ProfilerConfig config(kineto::ProfilerState::KINETO);
    const std::set activities{kineto::ActivityType::CUDA};
    device.synchronize();
    // Kineto reads it once. Otherwise it prints a line at each start and stop.
    setenv("KINETO_LOG_LEVEL", "6", 0); // NOLINT(concurrency-mt-unsafe): the worker's other threads only wait
    kineto::prepareProfiler(config, activities);
    kineto::enableProfiler(config, activities);
    Capture capture;
    try {
        capture = repetition.runForKernels([&] { device.synchronize(); });
    } catch (...) {
        kineto::disableProfiler();
        throw;
    }
    kineto::disableProfiler()->save(traceFile);
    return capture;
}

} // namespace

void measureKernels(Repetition &repetition, const Device &device, bool areWanted, Profile &profile)
{
    std::vector<std::string> &warnings = profile.run.warnings;
    const std::string givenUp = "Kernel times were not measured: ";
    // Kineto leaves CUPTI attached, and detaching it is known to hang.
    static bool hasTraced = false;
    if (hasTraced) {
        warnings.emplace_back("An earlier run left CUPTI attached to this process, which slows launches. Host times, "
                              "and the times of layers that wait for launches, are most accurate in a new process.");
    }
    if (!areWanted)
        return warnings.push_back(givenUp + "that would slow the launches of the sweep's other points.");
    hasTraced = true;
    try {
        const TemporaryFolder folder;
        const std::string file = folder.path() / "kernels.json";
        repetition.addKernels(runUnderKineto(repetition, device, file), {{file}}, profile);
    } catch (const std::exception &error) {
        if (currentProblem().kind == ProblemKind::Cancelled || device.isLost())
            throw;
        warnings.push_back(givenUp + printable(shortened(firstLine(error.what()), 300)));
    }
}

} // namespace lscope
