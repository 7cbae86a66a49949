#include "analysis/tables/summary.h"

#include "analysis/figures/blocks.h"
#include "analysis/figures/load.h"
#include "analysis/figures/ranges.h"
#include "analysis/figures/reserved.h"
#include "analysis/figures/roofline.h"
#include "analysis/findings/verdict.h"
#include "base/strings.h"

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
    std::vector<std::size_t> disturbed;
    for (std::size_t pass = 0; pass < profile.plainPassNs.size(); ++pass) {
        const auto percent = percentOf(profile.hookedPassNs[pass], profile.plainPassNs[pass]);
        if (!percent)
            continue;
        if (isDisturbedAt(pass, profile.hookedPassNs, profile.preemptions.hookedWaitNs)
            || isDisturbedAt(pass, profile.plainPassNs, profile.preemptions.plainWaitNs))
            disturbed.push_back(ratios.size());
        ratios.push_back(std::llround(std::min(*percent, 1e9) * partsPerPercent));
    }
    const Statistic ratio = statisticWithout(ratios, disturbed);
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

std::string busyWarning(const Load &load, bool isRecording)
{
    if (isRecording) {
        return std::format("The machine was busy: a thread of the program waited for a CPU core for {:.0f}% of its "
                           "time, so the times are too high. Record again when the machine is idle, with no more "
                           "threads and DataLoader workers than free cores.",
                           load.waitPct);
    }
    const std::size_t always = load.alwaysDisturbedSteps.size();
    return std::format("The machine was busy: the model's threads waited for a CPU core for {:.0f}% of their time. "
                       "Disturbed timings are dropped where clean ones exist{}. Measure again when the machine is "
                       "idle, with no more threads than free cores.",
                       load.waitPct,
                       always == 0 ? ""
                                   : std::format(", but {} had none and so {} too slow", counted(always, "call"),
                                                 always == 1 ? "looks" : "look"));
}

std::string whyRowsDiffer(const Summary &summary)
{
    constexpr double mostGapPct = 5;
    const auto sharePct = percentOf(summary.rowsTimeNs, summary.timeNs);
    if (!sharePct || std::abs(*sharePct - 100) <= mostGapPct)
        return {};
    const std::int64_t rows = summary.rowsTimeNs.value_or(0);
    const std::int64_t plain = summary.timeNs.value_or(0);
    const std::int64_t hooked = summary.hookedPass.median.value_or(0);
    std::string reason = "the passes were uneven, and each row is a separate median";
    if (summary.wasBusy)
        reason = "the machine was busy, and it interrupted a whole pass more often than any one row";
    else if (std::abs(hooked - plain) > std::abs(rows - hooked))
        reason = std::format("the rows come from the passes with hooks, which took {}", formattedTime(hooked));
    return std::format("The rows add up to {} and a pass takes {}: {}.", formattedTime(rows), formattedTime(plain),
                       reason);
}

std::string optimizerNameOf(const Profile &profile)
{
    const std::int32_t module = profile.run.isRecording ? moduleOfPhase(profile, Phase::Optimizer) : -1;
    return module < 0 ? std::string(nameOf(profile.run.optimizer)) : lowered(profile.modules[module].type);
}

// Of the iterations that have the figure.
Figure averageOverIterations(const Views &views, Figure Row::*member, Average average)
{
    std::vector<std::int64_t> times;
    for (const Row &range : views.table(View::Ranges)->rows) {
        if (const Figure time = range.*member; time && range.range->kind == RangeKind::Iteration)
            times.push_back(*time);
    }
    const Statistic all = statisticOf(times);
    return average == Average::Median || !all.total ? all.median : *all.total / std::ssize(times);
}

Figure gpuTimeOf(const Views &views, Figure Row::*member, Average average)
{
    const Profile &profile = views.profile();
    if (profile.hostTimes.ns.empty() && profile.kernels.empty())
        return {};
    if (profile.run.isRecording && !views.steps()) // the calls view holds every iteration
        return averageOverIterations(views, member, average);
    const std::vector<Row> &steps = views.table(View::Calls)->rows;
    Figure sum;
    for (const Row &step : steps)
        add(sum, step.*member);
    return member == &Row::kernelTimeNs && std::ranges::any_of(steps, &Row::hasLostKernels) ? Figure() : sum;
}

void setGpuTimes(Summary &summary, const Views &views)
{
    summary.kernelTimeNs = gpuTimeOf(views, &Row::kernelTimeNs, Average::Mean);
    summary.idleTimeNs = gpuTimeOf(views, &Row::idleTimeNs, Average::Mean);
    summary.idlePct = percentOf(summary.idleTimeNs, summary.timeNs);
    // Where the idle time is known, its finding tells where it falls.
    if (const auto busy = percentOf(summary.kernelTimeNs, summary.timeNs); busy && *busy < 50 && !summary.idlePct) {
        summary.waitsForLaunches = true;
        summary.warnings.push_back(std::format(
            "The GPU mostly waits for kernel launches: its kernels run for {:.0f}% of a pass. The times show launch "
            "overhead, so a larger batch or fewer, fused operators will help more than smaller layers.",
            *busy));
    }
}

std::optional<double> compiledOwnedPctOf(const Views &views)
{
    const auto isKernel = [](std::string_view name) { return name.starts_with(compiledKernelPrefix); };
    Figure all;
    Figure owned = 0;
    for (const Row &step : std::ranges::any_of(views.profile().texts, isKernel) ? views.table(View::Calls)->rows
                                                                                : std::span<const Row>()) {
        add(all, isKernel(step.op) ? step.timeNs : Figure());
        add(owned, isKernel(step.op) && !step.settings.empty() ? step.timeNs : Figure());
    }
    return percentOf(owned, all);
}

void addFactsOfOrigin(const Views &views, std::vector<Fact> &facts)
{
    const Run &run = views.profile().run;
    // A figure that does not apply has no unit, and is left out of the text.
    const auto ifAny = [](std::string_view key, std::string_view title, Unit unit, Figure value) {
        return numberFact(key, title, value ? unit : Unit::Text, value);
    };
    facts.insert(facts.end(), {textFact("origin", "Origin", run.dryRun ? dryRunOrigin : nameOf(run.origin)),
                               textFact("outcome", "Outcome", nameOf(run.outcome)),
                               textFact("failed_path", "Failed in", run.failedPath.value_or("")),
                               ifAny("requested_bytes", "Asked for", Unit::Bytes, figure(run.requestedBytes)),
                               ifAny("rank", "Rank", Unit::Number, figure(run.rank))});
    if (!run.isRecording)
        return;
    const PhaseTimes times = phaseTimesOf(views, Average::Median);
    facts.insert(facts.end(),
                 {ifAny("data_time_ns", "Waiting for data, median", Unit::Nanoseconds, times.dataNs),
                  ifAny("other_time_ns", "Outside any module, median", Unit::Nanoseconds, times.otherNs),
                  ifAny("communication_time_ns", "Communication, median", Unit::Nanoseconds, times.communicationNs)});
}

// It is a lower bound, so work without a rate may be left out of it.
Figure leastTimeOf(const Views &views)
{
    const Profile &profile = views.profile();
    const std::vector<Row> &calls = views.table(View::Calls)->rows;
    const std::vector<StepSpan> passes = profile.run.isRecording && !views.steps()
                                             ? iterationsOf(profile)
                                             : std::vector{views.steps().value_or(profile.allSteps())};
    std::vector<std::int64_t> times;
    for (const StepSpan steps : passes) {
        Figure ns;
        for (const Row &step : std::span(calls).subspan(steps.first + 1, steps.end - steps.first)) {
            add(ns, step.computeLimitedNs);
            add(ns, step.memoryLimitedNs);
        }
        times.push_back(ns.value_or(notMeasured));
    }
    return statisticOf(times).median;
}

void addFactsOfAllocator(const Profile &profile, const Summary &summary, std::vector<Fact> &facts)
{
    const Run &run = profile.run;
    if (const ReservedMemory reserved = reservedMemoryOf(run); reserved.tensorBytes) {
        facts.insert(
            facts.end(),
            {numberFact("reserved_tensor_bytes", "Reserved for tensors", Unit::Bytes, reserved.tensorBytes),
             numberFact("reserved_cache_bytes", "Reserved as cache", Unit::Bytes, reserved.cacheBytes),
             numberFact("reserved_fragmented_bytes", "Lost to fragmentation", Unit::Bytes, reserved.fragmentedBytes)});
    }
    if (!run.dryRun)
        return;
    facts.insert(
        facts.end(),
        {textFact("verdict", "Verdict", fitText(run) + ' ' + assumptionsText(profile)),
         textFact("gpu", "Dry run on", run.dryRun->gpu),
         numberFact("capacity_bytes", "Capacity", Unit::Bytes, Figure(run.dryRun->capacityBytes)),
         numberFact("context_bytes", "Assumed for the CUDA context", Unit::Bytes, Figure(run.dryRun->contextBytes)),
         textFact("exact", "Exact", run.dryRun->isExact ? "yes" : "no"),
         textFact("failed_source", "Failed at", run.dryRun->failedSource),
         numberFact("total_ideal_time_ns", "Least possible time", Unit::Nanoseconds, summary.leastTimeNs)});
}

void addFactsOfLimits(const Views &views, std::vector<Fact> &facts)
{
    const PeakRates &rates = views.profile().run.peakRates;
    if (!rates.areKnown())
        return;
    const Row &root = views.table(View::Tree)->rows.front();
    const std::vector<std::string_view> types = productTypesOf(views.profile());
    const ProductRate *rate = types.empty() ? nullptr : rates.rateOf(types.front());
    facts.insert(facts.end(), {numberFact("ideal_time_ns", "Ideal time", Unit::Nanoseconds, idealTimeOf(root)),
                               numberFact("efficiency_pct", "Efficiency", Unit::Percent, efficiencyPctOf(root)),
                               textFact("peak_rates", "Peak rates", sourceOf(rates)),
                               numberFact("peak_macs_per_s", "Peak matmul rate", Unit::MacsPerSecond,
                                          rate ? Figure(std::llround(rate->best())) : Figure()),
                               numberFact("peak_bytes_per_s", "Bandwidth", Unit::BytesPerSecond,
                                          Figure(std::llround(rates.bandwidths.back().bytesPerSecond)))});
}

std::vector<std::string> uncountedOperatorWarnings(const Views &views)
{
    std::vector<std::string> warnings;
    if (views.profile().run.origin == Origin::Trace) { // which can have hundreds of bare kernels
        std::vector<Row> rows;
        std::ranges::copy_if(views.table(View::Operators)->rows, std::back_inserter(rows),
                             [](const Row &row) { return row.hasUncountedMacs || row.hasUncountedBackwardMacs; });
        std::ranges::stable_sort(rows, std::ranges::greater(), steadyTimeOf);
        const auto named = std::span(rows).first(std::min<std::size_t>(rows.size(), 3));
        return {std::format("The MACs leave out {} whose multiply-accumulates cannot be counted from a trace: {}{}.",
                            counted(rows.size(), "operator"),
                            joined(named, ", ", [](const Row &row) { return shortened(row.op, 50); }),
                            named.size() < rows.size() ? " and others" : "")};
    }
    for (const Row &row : views.table(View::Operators)->rows) {
        if (row.hasUncountedBackwardMacs)
            warnings.push_back(std::format("{} probably does multiply-accumulates, but Layerscope has no formula for "
                                           "it, so the backward MACs leave it out.",
                                           row.op));
        if (!row.hasUncountedMacs)
            continue;
        const std::string share =
            row.totalPct ? std::format(" ({} of the time)", formatted(Unit::Percent, *row.totalPct)) : "";
        warnings.push_back(std::format(
            "{}{} probably does multiply-accumulates, but Layerscope has no formula for it, so the MACs leave it out.",
            row.op, share));
    }
    return warnings;
}

} // namespace

PhaseTimes phaseTimesOf(const Views &views, Average average)
{
    const std::vector<Row> &tree = views.folded(false).table(View::Tree)->rows;
    const auto inBackward = [&](const Row &row) {
        return average == Average::Mean ? row.totalBackwardNs : row.backwardTimeNs;
    };
    const auto outsideBackward = [&](const Row &row) {
        return average == Average::Mean && row.timeNs ? row.totalTimeNs.value_or(0) - inBackward(row).value_or(0)
                                                      : row.timeNs;
    };
    PhaseTimes times{outsideBackward(tree.front()), inBackward(tree.front())};
    for (const auto &[phase, time] : {std::pair(Phase::Optimizer, &times.optimizerNs),
                                      {Phase::Data, &times.dataNs},
                                      {Phase::Other, &times.otherNs}}) {
        const std::int32_t module = moduleOfPhase(views.profile(), phase);
        *time = module < 0 ? Figure() : outsideBackward(tree[module]);
        if (*time)
            add(times.forwardNs, -time->value_or(0));
    }
    // A script's first batch is loaded before its recording starts.
    if (times.dataNs == 0)
        times.dataNs = {};
    if (const auto row = std::ranges::find(tree, communicationPath, &Row::path); row != tree.end()) {
        times.communicationNs = average == Average::Mean ? row->totalTimeNs : steadyTimeOf(*row);
        add(times.forwardNs, -outsideBackward(*row).value_or(0));
        add(times.backwardNs, inBackward(*row) ? Figure(-inBackward(*row).value_or(0)) : Figure());
    }
    return times;
}

Summary summaryOf(const Views &views)
{
    const Profile &profile = views.profile();
    const Row &root = views.table(View::Tree)->rows.front();
    Summary summary{.plainPass = plainPassOf(profile),
                    .hookedPass = hookedPassOf(profile),
                    .macs = profile.steps.empty() ? 0 : root.macs,
                    .hasUncountedMacs = root.hasUncountedMacs,
                    .warnings = profile.run.warnings};
    setOverhead(summary, profile);
    if (const Load load = loadOf(profile); load.isBusy) {
        summary.wasBusy = true;
        summary.warnings.insert(summary.warnings.begin(), busyWarning(load, profile.run.isRecording));
    }
    summary.rowsTimeNs = root.totalTimeNs;
    if (views.steps()) { // no pass has been timed over those alone
        summary.plainPass = summary.hookedPass = {summary.rowsTimeNs};
        summary.overheadPct.reset();
    }
    summary.timeNs = profile.run.isRecording ? views.table(View::Tree)->wholeNs : summary.plainPass.median;
    if (profile.run.isRecording && !views.steps() && summary.timeNs && profile.iterations() > 1) {
        const auto [least, most] = std::ranges::minmax(profile.hookedPassNs);
        summary.iterationNs = least == notMeasured ? std::nullopt : std::optional(std::pair(least, most));
    }
    summary.totalMacs = profile.steps.empty() ? 0 : root.totalMacs;
    summary.whyRowsDiffer = whyRowsDiffer(summary);

    const Peak peak = peakOf(profile, views.steps());
    summary.peakBytes = peak.bytes;
    summary.peakStep = peak.step;
    setGpuTimes(summary, views);
    summary.leastTimeNs = profile.run.dryRun ? leastTimeOf(views) : Figure();
    summary.compiledOwnedPct = compiledOwnedPctOf(views);
    if (profile.run.hasShapes && (summary.hasUncountedMacs || root.hasUncountedBackwardMacs)) {
        for (std::string &warning : uncountedOperatorWarnings(views))
            summary.warnings.push_back(std::move(warning));
    }
    return summary;
}

std::optional<HeadlineMacs> headlineMacsOf(const Views &views, const Summary &summary)
{
    const Row &root = views.table(View::Tree)->rows.front();
    const bool isTraining = views.profile().run.mode == Mode::Training;
    if (summary.totalMacs) {
        return HeadlineMacs{macsText(*summary.totalMacs, root.hasUncountedMacs || root.hasUncountedBackwardMacs),
                            isTraining ? "with backward" : ""};
    }
    if (summary.macs)
        return HeadlineMacs{macsText(*summary.macs, root.hasUncountedMacs), isTraining ? "without backward" : ""};
    return std::nullopt;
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
    const PhaseTimes times = phaseTimesOf(views);
    if (run.dryRun) {
        return std::format("Gradients {}, optimiser state {}.", shown(figure(run.gradientBytes), Unit::Bytes),
                           shown(figure(run.optimizerBytes), Unit::Bytes));
    }
    const std::string phases = std::format("Forward {}, backward {}", shown(times.forwardNs, Unit::Nanoseconds),
                                           shown(times.backwardNs, Unit::Nanoseconds));
    const std::string gradients = shown(figure(run.gradientBytes), Unit::Bytes);
    if (run.isRecording) {
        std::string text = phases;
        for (const auto &[name, time] : {std::pair("optimiser", times.optimizerNs),
                                         {"data", times.dataNs},
                                         {"communication", times.communicationNs},
                                         {"other", times.otherNs}})
            text += time ? std::format(", {} {}", name, formattedTime(*time)) : "";
        return text + '.';
    }
    if (run.optimizer != Optimizer::None) {
        return std::format("{}, {} {}. Gradients {}, optimiser state {}.", phases, titleOf(run.optimizer),
                           shown(times.optimizerNs, Unit::Nanoseconds), gradients,
                           shown(figure(run.optimizerBytes), Unit::Bytes));
    }
    const OptimiserState state = optimiserStateOf(run);
    return std::format("{}, gradients {}. No optimiser ran. Its state would add {} for SGD with momentum, "
                       "or {} for Adam (calculated, not measured).",
                       phases, gradients, shown(state.sgdMomentumBytes, Unit::Bytes),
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
        numberFact("threads", "Threads", Unit::Number, run.threads > 0 ? Figure(run.threads) : Figure()),
        numberFact("warmup", run.isRecording ? "Warm-up iterations" : "Warm-up passes", Unit::Number,
                   figure(run.warmup)),
        numberFact("iterations", run.isRecording ? "Iterations" : "Timed passes", Unit::Number,
                   Figure(profile.iterations())),
        numberFact("time_ns", "Time", Unit::Nanoseconds, summary.timeNs),
        numberFact("time_spread_pct", "Spread", Unit::Percent, summary.plainPass.spreadPct),
        numberFact("hooked_time_ns", run.isRecording ? "Median iteration" : "Time with hooks", Unit::Nanoseconds,
                   summary.hookedPass.median),
        numberFact("overhead_pct", "Hooks add", Unit::Change, summary.overheadPct),
        numberFact("initial_bytes",
                   run.isRecording          ? "In use at the start"
                   : run.optimizerBytes > 0 ? "Weights, state and inputs"
                                            : "Weights and inputs",
                   Unit::Bytes, figure(run.initialBytes)),
        numberFact("peak_bytes", "Peak memory", Unit::Bytes, summary.peakBytes),
        textFact("peak_path", "Peak at", peakModule.path),
        numberFact("params", "Parameters", Unit::Count, figure(root.params)),
        numberFact("param_bytes", "Parameter bytes", Unit::Bytes, figure(root.paramBytes)),
        numberFact("macs", run.mode == Mode::Training ? "MACs without backward" : "MACs", Unit::Macs, summary.macs),
        numberFact("steps", "Calls", Unit::Number, Figure(profile.steps.size())),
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
        const PhaseTimes times = phaseTimesOf(views, Average::Median);
        const OptimiserState state = optimiserStateOf(run);
        facts.insert(facts.end(),
                     {numberFact("forward_time_ns", "Forward, median", Unit::Nanoseconds, times.forwardNs),
                      numberFact("backward_time_ns", "Backward, median", Unit::Nanoseconds, times.backwardNs),
                      numberFact("gradient_bytes", "Gradients", Unit::Bytes, figure(run.gradientBytes)),
                      numberFact("calculated_sgd_momentum_bytes", "SGD momentum, calculated", Unit::Bytes,
                                 state.sgdMomentumBytes),
                      numberFact("calculated_adam_bytes", "Adam state, calculated", Unit::Bytes, state.adamBytes),
                      textFact("optimizer", "Optimiser", optimizerNameOf(profile))});
        if (run.optimizer != Optimizer::None || times.optimizerNs
            || (run.dryRun && run.optimizerBytes != notMeasured)) {
            facts.insert(
                facts.end(),
                {numberFact("optimizer_time_ns", "Optimiser step, median", Unit::Nanoseconds, times.optimizerNs),
                 numberFact("optimizer_bytes", "Optimiser state", Unit::Bytes, figure(run.optimizerBytes))});
        }
    }
    if (run.device != "cpu") {
        facts.insert(facts.end(),
                     {numberFact("host_time_ns", "Host, median", Unit::Nanoseconds,
                                 gpuTimeOf(views, &Row::hostTimeNs, Average::Median)),
                      numberFact("kernel_time_ns", "Kernel, median", Unit::Nanoseconds,
                                 gpuTimeOf(views, &Row::kernelTimeNs, Average::Median)),
                      numberFact("reserved_bytes", "Reserved memory", Unit::Bytes, figure(run.reservedBytes)),
                      textFact("tf32", "TF32", run.tf32),
                      textFact("cudnn_benchmark", "cuDNN benchmark", run.cudnnBenchmark)});
    }
    if (const Figure idleNs = gpuTimeOf(views, &Row::idleTimeNs, Average::Median); summary.idlePct) {
        facts.insert(facts.end(), {numberFact("idle_time_ns", "GPU idle, median", Unit::Nanoseconds, idleNs),
                                   numberFact("idle_pct", "GPU idle, median share", Unit::Percent,
                                              percentOf(idleNs, summary.plainPass.median))});
    }
    if (!profile.preemptions.hookedWaitNs.empty())
        facts.push_back(
            numberFact("wait_pct", "Waiting for a CPU core", Unit::Percent, std::optional(loadOf(profile).waitPct)));
    facts.push_back(numberFact("total_macs", "Total MACs", Unit::Macs, summary.totalMacs));
    addFactsOfOrigin(views, facts);
    addFactsOfLimits(views, facts);
    addFactsOfAllocator(profile, summary, facts);
    if (summary.compiledOwnedPct)
        facts.push_back(numberFact("compiled_owned_pct", "Compiled time attributed to modules", Unit::Percent,
                                   summary.compiledOwnedPct));
    if (!summary.whyRowsDiffer.empty())
        facts.push_back(textFact("note", "Note", summary.whyRowsDiffer));
    for (const std::string &warning : summary.warnings)
        facts.push_back(textFact("warning", "Warning", warning));
    return facts;
}

} // namespace lscope
