#include "report/textsections.h"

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
    return input.text.empty() ? input.name + ": unknown"
                              : std::format("{}: {} ({})", input.name, input.text, nameOf(input.source));
}

} // namespace

std::string headlineText(const Views &views, std::size_t width)
{
    const Profile &profile = views.profile();
    const Run &run = profile.run;
    const Summary summary = summaryOf(views);
    std::string out;
    const auto line = [&](std::string_view label, std::string_view text) { out += labelled(label, text, 9, width); };

    line("Model", std::format("{} ({}.{})", run.modelFile, profile.modules.front().type, run.method));
    for (const Input &input : run.inputs)
        line("Input", inputText(input));
    line("Run", std::format("{}, {}, {}, {}", conditionsOf(run), run.deviceName, counted(run.threads, "thread"),
                            counted(profile.iterations(), "timed pass")));
    std::string time = displayText(toCell(summary.plainPass.median), Unit::Nanoseconds);
    if (summary.plainPass.spreadPct)
        time += std::format(" ±{:.1f}%", *summary.plainPass.spreadPct);
    if (summary.overheadPct)
        time += std::format(", hooks {}{}", formatted(Unit::Change, *summary.overheadPct),
                            summary.isOverheadNoise ? " (within the noise)" : "");
    if (const Figure optimized = statisticOf(profile.optimizedPassNs).median)
        time += std::format("; {} with TorchScript's optimiser on", formattedTime(*optimized));
    line("Time", summary.whyRowsDiffer.empty() ? time : time + ". " + summary.whyRowsDiffer);
    if (summary.peakBytes) {
        const Row &peak = views.table(View::Calls)->rows[summary.peakStep + 1];
        line("Memory", std::format("peak {} at {}, of which weights and inputs {}", formattedBytes(*summary.peakBytes),
                                   summary.peakStep < 0 ? "the start" : labelOf(peak),
                                   formattedBytes(run.initialBytes - figure(run.optimizerBytes).value_or(0))));
    } else {
        line("Memory", "not measured");
    }
    const Module &root = profile.modules.front();
    line("Size",
         std::format("{}, {} parameters ({})",
                     summary.macs ? macsText(*summary.macs, summary.hasUncountedMacs) : "MACs not counted",
                     formatted(Unit::Count, static_cast<double>(root.params)), formattedBytes(root.paramBytes)));
    if (run.mode == Mode::Training)
        line("Training", trainingText(views));
    for (const Finding &finding : findingsOf(views))
        line("Finding", finding.text);
    for (const std::string &warning : summary.warnings)
        line("Warning", warning);
    return out;
}

std::string summaryText(const DataFrame &frame, std::size_t width)
{
    std::string out;
    for (std::size_t row = 0; row < frame.rowCount; ++row) {
        const bool isMeasured = !std::holds_alternative<std::monostate>(frame.cell(row, 1));
        const std::string value = isMeasured ? frame.text(row, 1) : "not measured";
        if (!value.empty())
            out += labelled(frame.text(row, 0), value, 26, width);
    }
    return out;
}

std::string findingsText(const std::vector<Finding> &findings, std::size_t width)
{
    std::string out = findings.empty() ? "Nothing stands out.\n" : "";
    for (const Finding &finding : findings) {
        const std::string layers = joined(finding.links, ", ", [](const Finding::Link &link) { return link.label; });
        out += labelled("-", finding.text + (layers.empty() ? "" : " See " + layers + '.'), 2, width);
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
