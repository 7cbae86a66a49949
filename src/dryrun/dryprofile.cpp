#include "dryrun/dryprofile.h"

#include "base/strings.h"

namespace lscope {
namespace {

// Only the hardware's own heuristics know what cuDNN asks for.
void warnOfCudnn(const Profile &profile, DryRun &dry, std::vector<std::string> &warnings)
{
    const auto runs = [&](const auto &isWanted) {
        return std::ranges::any_of(profile.operators,
                                   [&](const Operator &op) { return isWanted(profile.text(op.name)); });
    };
    const auto doubt = [&](const char *text) {
        dry.isExact = false;
        warnings.emplace_back(text);
    };
    if (runs([](auto name) { return isOneOf(name, "aten::lstm aten::gru aten::rnn_tanh aten::rnn_relu"); })) {
        doubt("cuDNN decides how much memory a recurrent layer takes. The dry run counts what its backward pass must "
              "keep, and a real GPU will take more.");
    }
    const Run &run = profile.run;
    const bool isTight =
        run.outcome == Outcome::Done && dry.capacityBytes - run.reservedBytes < run.reservedBytes * 2 / 5;
    if (isTight && runs([](auto name) { return contains(name, "conv") && !contains(name, "convert"); })) {
        doubt("There is less than 40% headroom, and cuDNN's convolution workspaces can take that much. PyTorch then "
              "falls back to slower algorithms, or runs out of memory.");
    }
}

} // namespace

void finishDryRun(Profile &profile)
{
    dropTimes(profile);
    Run &run = profile.run;
    run.threads = 0;
    run.peakRates = publishedPeakRates(run.deviceName, {run.tf32 == "on" || run.tf32 == "matrix products only",
                                                        run.tf32 == "on" || run.tf32 == "convolutions only"});
    if (run.dryRun)
        warnOfCudnn(profile, *run.dryRun, run.warnings);
}

} // namespace lscope
