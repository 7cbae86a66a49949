#include "report/report.h"

#include "analysis/tables/filter.h"
#include "base/error.h"
#include "base/strings.h"
#include "report/dataframewriters.h"
#include "report/pages.h"
#include "report/textsections.h"
#include "report/texttable.h"
#include "report/trace.h"

#include <algorithm>
#include <charconv>
#include <format>
#include <ranges>

namespace lscope {
namespace {

constexpr int overviewRows = 10;

// The title and the conclusion are for a page.
std::string written(const DataFrame &frame, const ReportOptions &options, const std::string &title = "Layerscope",
                    const std::string &conclusion = {})
{
    switch (options.format) {
    case Format::Html:
        return toHtml({.title = title, .verdict = conclusion, .sheets = {{title, frame}}});
    case Format::Csv:
        return toCsv(frame);
    case Format::Json:
        return toJson(frame);
    case Format::Trace:
        throw Error::usage("Only a profile can be written as a trace.", "Use text, html, csv or json.");
    default:
        return toTextTable(frame, options.width);
    }
}

std::string withConclusion(const DataFrame &frame, const ReportOptions &options, const std::string &title,
                           const std::string &conclusion)
{
    return written(frame, options, title, conclusion)
           + (options.format == Format::Text ? '\n' + wrapped(conclusion, options.width) : "");
}

bool isForPeople(const ReportOptions &options)
{
    return options.format == Format::Text || options.format == Format::Html;
}

void drawAsTree(DataFrame &frame, const Table &table, const RowIds &rows)
{
    std::vector<std::string> names = treeLines(*table.modules, rows);
    for (std::size_t i = 0; i < rows.size(); ++i)
        names[i] += rows[i] == 0 ? pathLabelOf(table.rows.front()) : (*table.modules)[rows[i]].name;
    frame.label = [names, fields = frame.fields, plain = frame.label](std::size_t row, std::size_t field) {
        return fields[field].name == "path" ? names[row] : plain(row, field);
    };
}

std::string tableReport(const std::shared_ptr<const Table> &table, const ReportOptions &options)
{
    const Query &query = options.query;
    const RowIds rows = selectRows(*table, query);
    DataFrame frame = dataFrameOf(table, rows, chosenColumns(*table, options));
    if (options.format != Format::Text)
        return written(frame, options, std::string(infoOf(table->view).title));

    // What was asked for by name, and what tells the rows apart, stays however narrow the terminal is.
    const Column *sorted = findColumn(query.sort, table->view);
    for (DataFrame::Field &field : frame.fields) {
        if (!options.columns.empty() || (sorted && field.name == sorted->name) || &field == &frame.fields.front())
            field.priority = 0;
    }
    if (table->view == View::Tree && query.sort.empty() && !query.reversed && trimmed(query.filter).empty())
        drawAsTree(frame, *table, rows);
    return written(frame, options) + '\n' + wrapped(footerOf(*table, rows), options.width);
}

void dropBlankFields(DataFrame &frame)
{
    std::vector<DataFrame::Field> fields;
    std::vector<std::size_t> sources;
    for (std::size_t field = 0; field < frame.fields.size(); ++field) {
        const auto isFilled = [&](std::size_t row) { return !isBlank(frame.cell(row, field)); };
        if (field == 0 || std::ranges::any_of(std::views::iota(std::size_t{0}, frame.rowCount), isFilled)) {
            fields.push_back(frame.fields[field]);
            sources.push_back(field);
        }
    }
    frame.fields = std::move(fields);
    frame.cell = [cell = frame.cell, sources](std::size_t row, std::size_t field) { return cell(row, sources[field]); };
}

std::shared_ptr<const Table> tableFor(const Views &views, const ReportOptions &options)
{
    const auto view = options.view.empty() ? View::Calls : fromName<View>(options.view);
    return view && view != View::Compare ? views.table(*view, options.values) : nullptr;
}

Views emptyViews()
{
    auto empty = std::make_shared<Profile>();
    empty->modules.resize(2, {.parent = 0});
    empty->modules.front().parent = -1;
    linkModules(empty->modules);
    return Views(empty);
}

ReportOptions withoutSteps(ReportOptions options)
{
    options.steps.reset();
    return options;
}

Views viewsFor(const Views &views, const ReportOptions &options)
{
    return (options.steps ? views.between(options.steps->first, options.steps->last) : views).folded(options.fold);
}

} // namespace

std::optional<Format> formatOfFile(std::string_view file)
{
    const std::string ending = lowered(std::filesystem::path(file).extension().string());
    if (ending.empty() || !isOneOf(ending, ".html .htm .csv .json"))
        return std::nullopt;
    return fromName<Format>(ending == ".htm" ? "html" : ending.substr(1));
}

StepNumbers parseStepNumbers(std::string_view text)
{
    const auto number = [&](std::string_view part, std::int64_t ifEmpty) {
        part = trimmed(part);
        const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), ifEmpty);
        if (trimmed(text).empty() || end != part.data() + part.size() || (error != std::errc() && !part.empty())
            || ifEmpty < 0)
            throw Error::usage(std::format("{} is not a range of calls.", inQuotes(text)), "Write it like 12..40.");
        return ifEmpty;
    };
    const std::size_t dots = text.find("..");
    const StepNumbers steps{number(text.substr(0, dots), 1),
                            number(dots == std::string_view::npos ? text : text.substr(dots + 2),
                                   std::numeric_limits<std::int64_t>::max())};
    if (steps.first > steps.last)
        throw Error::usage(std::format("The range {} ends before it begins.", inQuotes(text)),
                           "Write the smaller number first.");
    return steps;
}

std::vector<std::string> viewNames()
{
    std::vector<std::string> names(Names<View>::all.begin(), Names<View>::all.end());
    std::erase(names, nameOf(View::Compare));
    names.insert(names.end(), {"findings", "summary", "inputs"});
    return names;
}

void checkReportOptions(const ReportOptions &options)
{
    report(emptyViews(), withoutSteps(options));
}

void checkComparisonOptions(const ReportOptions &options)
{
    const Views empty = emptyViews().folded(options.fold);
    report(compare(empty, empty), options);
}

ReportOptions overviewOptions(const Views &views, ReportOptions options)
{
    options.query.top = options.query.top.value_or(overviewRows);
    const Profile &profile = views.profile();
    // Or ten rows of a transformer would be ten copies of one layer. A model file's overview folds only on request.
    options.fold |= profile.run.origin != Origin::File && options.query.filter.empty();
    // A frozen model is one layer, and so is a trace without stacks. Their steps and operators say more.
    const auto isBracketed = [](const Module &module) { return module.name.starts_with('('); };
    const bool lacksModules =
        profile.run.origin == Origin::Trace && std::ranges::all_of(profile.modules | std::views::drop(1), isBracketed);
    options.view = nameOf(lacksModules ? View::Operators : profile.modules.size() > 1 ? View::Layers : View::Calls);
    if (options.query.sort.empty())
        options.query.sort = profile.run.dryRun ? "held_bytes" : "total_time_ns";
    return options;
}

Columns chosenColumns(const Table &table, const ReportOptions &options)
{
    Columns columns;
    for (const std::string &name : options.columns)
        columns.push_back(&columnIn(table, name));
    if (!columns.empty())
        return columns;
    columns = columnsOf(table);
    if (isForPeople(options)) {
        columns = inReadingOrder(columns);
        const Column *sorted = findColumn(options.query.sort, table.view);
        const Columns filtered = Filter(options.query.filter, table).columns();
        std::erase_if(columns, [&](const Column *column) {
            return column != sorted && std::ranges::count(filtered, column) == 0
                   && !(column->isShownIn(table) && hasSomethingToSay(table, *column));
        });
    }
    return columns;
}

DataFrame dataFrameFor(const Views &views, const ReportOptions &options)
{
    if (options.steps || (options.fold && !views.isFolded()))
        return dataFrameFor(viewsFor(views, options), withoutSteps(options));
    if (const auto table = tableFor(views, options))
        return dataFrameOf(table, selectRows(*table, options.query), chosenColumns(*table, options));
    if (options.view == "summary")
        return dataFrameOf(factsOf(views));
    if (options.view == "findings")
        return views.profile().run.dryRun ? markedAsDryRun(dataFrameOf(findingsOf(views)))
                                          : dataFrameOf(findingsOf(views));
    if (options.view == "inputs")
        return dataFrameOf(views.profile().run.inputs);
    throw Error::usage(std::format("There is no view {}.", inQuotes(options.view)),
                       std::format("Choose one of: {}.", joined(viewNames(), ", ")));
}

std::string report(const Views &views, const ReportOptions &options)
{
    if (options.steps || (options.fold && !views.isFolded()))
        return report(viewsFor(views, options), withoutSteps(options));
    if (options.format == Format::Trace)
        return toTrace(views);
    if (options.format == Format::Html)
        return toHtml(pageOf(views, options));
    if (options.view.empty() && options.format == Format::Text) {
        const ReportOptions costliest = overviewOptions(views, options);
        return headlineText(views, options.width) + '\n'
               + tableReport(tableFor(views.folded(costliest.fold || views.isFolded()), costliest), costliest);
    }
    if (options.view == "findings" && options.format == Format::Text)
        return findingsText(findingsOf(views), options.width)
               + (views.profile().run.dryRun ? "This is a dry run.\n" : "");
    if (const auto table = tableFor(views, options)) {
        const bool showsTimes =
            options.format == Format::Text && !table->isOfBlocks() && !table->isOfCode() && options.columns.empty();
        const std::string note = showsTimes ? summaryOf(views).whyRowsDiffer : "";
        return tableReport(table, options) + (note.empty() ? "" : wrapped(note, options.width));
    }
    const DataFrame frame = dataFrameFor(views, options);
    const bool isSummaryText = options.view == "summary" && options.format == Format::Text;
    return isSummaryText ? summaryText(frame, options.width) : written(frame, options);
}

std::string report(const Comparison &comparison, const ReportOptions &options)
{
    if (options.format == Format::Html)
        return toHtml(pageOf(comparison, options));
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
    DataFrame frame = dataFrameOf(sweep);
    if (!isForPeople(options))
        return written(frame, options);
    frame.fields.front().title = sweep.request.dimension;
    std::erase_if(frame.fields, [](const DataFrame::Field &field) { return field.name == "origin"; });
    dropBlankFields(frame);
    return withConclusion(frame, options, "Sweep", conclusionOf(sweep));
}

std::string reportOfGpus(const ReportOptions &options)
{
    return written(dataFrameOfGpus(), options, "GPUs");
}

std::string report(const std::vector<Rank> &ranks, const ReportOptions &options)
{
    DataFrame frame = dataFrameOf(ranks);
    if (!isForPeople(options))
        return written(frame, options);
    dropBlankFields(frame);
    return withConclusion(frame, options, "Ranks", conclusionOf(ranks));
}

std::string report(const Tuning &tuning, const ReportOptions &options)
{
    if (options.format == Format::Html)
        return toHtml(pageOf(tuning, options));
    if (options.format != Format::Text)
        return written(dataFrameOf(tuning), options);
    std::string out = written(figuresOf(tuning), options) + '\n';
    for (const TuningRow &row : rankedRows(tuning))
        out += row.outcome.empty() ? "" : wrapped(row.name + ": " + row.outcome, options.width);
    out += wrapped(conclusionOf(tuning), options.width);
    const TuningRow *best = bestOf(tuning);
    for (const std::string_view line : best ? split(best->code, '\n') : std::vector<std::string_view>())
        out += std::format("  {}\n", line);
    return out;
}

std::string report(const std::shared_ptr<const ModelDescription> &model, const std::string &method,
                   const ReportOptions &options)
{
    if (options.view == "inputs") {
        std::vector<Input> inputs;
        for (const Argument &argument : chooseMethod(model->methods, method).arguments)
            inputs.push_back(argument.proposal);
        return written(dataFrameOf(std::move(inputs)), options);
    }
    const bool listsMethods = options.view.empty() && options.format == Format::Text;
    return tableReport(structureTable(model, options.fold), options)
           + (listsMethods ? methodsText(*model, options.width) : "");
}

} // namespace lscope
