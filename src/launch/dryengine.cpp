#include "launch/dryengine.h"

#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"
#include "dryrun/dryprofile.h"
#include "dryrun/gpuchoice.h"
#include "launch/localengine.h"

#include <unistd.h>

#include <format>

namespace lscope {
namespace {

class DryEngine final : public Engine
{
public:
    explicit DryEngine(const GpuModel &gpu)
        : m_gpu(gpu)
    {}

    Machine machine(const Job &job) override { return m_engine->machine(job); }
    std::vector<Check> check(const std::string & /*device*/, const Job & /*job*/) override { throw withoutTimes(); }
    ProfilePair profileInTurn(const InTurn & /*request*/, const Job & /*job*/) override { throw withoutTimes(); }
    void close() override { m_engine->close(); }

    // The memory limit is the GPU's.
    ModelDescription open(const ModelSource &source, const Job &job) override
    {
        m_plan = plannedDryRun(m_gpu, source.memoryLimit);
        prepareVirtualGpu(m_plan, nullptr);
        if (const Machine own = machine(job); own.devices.front().id == "cpu") {
            throw Error(
                std::format("A dry run needs a CUDA build of PyTorch (but no GPU), and this is {}.", own.libraries),
                "Install Layerscope's wheel in an environment with pip's PyTorch for Linux, or load the model in a "
                "script and dry-run the script in such an environment.");
        }
        return m_engine->open({source.file, source.libraries}, job);
    }

    Profile profile(const Settings &given, const Job &job) override
    {
        Settings settings = given;
        settings.device = "cuda";
        settings.isDryRun = true;
        settings.isTimed = settings.optimized = false;
        try {
            Profile profile = m_engine->profile(settings, job);
            const bool isExact = profile.run.dryRun.value_or(m_plan).isExact;
            profile.run.dryRun.emplace(m_plan).isExact = isExact;
            finishDryRun(profile);
            return profile;
        } catch (const Error &error) {
            Problem problem = error.problem();
            if (problem.cause == Cause::OutOfMemory) {
                problem.hint =
                    std::format("In this dry run, PyTorch can use {} of the {}. Try a smaller batch or input.",
                                formattedBytes(m_plan.capacityBytes), m_plan.gpu);
            }
            throw Error(problem);
        }
    }

private:
    static Error withoutTimes() { return Error::usage("A dry run measures no time.", "Choose a real device."); }

    const GpuModel &m_gpu;
    DryRun m_plan;
    std::unique_ptr<Engine> m_engine = makeLocalEngine();
};

} // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): no thread has started yet
void moveToVirtualGpu(const std::string &gpu, char **arguments)
{
    constexpr const char *hasMoved = "LAYERSCOPE_IN_DRY_RUN";
    if (std::getenv(hasMoved) != nullptr)
        return;
    for (const auto &[name, value] : virtualGpuVariables(dryRunGpuNamed(gpu), programFolder()))
        ::setenv(name.c_str(), value.c_str(), 1);
    ::setenv(hasMoved, "1", 1);
    ::execv("/proc/self/exe", arguments);
    throw Error("Cannot start the dry run's process: " + lowered(std::generic_category().message(errno)) + '.', "");
}
// NOLINTEND(concurrency-mt-unsafe)

std::unique_ptr<Engine> makeDryEngine(const std::string &gpu)
{
    return std::make_unique<DryEngine>(dryRunGpuNamed(gpu));
}

} // namespace lscope
