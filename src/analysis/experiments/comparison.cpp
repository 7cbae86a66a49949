#include "analysis/experiments/comparison.h"

#include "analysis/figures/blocks.h"
#include "analysis/figures/load.h"
#include "analysis/figures/noise.h"
#include "analysis/figures/roofline.h"
#include "base/alignment.h"
#include "base/strings.h"
#include "base/units.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>
#include <unordered_map>

namespace lscope {
namespace {

struct Details
{
    std::vector<std::shared_ptr<const Table>> sources;
    std::vector<Change> changes;
};

std::string inputsOf(const Run &run)
{
    return joined(run.inputs, ", ", [](const Input &input) { return input.text; });
}

std::vector<std::string> differencesBetween(const Run &before, const Run &after)
{
    using Read = std::string (*)(const Run &);
    constexpr auto conditions = std::to_array<std::pair<std::string_view, Read>>({
        {"measured as",
         [](const Run &run) { return std::string(run.isRecording ? "a recording" : "a repeated pass"); }},
        {"outcome", [](const Run &run) { return std::string(nameOf(run.outcome)); }},
        {"method", [](const Run &run) { return run.method; }},
        {"input", inputsOf},
        {"device", [](const Run &run) { return std::format("{} ({})", run.device, run.deviceName); }},
        {"mode", [](const Run &run) { return std::string(nameOf(run.mode)); }},
        {"optimiser",
         [](const Run &run) { return std::string(run.mode == Mode::Training ? nameOf(run.optimizer) : ""); }},
        {"threads", [](const Run &run) { return std::to_string(run.threads); }},
        {"precision", [](const Run &run) { return run.dtype.empty() ? "original" : run.dtype; }},
        {"memory format", [](const Run &run) { return std::string(run.channelsLast ? "channels-last" : "original"); }},
        {"TF32", [](const Run &run) { return run.tf32; }},
        {"cuDNN benchmark", [](const Run &run) { return run.cudnnBenchmark; }},
        {"libraries", [](const Run &run) { return run.libraries; }},
    });
    std::vector<std::string> differences;
    for (const auto &[name, read] : conditions) {
        const std::string was = read(before);
        const std::string is = read(after);
        if (was != is && !was.empty() && !is.empty())
            differences.push_back(printable(std::format("{} {} → {}", name, shortened(was, 80), shortened(is, 80))));
    }
    return differences;
}

double comparedTimeOf(const Row &row, bool withBackward)
{
    return static_cast<double>((withBackward ? steadyTimeOf(row) : row.timeNs).value_or(0));
}

bool isControl(const Change &change)
{
    constexpr std::int64_t shortestNs = 5000;
    const Row *was = change.before;
    const Row *is = change.after;
    return was != nullptr && is != nullptr && was->selfTimeNs == was->timeNs
           && std::min(was->timeNs, is->timeNs) > shortestNs && was->type == is->type && was->macs == is->macs
           && was->paramBytes == is->paramBytes && was->inputShapes == is->inputShapes
           && was->outputBytes == is->outputBytes;
}

Drift driftOf(const std::vector<Change> &changes, bool hasSameConditions)
{
    std::vector<double> controls;
    for (const Change &change : changes) {
        if (hasSameConditions && isControl(change))
            controls.push_back(std::log(comparedTimeOf(*change.after, false) / comparedTimeOf(*change.before, false)));
    }
    return Drift::from(std::move(controls));
}

Verdict verdictOn(const Timed &before, const Timed &after, const Drift &drift)
{
    return !hasChanged(before, after, drift) ? Verdict::Same : after.ns > before.ns ? Verdict::Slower : Verdict::Faster;
}

// Medians judge, but a recording shows its means. A verdict that those contradict would mislead.
Verdict confirmedBy(Figure beforeNs, Figure afterNs, Verdict verdict)
{
    return verdict == (afterNs > beforeNs ? Verdict::Slower : Verdict::Faster) ? verdict : Verdict::Same;
}

// The later profile's modules in order, and then those that it lacks.
std::vector<Change> paired(const Table &before, const Table &after)
{
    std::unordered_map<std::string_view, const Row *> unpaired;
    for (const Row &row : before.rows)
        unpaired.emplace(row.path, &row);
    std::vector<Change> changes;
    for (const Row &row : after.rows) {
        const auto was = unpaired.extract(row.path);
        changes.push_back({was ? was.mapped() : nullptr, &row, Verdict::Added});
    }
    for (const Row &row : before.rows) {
        if (unpaired.contains(row.path))
            changes.push_back({&row, nullptr, Verdict::Removed});
    }
    return changes;
}

double busyShareOf(const Profile &profile)
{
    const Load load = loadOf(profile);
    return load.isBusy ? load.waitShare : 0;
}

std::int64_t hostBytesOf(const Row &row, const Profile &profile)
{
    Figure bytes = row.layerBytes;
    add(bytes, row.scratchBytes);
    return profile.run.device == "cpu" ? bytes.value_or(0) : 0;
}

void judge(std::vector<Change> &changes, const Table &treeBefore, const Table &treeAfter, const Drift &drift)
{
    const Profile &before = *treeBefore.profile;
    const Profile &after = *treeAfter.profile;
    const bool withBackward = before.run.mode == Mode::Training && after.run.mode == Mode::Training;
    const auto stepsBefore = stepCountsOf(treeBefore);
    const auto stepsAfter = stepCountsOf(treeAfter);
    const double busyBefore = busyShareOf(before);
    const double busyAfter = busyShareOf(after);
    for (Change &change : changes) {
        if (change.before == nullptr || change.after == nullptr)
            continue;
        const Timed was{comparedTimeOf(*change.before, withBackward), change.before->timeSpreadPct,
                        stepsBefore[change.before - treeBefore.rows.data()], busyBefore,
                        hostBytesOf(*change.before, before)};
        const Timed is{comparedTimeOf(*change.after, withBackward), change.after->timeSpreadPct,
                       stepsAfter[change.after - treeAfter.rows.data()], busyAfter, hostBytesOf(*change.after, after)};
        change.verdict = verdictOn(was, is, drift);
        if (before.run.mode == after.run.mode)
            change.verdict = confirmedBy(change.before->totalTimeNs, change.after->totalTimeNs, change.verdict);
        if (change.before->timeNs && change.after->timeNs)
            change.thresholdPct = thresholdPct(was, is, drift);
    }
}

// The pairs overrule the allowances for drift and load.
void judgeInPairs(Comparison &comparison, std::vector<Change> &changes, const Table &before, const Table &after)
{
    const auto halfWidthOf = [](const PairedChange &change) {
        return change.lowPct && change.highPct ? std::optional((*change.highPct - *change.lowPct) / 2) : std::nullopt;
    };
    const PairedChange whole = pairedChange(*before.profile, *after.profile);
    comparison.paired = whole;
    comparison.verdict = whole.verdict();
    comparison.thresholdPct = halfWidthOf(whole).value_or(comparison.thresholdPct);
    comparison.commonDriftPct.reset();
    if (after.profile->run.isRecording) { // its turns were timed as a whole, and its rows in a run of their own
        if (Change &root = changes.front(); !after.steps)
            std::tie(root.paired, root.verdict, root.thresholdPct, root.isPairedApart) =
                std::tuple(whole, whole.verdict(), halfWidthOf(whole), true);
        return;
    }
    // Unlike a script's turns, a pass knows whether it was disturbed.
    comparison.wasBusyBefore = comparison.wasBusyAfter = false;
    const RowPairs rows(before, after);
    for (Change &change : changes) {
        if (change.before == nullptr || change.after == nullptr)
            continue;
        change.paired =
            &change == &changes.front() && !after.steps ? whole : rows.changeOf(*change.before, *change.after);
        if (change.paired) {
            change.verdict = change.paired->verdict();
            change.thresholdPct = halfWidthOf(*change.paired);
        }
    }
}

// A step is the same one if it is the same occurrence of the same path, operator and phase.
std::vector<const Row *> alignedSteps(const Table &before, const Table &after)
{
    const auto keysOf = [](const Table &calls) {
        std::vector<std::array<std::string_view, 3>> keys;
        keys.reserve(calls.rows.size());
        for (const Row &row : calls.rows)
            keys.push_back({row.path, row.op, row.phase});
        return keys;
    };
    std::vector<const Row *> aligned;
    aligned.reserve(after.rows.size());
    for (const std::int32_t index : alignedIndices(keysOf(after), keysOf(before)))
        aligned.push_back(index < 0 ? nullptr : &before.rows[index]);
    return aligned;
}

std::string fromTo(Unit unit, Figure before, Figure after)
{
    if (!before || !after)
        return "not measured";
    const auto change = changePct(before, after);
    return std::format("{} → {}{}", formatted(unit, static_cast<double>(*before)),
                       formatted(unit, static_cast<double>(*after)),
                       change ? std::format(" ({})", formatted(Unit::Change, *change)) : "");
}

} // namespace

std::optional<double> changePct(Figure before, Figure after)
{
    if (before == 0 && after == 0)
        return 0;
    const auto percent = percentOf(after, before);
    return percent ? std::optional(*percent - 100) : std::nullopt;
}

Comparison compare(const Views &before, const Views &after)
{
    const auto details = std::make_shared<Details>();
    const auto &sources =
        details->sources = {before.table(View::Tree), after.table(View::Tree), before.table(View::Calls)};
    Comparison comparison{.before = before,
                          .after = after,
                          .beforePeakBytes = peakOf(before.profile()).bytes,
                          .afterPeakBytes = peakOf(after.profile()).bytes,
                          .differences = differencesBetween(before.profile().run, after.profile().run),
                          .stepsBefore = alignedSteps(*sources[2], *after.table(View::Calls))};
    const Run &runBefore = before.profile().run;
    const Run &runAfter = after.profile().run;
    if (inputsOf(runBefore) == inputsOf(runAfter) || runAfter.outputShapes == lossesAsOutputs)
        comparison.outputError = outputErrorOf(before.profile().outputSample, runBefore.outputShapes,
                                               after.profile().outputSample, runAfter.outputShapes);

    details->changes = paired(*sources[0], *sources[1]);
    // Folding must not change the verdict on the whole, so the drift is that of single layers.
    const Drift drift = driftOf(paired(*before.folded(false).table(View::Tree), *after.folded(false).table(View::Tree)),
                                comparison.differences.empty());
    judge(details->changes, *sources[0], *sources[1], drift);

    const Statistic passBefore = plainPassOf(before.profile());
    const Statistic passAfter = plainPassOf(after.profile());
    const Timed was{static_cast<double>(passBefore.median.value_or(0)), passBefore.spreadPct, 1,
                    busyShareOf(before.profile())};
    const Timed is{static_cast<double>(passAfter.median.value_or(0)), passAfter.spreadPct, 1,
                   busyShareOf(after.profile())};
    comparison.wasBusyBefore = was.waitShare > 0;
    comparison.wasBusyAfter = is.waitShare > 0;
    comparison.beforeTimeNs = runBefore.isRecording ? sources[0]->wholeNs : passBefore.median;
    comparison.afterTimeNs = runAfter.isRecording ? sources[1]->wholeNs : passAfter.median;
    comparison.verdict = confirmedBy(comparison.beforeTimeNs, comparison.afterTimeNs, verdictOn(was, is, drift));
    comparison.thresholdPct = thresholdPct(was, is, drift);
    comparison.commonDriftPct = drift.commonPct;
    // A recording's root is its whole time, so the two cannot have different verdicts.
    if (Change &root = details->changes.front();
        runBefore.isRecording && runAfter.isRecording && !after.steps() && root.thresholdPct)
        std::tie(root.verdict, root.thresholdPct) = std::pair(comparison.verdict, comparison.thresholdPct);
    if (wereMeasuredInTurn(before.profile(), after.profile()))
        judgeInPairs(comparison, details->changes, *sources[0], *sources[1]);
    if (comparison.verdict == Verdict::Slower && runBefore.dtype != runAfter.dtype)
        comparison.whySlower = whyTypeIsSlow(runAfter.peakRates, runAfter.dtype);

    Table table = sources[1]->withoutRows();
    table.view = View::Compare;
    table.details = details;
    table.rows.reserve(details->changes.size());
    for (const Change &change : details->changes) {
        Row &row = table.rows.emplace_back(change.after ? *change.after
                                                        : Row{.path = change.before->path,
                                                              .type = change.before->type,
                                                              .depth = change.before->depth,
                                                              .copies = change.before->copies});
        row.change = &change;
    }
    comparison.table = std::make_shared<const Table>(std::move(table));
    return comparison;
}

std::optional<Views> sameStepsBefore(const Comparison &whole, const Views &before, StepSpan steps)
{
    Figure first;
    Figure last;
    for (const Row *row : std::span(whole.stepsBefore).subspan(steps.first + 1, steps.end - steps.first)) {
        if (row == nullptr)
            continue;
        first = first ? std::min(first, row->no) : row->no;
        raise(last, row->no);
    }
    return first && last ? std::optional(before.between(*first, *last)) : std::nullopt;
}

std::string resultText(const Comparison &comparison)
{
    const std::string peak = fromTo(Unit::Bytes, comparison.beforePeakBytes, comparison.afterPeakBytes);
    if (!comparison.beforeTimeNs || !comparison.afterTimeNs)
        return std::format("Peak memory {}. Times are not compared, because they were not measured in both runs.",
                           peak);
    if (const auto &paired = comparison.paired; paired && paired->lowPct && paired->highPct) {
        if (comparison.table->profile->run.isRecording) {
            return std::format("The time changed by {}, between {} and {} over {} of interleaved turns: {}. Peak "
                               "memory {}. The table shows separate, recorded runs: {}.",
                               formatted(Unit::Change, paired->pct), formatted(Unit::Change, *paired->lowPct),
                               formatted(Unit::Change, *paired->highPct), counted(paired->pairCount, "pair"),
                               paired->verdict() == Verdict::Same ? "within the noise" : nameOf(paired->verdict()),
                               peak, fromTo(Unit::Nanoseconds, comparison.beforeTimeNs, comparison.afterTimeNs));
        }
        return std::format("Time {} → {} ({}, between {} and {} over {} of passes): {}. Peak memory {}.",
                           formattedTime(comparison.beforeTimeNs.value_or(0)),
                           formattedTime(comparison.afterTimeNs.value_or(0)), formatted(Unit::Change, paired->pct),
                           formatted(Unit::Change, *paired->lowPct), formatted(Unit::Change, *paired->highPct),
                           counted(paired->pairCount, "pair"),
                           paired->verdict() == Verdict::Same ? "within the noise" : nameOf(paired->verdict()), peak);
    }
    const bool wasSlowerBusy =
        comparison.beforeTimeNs > comparison.afterTimeNs ? comparison.wasBusyBefore : comparison.wasBusyAfter;
    std::string verdict(nameOf(comparison.verdict));
    if (comparison.verdict == Verdict::Same)
        verdict = wasSlowerBusy ? "no verdict, since a busy machine could explain it"
                                : std::format("within the noise of {:.0f}%", comparison.thresholdPct);
    return std::format("Time {}: {}. Peak memory {}.",
                       fromTo(Unit::Nanoseconds, comparison.beforeTimeNs, comparison.afterTimeNs), verdict, peak);
}

std::vector<std::string> notesOf(const Comparison &comparison)
{
    constexpr double noticeableDriftPct = 10;
    std::vector<std::string> notes;
    if (!comparison.differences.empty())
        notes.push_back(std::format("What differs: {}.", joined(comparison.differences, "; ")));
    const bool wasBusy = comparison.wasBusyBefore || comparison.wasBusyAfter;
    if (wasBusy && comparison.paired) {
        notes.emplace_back(busyTurnsNote);
    } else if (wasBusy) {
        notes.push_back(std::format("The machine was busy during {}. A change that this could explain is not reported.",
                                    !comparison.wasBusyAfter   ? "the earlier run"
                                    : comparison.wasBusyBefore ? "both runs"
                                                               : "the later run"));
    } else if (const auto &drift = comparison.commonDriftPct; drift && std::abs(*drift) > noticeableDriftPct) {
        notes.push_back(std::format("The time of unchanged layers moved by {} together, which suggests a busy machine.",
                                    formatted(Unit::Change, *drift)));
    }
    if (!comparison.whySlower.empty())
        notes.push_back(comparison.whySlower);
    if (const OutputError &error = comparison.outputError; error.relativePct && error.largest == 0) {
        notes.push_back(
            std::format("The {} are the same in {}.", error.subject, counted(error.count, "sampled value")));
    } else if (error.relativePct) {
        notes.push_back(std::format("The {} moved by {}, and by {:.2g} at most, in {}.", error.subject,
                                    errorText(*error.relativePct), error.largest,
                                    counted(error.count, "sampled value")));
    } else if (!error.whyNone.empty()) {
        notes.push_back(error.whyNone);
    }
    return notes;
}

} // namespace lscope
