#include "analysis/summary.h"

#include "analysis/blocks.h"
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

    const Peak peak = peakOf(profile);
    summary.peakBytes = peak.bytes;
    summary.peakStep = peak.step;
    if (!profile.hostTimes.ns.empty() || !profile.kernels.empty()) {
        for (const Row &step : views.table(View::Calls)->rows) {
            add(summary.hostTimeNs, step.hostTimeNs);
            add(summary.kernelTimeNs, step.kernelTimeNs);
        }
    }
    if (const auto busy = percentOf(summary.kernelTimeNs, summary.plainPass.median); busy && *busy < 50) {
        summary.waitsForLaunches = true;
        summary.warnings.push_back(std::format(
            "The GPU mostly waits for launches: its kernels fill {:.0f}% of a pass. The times show the "
            "cost of launching, so a larger batch or fewer, fused operators will help more than smaller layers.",
            *busy));
    }
    if (summary.hasUncountedMacs) {
        for (std::string &warning : uncountedOperatorWarnings(views))
            summary.warnings.push_back(std::move(warning));
    }
    return summary;
}

OptimiserState optimiserStateOf(const Run &run)
{
    if (run.gradientBytes == notMeasured)
        return {};
    return {run.gradientBytes, 2 * run.gradientBytes};
}

std::string trainingText(const Views &views)
{
    const Run &run = views.profile().run;
    if (run.mode != Mode::Training)
        return {};
    const auto shown = [](Figure value, Unit unit) {
        return value ? displayText(toCell(value), unit) : "not measured";
    };
    const Row &root = views.table(View::Tree)->rows.front();
    const OptimiserState state = optimiserStateOf(run);
    return std::format(
        "Forward {}, backward {}, gradients {}. An optimiser's state would add (calculated, not measured): "
        "plain SGD nothing, SGD with momentum {}, Adam {}.",
        shown(root.timeNs, Unit::Nanoseconds), shown(root.backwardTimeNs, Unit::Nanoseconds),
        shown(figure(run.gradientBytes), Unit::Bytes), shown(state.sgdMomentumBytes, Unit::Bytes),
        shown(state.adamBytes, Unit::Bytes));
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
        numberFact("overhead_pct", "Hooks add", Unit::Change, summary.overheadPct),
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
    if (!run.dtype.empty())
        facts.push_back(textFact("dtype", "Converted to", run.dtype));
    if (run.channelsLast)
        facts.push_back(textFact("memory_format", "Memory format", "channels_last"));
    if (!profile.optimizedPassNs.empty()) {
        const Statistic optimized = statisticOf(profile.optimizedPassNs);
        facts.insert(facts.end(),
                     {numberFact("optimized_time_ns", "Time, optimised", Unit::Nanoseconds, optimized.median),
                      numberFact("optimized_spread_pct", "Spread, optimised", Unit::Percent, optimized.spreadPct)});
    }
    if (run.mode == Mode::Training) {
        const Row &whole = views.table(View::Tree)->rows.front();
        const OptimiserState state = optimiserStateOf(run);
        facts.insert(facts.end(),
                     {numberFact("forward_time_ns", "Forward time", Unit::Nanoseconds, whole.timeNs),
                      numberFact("backward_time_ns", "Backward time", Unit::Nanoseconds, whole.backwardTimeNs),
                      numberFact("gradient_bytes", "Gradients", Unit::Bytes, figure(run.gradientBytes)),
                      numberFact("calculated_sgd_momentum_bytes", "SGD momentum, calculated", Unit::Bytes,
                                 state.sgdMomentumBytes),
                      numberFact("calculated_adam_bytes", "Adam state, calculated", Unit::Bytes, state.adamBytes)});
    }
    if (run.device != "cpu") {
        facts.insert(facts.end(),
                     {numberFact("host_time_ns", "Host time", Unit::Nanoseconds, summary.hostTimeNs),
                      numberFact("kernel_time_ns", "Kernel time", Unit::Nanoseconds, summary.kernelTimeNs),
                      numberFact("reserved_bytes", "Reserved memory", Unit::Bytes, figure(run.reservedBytes)),
                      textFact("tf32", "TF32", run.tf32),
                      textFact("cudnn_benchmark", "cuDNN benchmark", run.cudnnBenchmark)});
    }
    for (const std::string &warning : summary.warnings)
        facts.push_back(textFact("warning", "Warning", warning));
    return facts;
}

} // namespace lscope
