#include "analysis/findings/verdict.h"

#include "analysis/figures/roofline.h"
#include "base/strings.h"
#include "base/units.h"

#include <format>

namespace lscope {
namespace {

std::string coverageText(const Profile &profile, Coverage coverage)
{
    const Run &run = profile.run;
    const std::string seen = counted(run.warmup + profile.iterations(), "iteration");
    const char *withoutOptimizer = run.mode == Mode::Training
                                       ? "No optimiser step ran, so optimiser state is not counted. "
                                       : "The result covers inference only: no optimiser step ran. ";
    if (run.outcome != Outcome::Done)
        return {};
    switch (coverage) {
    case Coverage::Training:
        return std::format("The result covers the script up to the end of its first {} of training. ", seen);
    case Coverage::Inference:
        return withoutOptimizer;
    case Coverage::CutShort:
        return std::format("{}The script was stopped at the dry run's limit, after {}. ",
                           run.optimizerBytes == notMeasured ? withoutOptimizer : "", seen);
    default:
        return run.isRecording || run.optimizer != Optimizer::None ? "" : withoutOptimizer;
    }
}

} // namespace

std::string fitText(const Run &run)
{
    const DryRun dry = run.dryRun.value_or(DryRun());
    const std::string gpu = dry.contextBytes > 0
                                ? "the " + dry.gpu
                                : std::format("{} of the {}", formattedBytes(dry.capacityBytes), dry.gpu);
    const std::string subject = run.rank == notMeasured || run.worldSize == notMeasured
                                    ? "It"
                                    : std::format("Rank {} of {}", run.rank, withThousands(run.worldSize));
    const char *doubt = dry.isExact ? "" : " This is not exact: see the warnings.";
    if (run.outcome == Outcome::OutOfMemory)
        return std::format("{} does not fit {}.{}", subject, gpu, doubt);
    if (run.outcome != Outcome::Done || run.reservedBytes == notMeasured)
        return std::format("The dry run cannot tell whether it fits {}.", gpu);
    return std::format("{} fits {}, with {} to spare.{}", subject, gpu,
                       formattedBytes(std::max<std::int64_t>(dry.capacityBytes - run.reservedBytes, 0)), doubt);
}

std::string assumptionsText(const Profile &profile)
{
    const DryRun dry = profile.run.dryRun.value_or(DryRun());
    std::string text = coverageText(profile, dry.coverage);
    text += dry.contextBytes == 0 ? "PyTorch can use the whole memory limit: nothing is set aside for the CUDA context."
                                  : std::format("PyTorch can use {}, assuming {} for the CUDA context{}.",
                                                formattedBytes(dry.capacityBytes), formattedBytes(dry.contextBytes),
                                                profile.run.worldSize > 1 ? " and NCCL" : "");
    if (std::ranges::any_of(profile.operators,
                            [&](const Operator &op) { return op.macs > 0 && isConvolution(profile.text(op.name)); }))
        text += " cuDNN's convolution workspaces are not counted. On real GPUs they have added as much as 40%.";
    return text;
}

} // namespace lscope
