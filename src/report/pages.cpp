#include "report/pages.h"

#include "analysis/charts/baseline.h"
#include "analysis/findings/verdict.h"
#include "analysis/tables/folding.h"
#include "base/strings.h"
#include "report/textsections.h"

#include <format>

namespace lscope {
namespace {

// These keep a page of any profile within about 2 MB.
constexpr int mostRows = 1000;
constexpr int mostLines = 50;

Sheet sheetOf(const std::shared_ptr<const Table> &table, ReportOptions options)
{
    options.format = Format::Html;
    options.query.top = std::min(options.query.top.value_or(mostRows), table->isOfCode() ? mostLines : mostRows);
    const RowIds rows = selectRows(*table, options.query);
    Columns columns = chosenColumns(*table, options);
    if (!options.withSource && options.columns.empty())
        std::erase(columns, findColumn("code"));
    const Column *sorted = options.query.reversed ? nullptr : findColumn(options.query.sort, table->view);
    return {.title = std::string(infoOf(table->view).title),
            .frame = dataFrameOf(table, rows, std::move(columns)),
            .sortedBy = sorted && sorted->unit != Unit::Text ? sorted->name : "",
            .footer = footerOf(*table, rows),
            .table = table,
            .rows = rows};
}

ReportOptions costliestFirst(const Table &table, ReportOptions options)
{
    if (options.query.sort.empty() && table.view != View::Ranges) {
        const bool hasHeld = table.isDryRun() && findColumn("held_bytes", table.view) != nullptr;
        options.query.sort = table.isOfBlocks() ? "bytes"
                             : hasHeld          ? "held_bytes"
                             : table.isDryRun() ? "total_macs"
                                                : "total_time_ns";
    }
    return options;
}

// Those that the page does not have yet.
void addUsualSheets(Page &page, const Views &views, bool withSource)
{
    const auto add = [&](const std::shared_ptr<const Table> &table) {
        const auto isSame = [&](const Sheet &sheet) { return sheet.table == table; };
        if (!table->rows.empty() && std::ranges::none_of(page.sheets, isSame))
            page.sheets.push_back(sheetOf(table, costliestFirst(*table, {.withSource = withSource})));
    };
    for (const View view : {View::Layers, View::Lines, View::Loader, View::Operators, View::Owners})
        add(views.table(view));
    if (!views.profile().run.isRecording)
        add(views.folded(false).table(View::Calls));
    if (views.isFolded() && views.table(View::Tree)->folding->foldsAnything()) {
        const auto table = views.folded(false).table(View::Layers);
        page.sheets.push_back(sheetOf(table, costliestFirst(*table, {})));
        page.sheets.back().title = "Layers, unfolded";
    }
}

} // namespace

Page pageOf(const Views &given, const ReportOptions &options)
{
    const ReportOptions overview = overviewOptions(given, options);
    const Views views = given.folded(given.isFolded() || overview.fold);
    const Run &run = views.profile().run;
    Page page{.title = run.modelFile, .verdict = run.dryRun ? verdictText(views) : outcomeText(views), .views = views};
    if (run.dryRun) {
        page.title += ", a dry run";
        page.notes.push_back(assumptionsText(views.profile()));
    }
    if (const auto view = fromName<View>(options.view.empty() ? overview.view : options.view)) {
        const auto table = views.table(*view, options.values);
        page.sheets.push_back(sheetOf(table, costliestFirst(*table, options)));
    } else {
        page.sheets.push_back({options.view, dataFrameFor(views, options)});
    }
    addUsualSheets(page, views, options.withSource);
    return page;
}

Page pageOf(const Comparison &comparison, const ReportOptions &options)
{
    Page page{.title = std::format("{} against its baseline, {}", comparison.after.profile().run.modelFile,
                                   comparison.before.profile().run.modelFile),
              .verdict = resultText(comparison),
              .notes = notesOf(comparison),
              .sheets = {sheetOf(comparison.table, options)},
              .views = comparison.after,
              .baseline = chartBaselineOf(comparison)};
    page.notes.emplace_back(
        "Apart from the Compare tab and the dashes in the charts, all figures are the later run's.");
    addUsualSheets(page, comparison.after, options.withSource);
    return page;
}

Page pageOf(const Tuning &tuning, const ReportOptions &options)
{
    const ReportOptions rest{.fold = true, .withSource = options.withSource};
    const TuningRow *best = bestOf(tuning);
    Page page;
    if (best && best->before && best->after) {
        page = pageOf(compare(Views(best->before).folded(), Views(best->after).folded()), rest);
        page.notes.back() = std::format("The figures, the tree and the charts are those with {}. The Compare tab and "
                                        "the dashes in the charts set them against the original.",
                                        best->name);
    } else if (tuning.original) {
        page = pageOf(Views(tuning.original), rest);
        page.notes.emplace_back("The figures, the tree and the charts are those of the original.");
    }
    page.title = "Tuning " + (tuning.original ? tuning.original->run.modelFile : "");
    page.verdict = conclusionOf(tuning);
    page.code = best ? best->code : "";
    page.sheets.insert(page.sheets.begin(), {"Changes", figuresOf(tuning, "code outcome")});
    return page;
}

} // namespace lscope
