#include "formats/report.h"

#include "formats/texttable.h"
#include "formats/trace.h"
#include "profile/error.h"
#include "profile/strings.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

constexpr int overviewRows = 10;

std::string written(const Sheet &sheet, const ReportOptions &options)
{
    switch (options.format) {
    case Format::Csv:
        return toCsv(sheet);
    case Format::Json:
        return toJson(sheet);
    case Format::Trace:
        throw Error::usage("Only a profile can be written as a trace.", "Use text, csv or json.");
    default:
        return toTextTable(sheet, options.width);
    }
}

Columns chooseColumns(const Table &table, const ReportOptions &options)
{
    Columns columns;
    for (const std::string &name : options.columns)
        columns.push_back(&columnIn(table, name));
    if (!columns.empty())
        return columns;
    columns = columnsOf(table);
    if (options.format == Format::Text) {
        const Column *sorted = findColumn(options.query.sort, table.view);
        std::erase_if(columns, [&](const Column *column) {
            return column != sorted && !(column->isShownIn(table.view) && hasSomethingToSay(table, *column));
        });
    }
    return columns;
}

void drawAsTree(Sheet &sheet, const Table &table, const RowIds &rows)
{
    std::vector<std::string> names = treeLines(*table.modules, rows);
    for (std::size_t i = 0; i < rows.size(); ++i)
        names[i] += rows[i] == 0 ? pathLabelOf(table.rows.front()) : (*table.modules)[rows[i]].name;
    sheet.label = [names, fields = sheet.fields, plain = sheet.label](std::size_t row, std::size_t field) {
        return fields[field].name == "path" ? names[row] : plain(row, field);
    };
}

std::string tableReport(const std::shared_ptr<const Table> &table, const ReportOptions &options)
{
    const Query &query = options.query;
    const RowIds rows = selectRows(*table, query);
    Sheet sheet = sheetOf(table, rows, chooseColumns(*table, options));
    if (options.format != Format::Text)
        return written(sheet, options);

    // What was asked for by name, and what tells the rows apart, stays however narrow the terminal is.
    const Column *sorted = findColumn(query.sort, table->view);
    for (Sheet::Field &field : sheet.fields) {
        if (!options.columns.empty() || (sorted && field.name == sorted->name) || &field == &sheet.fields.front())
            field.priority = 0;
    }
    if (table->view == View::Tree && query.sort.empty() && !query.reversed && trimmed(query.filter).empty())
        drawAsTree(sheet, *table, rows);
    return written(sheet, options) + '\n' + wrapped(footerOf(*table, rows), options.width);
}

std::string labelled(std::string_view label, std::string_view text, std::size_t labelWidth, std::size_t width)
{
    return wrapped(std::format("{:<{}}{}", label, labelWidth, text), width, labelWidth);
}

std::string summaryText(const Sheet &sheet, std::size_t width)
{
    std::string out;
    for (std::size_t row = 0; row < sheet.rowCount; ++row) {
        const bool isMeasured = !std::holds_alternative<std::monostate>(sheet.cell(row, 1));
        const std::string value = isMeasured ? sheet.text(row, 1) : "not measured";
        if (!value.empty())
            out += labelled(sheet.text(row, 0), value, 26, width);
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

std::string inputText(const Input &input)
{
    return input.text.empty() ? input.name + ": unknown"
                              : std::format("{}: {} ({})", input.name, input.text, nameOf(input.source));
}

std::string overview(const Views &views, ReportOptions options)
{
    const Profile &profile = views.profile();
    const Run &run = profile.run;
    const Summary summary = summaryOf(views);
    std::string out;
    const auto line = [&](std::string_view label, std::string_view text) {
        out += labelled(label, text, 9, options.width);
    };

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
        time += std::format("; {} with the optimiser on", formattedTime(*optimized));
    line("Time", time);
    if (summary.peakBytes) {
        const Row &peak = views.table(View::Calls)->rows[summary.peakStep + 1];
        line("Memory",
             std::format("peak {} at {}, of which weights and inputs {}", formattedBytes(*summary.peakBytes),
                         summary.peakStep < 0 ? "the start" : labelOf(peak), formattedBytes(run.initialBytes)));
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

    options.query.top = options.query.top.value_or(overviewRows);
    if (options.query.sort.empty())
        options.query.sort = "time_ns";
    // A frozen model is one layer; its steps say more.
    const auto layers = views.table(View::Layers, options.values);
    const bool hasLayers = profile.modules.size() > 1;
    return out + '\n' + tableReport(hasLayers ? layers : views.table(View::Calls, options.values), options);
}

std::shared_ptr<const Table> tableFor(const Views &views, const ReportOptions &options)
{
    const auto view = options.view.empty() ? View::Calls : fromName<View>(options.view);
    return view && view != View::Compare ? views.table(*view, options.values) : nullptr;
}

} // namespace

std::vector<std::string> viewNames()
{
    std::vector<std::string> names(Names<View>::all.begin(), Names<View>::all.end());
    std::erase(names, nameOf(View::Compare));
    names.insert(names.end(), {"findings", "summary", "inputs"});
    return names;
}

void checkReportOptions(const ReportOptions &options)
{
    auto empty = std::make_shared<Profile>();
    empty->modules.resize(2, {.parent = 0});
    empty->modules.front().parent = -1;
    linkModules(empty->modules);
    report(Views(empty), options);
}

Sheet sheetFor(const Views &views, const ReportOptions &options)
{
    if (const auto table = tableFor(views, options))
        return sheetOf(table, selectRows(*table, options.query), chooseColumns(*table, options));
    if (options.view == "summary")
        return sheetOf(factsOf(views));
    if (options.view == "findings")
        return sheetOf(findingsOf(views));
    if (options.view == "inputs")
        return sheetOf(views.profile().run.inputs);
    throw Error::usage(std::format("There is no view {}.", inQuotes(options.view)),
                       std::format("Choose one of: {}.", joined(viewNames(), ", ")));
}

std::string report(const Views &views, const ReportOptions &options)
{
    if (options.format == Format::Trace)
        return toTrace(views);
    if (options.view.empty() && options.format == Format::Text)
        return overview(views, options);
    if (options.view == "findings" && options.format == Format::Text)
        return findingsText(findingsOf(views), options.width);
    if (const auto table = tableFor(views, options))
        return tableReport(table, options);
    const Sheet sheet = sheetFor(views, options);
    const bool isSummaryText = options.view == "summary" && options.format == Format::Text;
    return isSummaryText ? summaryText(sheet, options.width) : written(sheet, options);
}

std::string report(const Comparison &comparison, const ReportOptions &options)
{
    std::string out;
    if (options.format == Format::Text) {
        out = wrapped(resultText(comparison), options.width);
        for (const std::string &note : notesOf(comparison))
            out += wrapped(note, options.width);
        out += '\n';
    }
    return out + tableReport(comparison.table, options);
}

std::string report(const Sweep &sweep, const ReportOptions &options)
{
    Sheet sheet = sheetOf(sweep.points);
    if (options.format != Format::Text)
        return written(sheet, options);
    sheet.fields.front().title = sweep.request.dimension;
    if (std::ranges::all_of(sweep.points, [](const SweepPoint &point) { return point.failure.empty(); }))
        sheet.fields.pop_back();
    return written(sheet, options) + '\n' + wrapped(conclusionOf(sweep), options.width);
}

std::string report(const std::shared_ptr<const ModelDescription> &model, const std::string &method,
                   const ReportOptions &options)
{
    const auto proposalsOf = [](const Method &chosen) {
        std::vector<Input> inputs;
        inputs.reserve(chosen.arguments.size());
        for (const Argument &argument : chosen.arguments)
            inputs.push_back(argument.proposal);
        return inputs;
    };
    if (options.view == "inputs")
        return written(sheetOf(proposalsOf(chooseMethod(model->methods, method))), options);
    std::string out = tableReport(structureTable(model), options);
    if (!options.view.empty() || options.format != Format::Text)
        return out;
    for (const Method &known : model->methods) {
        out += '\n' + labelled("Method", known.name, 9, options.width);
        for (const Input &input : proposalsOf(known))
            out += labelled("Input", inputText(input), 9, options.width);
    }
    for (const std::string &warning : model->warnings)
        out += labelled("Warning", warning, 9, options.width);
    return out;
}

} // namespace lscope
