#include "analysis/summary.h"

#include "profile/strings.h"

#include <cmath>
#include <format>

namespace lscope {
namespace {

template<typename Number>
Fact numberFact(std::string_view key, std::string_view title, Unit unit, std::optional<Number> value)
{
    Fact fact{key, title, unit, {}};
    if (value)
        fact.value = *value;
    return fact;
}

Fact textFact(std::string_view key, std::string_view title, std::string_view value)
{
    return {key, title, Unit::Text, std::string(value)};
}

// Each hooked pass against the plain one beside it, so that a machine that drifts affects both alike.
void setOverhead(Summary &summary, const Profile &profile)
{
    constexpr double partsPerPercent = 1e4;
    std::vector<std::int64_t> ratios;
    for (std::size_t pass = 0; pass < profile.iterations(); ++pass) {
        if (const auto percent = percentOf(profile.hookedPassNs[pass], profile.plainPassNs[pass]))
            ratios.push_back(std::llround(std::min(*percent, 1e9) * partsPerPercent));
    }
    const Statistic ratio = statisticOf(ratios);
    if (!ratio.median)
        return;
    const double overhead = static_cast<double>(*ratio.median) / partsPerPercent - 100;
    summary.overheadPct = overhead;
    if (ratio.spreadPct) {
        // For normal noise, this is three standard errors of the median.
        const double marginPct = 5.6 * *ratio.spreadPct / std::sqrt(static_cast<double>(ratios.size()));
        summary.isOverheadNoise = overhead <= marginPct;
    }
}

std::vector<std::string> uncountedOperatorWarnings(const Views &views)
{
    std::vector<std::string> warnings;
    for (const Row &row : views.table(View::Operators)->rows) {
        if (!row.hasUncountedMacs)
            continue;
        const std::string share =
            row.timePct ? std::format(" ({} of the time)", formatted(Unit::Percent, *row.timePct)) : "";
        warnings.push_back(std::format(
            "{}{} probably multiplies matrices but has no formula, so the MACs leave it out.", row.op, share));
    }
    return warnings;
}

} // namespace

Summary summaryOf(const Views &views)
{
    const Profile &profile = views.profile();
    const Row &root = views.table(View::Tree)->rows.front();
    Summary summary{.plainPass = statisticOf(profile.plainPassNs),
                    .hookedPass = statisticOf(profile.hookedPassNs),
                    .macs = profile.steps.empty() ? 0 : root.macs,
                    .hasUncountedMacs = root.hasUncountedMacs,
                    .warnings = profile.run.warnings};
    setOverhead(summary, profile);

    summary.peakBytes = figure(profile.run.initialBytes);
    for (std::int32_t index = 0; index < std::ssize(profile.steps); ++index) {
        const Figure peak = figure(profile.steps[index].memory.peakBytes);
        // The highest point may lie in the very step that was missed.
        if (!peak) {
            summary.peakBytes.reset();
            summary.peakStep = -1;
            break;
        }
        if (peak > summary.peakBytes) {
            summary.peakBytes = peak;
            summary.peakStep = index;
        }
    }
    if (const auto busy = percentOf(root.kernelTimeNs, summary.plainPass.median); busy && *busy < 50) {
        summary.warnings.push_back(
            std::format("The GPU mostly waits for launches: its kernels fill {:.0f}% of a pass. The times show the "
                        "cost of launching, "
                        "so a larger batch or fewer, fused operators will help more than smaller layers.",
                        *busy));
    }
    if (summary.hasUncountedMacs) {
        for (std::string &warning : uncountedOperatorWarnings(views))
            summary.warnings.push_back(std::move(warning));
    }
    return summary;
}

std::string overheadText(double percent)
{
    return std::format("{}{:.1f}%", percent <= -0.05 ? "−" : "+", std::abs(percent));
}

Cell Fact::cell() const
{
    return std::visit([](const auto &held) -> Cell { return held; }, value);
}

std::vector<Fact> factsOf(const Views &views)
{
    const Profile &profile = views.profile();
    const Run &run = profile.run;
    const Summary summary = summaryOf(views);
    const Module &root = profile.modules.front();
    const Module &peakModule = summary.peakStep < 0 ? root : profile.modules[profile.steps[summary.peakStep].module];
    std::vector<Fact> facts{
        textFact("model", "Model", run.modelFile),
        textFact("method", "Method", run.method),
        textFact("device", "Device", run.device),
        textFact("device_name", "Hardware", run.deviceName),
        textFact("mode", "Mode", nameOf(run.mode)),
        numberFact("threads", "Threads", Unit::Number, Figure(run.threads)),
        numberFact("warmup", "Warm-up passes", Unit::Number, Figure(run.warmup)),
        numberFact("iterations", "Timed passes", Unit::Number, Figure(profile.iterations())),
        numberFact("time_ns", "Time", Unit::Nanoseconds, summary.plainPass.median),
        numberFact("time_spread_pct", "Spread", Unit::Percent, summary.plainPass.spreadPct),
        numberFact("hooked_time_ns", "Time with hooks", Unit::Nanoseconds, summary.hookedPass.median),
        numberFact("overhead_pct", "Hooks add", Unit::Percent, summary.overheadPct),
        numberFact("initial_bytes", "Weights and inputs", Unit::Bytes, figure(run.initialBytes)),
        numberFact("peak_bytes", "Peak memory", Unit::Bytes, summary.peakBytes),
        textFact("peak_path", "Peak at", peakModule.path),
        numberFact("params", "Parameters", Unit::Count, Figure(root.params)),
        numberFact("param_bytes", "Parameter bytes", Unit::Bytes, Figure(root.paramBytes)),
        numberFact("macs", "MACs", Unit::Macs, summary.macs),
        numberFact("steps", "Steps", Unit::Number, Figure(profile.steps.size())),
        textFact("libraries", "Libraries", run.libraries),
        textFact("date", "Measured", run.date),
    };
    if (run.device != "cpu") {
        const Row &whole = views.table(View::Tree)->rows.front();
        facts.insert(facts.end(),
                     {numberFact("host_time_ns", "Host time", Unit::Nanoseconds, whole.hostTimeNs),
                      numberFact("kernel_time_ns", "Kernel time", Unit::Nanoseconds, whole.kernelTimeNs),
                      numberFact("reserved_bytes", "Reserved memory", Unit::Bytes, figure(run.reservedBytes)),
                      textFact("tf32", "TF32", run.tf32),
                      textFact("cudnn_benchmark", "cuDNN benchmark", run.cudnnBenchmark)});
    }
    for (const std::string &warning : summary.warnings)
        facts.push_back(textFact("warning", "Warning", warning));
    return facts;
}

} // namespace lscope
