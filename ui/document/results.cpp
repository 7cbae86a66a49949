#include "document/results.h"

#include "analysis/charts/baseline.h"
#include "analysis/tables/tablestatistics.h"
#include "report/textsections.h"
#include "style/text.h"

#include <QDateTime>
#include <QFileInfo>

#include <future>

namespace lscope {

FocusedViews::FocusedViews(Views summed)
    : views(std::move(summed))
{
    // Side by side: each table of a long profile takes a tenth of a second.
    std::vector<std::future<void>> tables;
    tables.reserve(mainViewCount + 1);
    for (std::size_t view = 0; view < mainViewCount; ++view)
        tables.push_back(std::async([this, view] { tableStatisticsOf(views.table(static_cast<View>(view))); }));
    tables.push_back(std::async([this] {
        for (const View view : {View::Lines, View::Functions, View::Loader})
            tableStatisticsOf(views.table(view));
    }));
    const Table &owners = *views.table(View::Owners);
    peakByKind = bytesByKind(owners, selectRows(owners, {}));
    for (std::future<void> &table : tables)
        table.get();
    auto found = std::async([this] { return findingsOf(views); });
    summary = summaryOf(views);
    facts = factsOf(views);
    phases = phaseTimesOf(views);
    training = trainingText(views);
    findings = found.get();
}

Results::Results(std::shared_ptr<const Profile> profile, std::shared_ptr<const Views> baseline, bool isFolded)
    : views(std::make_shared<const Views>(std::move(profile)))
{
    focus = {isFolded};
    focused = std::make_shared<const FocusedViews>(views->folded(isFolded));
    auto ranges = std::async([this] {
        if (views->profile().run.isRecording)
            tableStatisticsOf(views->table(View::Ranges));
    });
    series = std::make_shared<const StepSeries>(views->table(View::Calls));
    chartSource = std::make_shared<const ChartSource>(series, focused->views);
    outcome = (views->profile().run.dryRun ? verdictText : outcomeText)(*views);
    ranges.get();
    setBaseline(std::move(baseline));
    compare();
}

void Results::setFocus(const Focus &other)
{
    const Views summed = focused && other.steps == focus.steps ? focused->views
                         : other.steps ? views->between(other.steps->first + 1, other.steps->end)
                                       : *views;
    focused = std::make_shared<const FocusedViews>(summed.folded(other.isFolded));
    chartSource = std::make_shared<const ChartSource>(series, focused->views);
    focus = other;
    comparison.reset();
}

void Results::setBaseline(std::shared_ptr<const Views> other)
{
    if (baseline != other) {
        comparison.reset();
        chartBaseline.reset();
    }
    baseline = std::move(other);
}

bool Results::lacksComparison() const
{
    return !comparison && views && baseline && &views->profile() != &baseline->profile();
}

void Results::compare()
{
    if (!lacksComparison())
        return;
    const Views before = baseline->folded(focus.isFolded);
    Comparison whole = lscope::compare(before, views->folded(focus.isFolded));
    if (focus.steps) {
        const std::optional<Views> same = sameStepsBefore(whole, before, *focus.steps);
        whole.table =
            same ? lscope::compare(*same, focused->views).table
                 : std::make_shared<const Table>(Table{.view = View::Compare, .modules = whole.table->modules});
    }
    if (!chartBaseline)
        chartBaseline = std::make_shared<const ChartBaseline>(chartBaselineOf(whole));
    tableStatisticsOf(whole.table);
    comparison = std::make_shared<const Comparison>(std::move(whole));
}

QString fileAndDateOf(const Run &run)
{
    const QString file = QFileInfo(toQt(run.modelFile)).fileName();
    const QDateTime date = QDateTime::fromString(toQt(run.date), Qt::ISODate).toLocalTime();
    return date.isValid() ? QObject::tr("%1 at %2").arg(file, date.toString("yyyy-MM-dd HH:mm")) : file;
}

} // namespace lscope
