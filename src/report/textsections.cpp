#include "report/textsections.h"

#include "analysis/figures/blocks.h"
#include "analysis/figures/reserved.h"
#include "analysis/figures/roofline.h"
#include "analysis/findings/verdict.h"
#include "analysis/tables/costliest.h"
#include "analysis/tables/owners.h"
#include "base/repeats.h"
#include "base/strings.h"
#include "report/texttable.h"

#include <format>

namespace lscope {
namespace {

std::string labelled(std::string_view label, std::string_view text, std::size_t labelWidth, std::size_t width)
{
    return wrapped(std::format("{:<{}}{}", label, labelWidth, text), width, labelWidth);
}

std::string inputText(const Input &input)
{
    return input.text.empty()
               ? input.name + ": unknown"
               : std::format("{}: {} ({})", input.name, withRepeatsCounted(input.text), nameOf(input.source));
}

std::string modelText(const Profile &profile)
{
    const Run &run = profile.run;
    const std::string &type = profile.modules.front().type;
    if (run.origin == Origin::File)
        return std::format("{} ({}.{})", run.modelFile, type, run.method);
    return run.modelFile == type ? type : std::format("{} ({})", run.modelFile, type);
}

std::string timeText(const Profile &profile, const Summary &summary)
{
    if (summary.leastTimeNs && profile.run.outcome == Outcome::Done) {
        return std::format("not measured. The least possible is {}, at the peak rates {}",
                           formattedTime(*summary.leastTimeNs), sourceOf(profile.run.peakRates));
    }
    std::string time = summary.timeNs ? formattedTime(*summary.timeNs) : "not measured";
    if (const auto iterations = summary.iterationNs) {
        time += std::format(", the mean of iterations that took from {} to {}", formattedTime(iterations->first),
                            formattedTime(iterations->second));
    } else if (summary.plainPass.spreadPct) {
        time += std::format(" ±{:.1f}%", *summary.plainPass.spreadPct);
    }
    if (summary.overheadPct)
        time += std::format(", hooks {}{}", formatted(Unit::Change, *summary.overheadPct),
                            summary.isOverheadNoise ? " (within the noise)" : "");
    if (const Figure optimized = statisticOf(profile.optimizedPassNs).median)
        time += std::format("; {} with TorchScript's optimiser on", formattedTime(*optimized));
    return summary.whyRowsDiffer.empty() ? time : time + ". " + summary.whyRowsDiffer;
}

std::string largestOwnersText(const Table &owners)
{
    constexpr int mostOwners = 5;
    return joined(selectRows(owners, {.top = mostOwners}), ", ", [&](std::int32_t id) {
        const Row &row = owners.rows[id];
        const std::string bytes = formattedBytes(row.block->bytes);
        return row.block->kind == BlockKind::Other
                   ? "unknown " + bytes
                   : std::format("{} {} ({})", pathLabelOf(row), bytes, nameOf(row.block->kind));
    });
}

} // namespace

std::string outcomeText(const Views &views)
{
    const Profile &profile = views.profile();
    const Run &run = profile.run;
    const std::string place = !run.failedPath ? "" : " in " + pathLabelOf({.path = *run.failedPath});
    const std::string line = run.dryRun && !run.dryRun->failedSource.empty() ? " at " + run.dryRun->failedSource : "";
    if (run.outcome != Outcome::OutOfMemory)
        return run.outcome == Outcome::Done
                   ? ""
                   : (run.outcome == Outcome::Failed ? "Failed" : "Interrupted") + place + line + '.';
    if (run.requestedBytes == notMeasured || profile.steps.empty())
        return "Out of memory" + place + line + '.';
    const Table owners = ownersTable(blocksTable(*views.table(View::Calls), shownMomentOf(profile)), true);
    return std::format("Out of memory{}{}{}, which asked for {}. In use were {}. The largest owners: {}.", place,
                       profile.steps.back().phase == Phase::Backward ? " (backward)" : "", line,
                       formattedBytes(run.requestedBytes), compositionText(bytesByKind(owners, selectRows(owners, {}))),
                       largestOwnersText(owners));
}

std::string verdictText(const Views &views)
{
    const std::string outcome = outcomeText(views);
    return fitText(views.profile().run) + (outcome.empty() ? "" : ' ' + outcome);
}

std::string runText(const Profile &profile, std::string_view separator)
{
    const Run &run = profile.run;
    std::vector parts{conditionsOf(run), run.deviceName, run.threads > 0 ? counted(run.threads, "thread") : "",
                      passesText(profile)};
    std::erase(parts, "");
    return joined(parts, separator);
}

LabelledLines headlineOf(const Views &views)
{
    const Profile &profile = views.profile();
    const Run &run = profile.run;
    const Summary summary = summaryOf(views);
    LabelledLines lines;
    const auto line = [&](std::string_view label, std::string text) { lines.emplace_back(label, std::move(text)); };

    if (run.dryRun) {
        line("Verdict", verdictText(views));
        line("Dry run", assumptionsText(profile));
    }
    line("Model", modelText(profile));
    for (const Input &input : run.inputs)
        line("Input", inputText(input));
    line("Run", runText(profile, ", "));
    if (const auto &steps = views.steps())
        line("Calls", std::format("{} to {}", steps->first + 1, steps->end));
    line("Time", timeText(profile, summary));
    if (std::string parts = costliestText(*views.folded().table(View::Tree), FlameMetric::Time, Naming::ByPath);
        !parts.empty())
        line("Parts", std::move(parts));
    if (summary.compiledOwnedPct)
        line("Compiled",
             std::format("{:.0f}% of the compiled kernels' time is attributed to modules", *summary.compiledOwnedPct));
    if (summary.idlePct) {
        line("GPU", std::format("kernels {}, idle {} ({:.0f}%)",
                                summary.kernelTimeNs ? formattedTime(*summary.kernelTimeNs) : "not measured",
                                formattedTime(summary.idleTimeNs.value_or(0)), *summary.idlePct));
    }
    if (summary.peakBytes && run.isRecording) {
        const Table blocks = blocksTable(*views.table(View::Calls), Moment{summary.peakStep + 1});
        line("Memory",
             std::format("peak {}; reached {}", compositionText(bytesByKind(blocks, selectRows(blocks, {}))),
                         summary.peakStep < 0 ? "at the start"
                                              : "in " + labelOf(views.table(View::Calls)->rows[summary.peakStep + 1])));
    } else if (summary.peakBytes) {
        const Row &peak = views.table(View::Calls)->rows[summary.peakStep + 1];
        line("Memory", std::format("peak {} at {}, of which weights and inputs {}", formattedBytes(*summary.peakBytes),
                                   summary.peakStep < 0 ? "the start" : labelOf(peak),
                                   formattedBytes(run.initialBytes - figure(run.optimizerBytes).value_or(0))));
    } else {
        line("Memory", "not measured");
    }
    if (std::string parts = costliestText(*views.folded().table(View::Tree), FlameMetric::Memory, Naming::ByPath);
        !parts.empty())
        line("Held by", std::move(parts));
    if (std::string reserved = reservedText(run); !reserved.empty())
        line("Reserved", std::move(reserved));
    const Module &root = profile.modules.front();
    const std::optional<HeadlineMacs> macs = headlineMacsOf(views, summary);
    std::string size =
        macs ? std::string(trimmed(std::format("{} {}", macs->amount, macs->scope))) : "MACs not counted";
    if (root.params != notMeasured)
        size += std::format(", {} parameters ({})", formatted(Unit::Count, static_cast<double>(root.params)),
                            formattedBytes(root.paramBytes));
    line("Size", size);
    const Row &whole = views.table(View::Tree)->rows.front();
    if (const auto efficiency = efficiencyPctOf(whole)) {
        line("Ideal",
             std::format("{}{}, {:.0f}% of its median time, at the peak rates {}",
                         formattedTime(idealTimeOf(whole).value_or(0)), whole.backwardTimeNs ? " outside backward" : "",
                         *efficiency, sourceOf(run.peakRates)));
    }
    if (run.mode == Mode::Training)
        line("Training", trainingText(views));
    if (run.outcome != Outcome::Done && !run.dryRun)
        line("Outcome", outcomeText(views));
    for (const Finding &finding : findingsOf(views))
        line("Finding", fullTextOf(finding));
    for (const std::string &warning : summary.warnings)
        line("Warning", warning);
    return lines;
}

std::string headlineText(const Views &views, std::size_t width)
{
    std::string out;
    for (const auto &[label, text] : headlineOf(views))
        out += labelled(label, text, 9, width);
    return out;
}

std::string summaryText(const DataFrame &frame, std::size_t width)
{
    std::string out;
    for (std::size_t row = 0; row < frame.rowCount; ++row) {
        if (const std::string value = frame.text(row, 1); !value.empty())
            out += labelled(frame.text(row, 0), value, 26, width);
    }
    return out;
}

std::string findingsText(const std::vector<Finding> &findings, std::size_t width)
{
    std::string out = findings.empty() ? "Nothing stands out.\n" : "";
    for (const Finding &finding : findings) {
        const std::string layers = joined(finding.links, ", ", [](const Finding::Link &link) { return link.label; });
        out += labelled("-", fullTextOf(finding) + (layers.empty() ? "" : " See " + layers + '.'), 2, width);
    }
    return out;
}

std::string methodsText(const ModelDescription &model, std::size_t width)
{
    std::string out;
    for (const Method &known : model.methods) {
        out += '\n' + labelled("Method", known.name, 9, width);
        for (const Argument &argument : known.arguments)
            out += labelled("Input", inputText(argument.proposal), 9, width);
    }
    for (const std::string &warning : model.warnings)
        out += labelled("Warning", warning, 9, width);
    return out;
}

} // namespace lscope
