#include "window/exporter.h"

#include "charts/chartexport.h"
#include "controls/filedialogs.h"
#include "report/report.h"
#include "report/trace.h"
#include "results/chartpanel.h"
#include "results/flamepane.h"
#include "results/rankspane.h"
#include "results/resultspage.h"
#include "results/rooflinepane.h"
#include "results/sweeppane.h"
#include "results/tablepanel.h"
#include "results/tuningpane.h"
#include "style/text.h"

#include <QFileInfo>

namespace lscope {

Exporter::Exporter(Document &document, ResultsPage &results)
    : QObject(&results)
    , m_document(document)
    , m_results(results)
{}

void Exporter::ask(const QString &title, const QStringList &filters, const QString &nameEnding,
                   const std::function<void(const QString &)> &write)
{
    const QFileInfo model(toQt(m_document.results().profile()->run.modelFile));
    askForFileToWrite(
        &m_results, title, filters, model.completeBaseName() + nameEnding, [this, write](const QString &file) {
            try {
                // A file can finish opening while the dialog is up.
                if (!m_document.results().views())
                    throw Error("Nothing was written, because another model has been opened.", "Profile it first.");
                write(file);
                emit started(file);
            } catch (...) {
                emit failed(currentProblem());
            }
        });
}

void Exporter::saveProfile()
{
    ask(tr("Save Profile"), {tr("Layerscope profile (*.lsprof)")}, {},
        [this](const QString &file) { m_document.saveProfile(file); });
}

void Exporter::exportReport(bool withSource)
{
    const Results &results = m_document.results().current();
    const Experiments &experiments = m_document.experiments();
    const ReportOptions options{.format = Format::Html, .withSource = withSource};
    const auto exportAs = [&](const char *nameEnding, const auto &subject) {
        ask(tr("Export Report"), {tr("Web page (*.html)")}, nameEnding, [=, this](const QString &file) {
            m_document.write(file, [subject, options] { return report(subject, options); });
        });
    };
    if (m_results.isShowing(m_results.ranks()))
        exportAs("-ranks", m_document.source().job().ranks);
    else if (m_results.isShowing(m_results.tuning()) && !experiments.lastTuning().rows.empty())
        exportAs("-tuning", experiments.lastTuning());
    else if (m_results.isShowing(m_results.sweep()) && !experiments.lastSweep().points.empty())
        exportAs("-sweep", experiments.lastSweep());
    else if (results.comparison)
        exportAs("-comparison", *results.comparison);
    else
        exportAs("", results.focused->views);
}

void Exporter::exportTrace()
{
    ask(tr("Export Trace"), {tr("Chrome trace (*.json)")}, "-trace", [this](const QString &file) {
        m_document.write(file, [views = m_document.results().views()] { return toTrace(*views); });
    });
}

void Exporter::exportTable(DecimalMark mark)
{
    const Experiments &experiments = m_document.experiments();
    const auto exportAs = [&](std::string_view name, const DataFrame &frame) {
        ask(tr("Export Table"), {tr("CSV (*.csv)")}, '-' + toQt(name),
            [=, this](const QString &file) { m_document.write(file, [frame, mark] { return toCsv(frame, mark); }); });
    };
    if (m_results.isShowing(m_results.ranks()))
        exportAs("ranks", dataFrameOf(m_document.source().job().ranks));
    else if (m_results.isShowing(m_results.tuning()) && !experiments.lastTuning().rows.empty())
        exportAs("tuning", dataFrameOf(experiments.lastTuning()));
    else if (m_results.isShowing(m_results.sweep()) && !experiments.lastSweep().points.empty())
        exportAs("sweep", dataFrameOf(experiments.lastSweep()));
    else
        exportAs(nameOf(m_results.table().view()), m_results.table().frame());
}

void Exporter::exportCharts(const std::vector<ChartKind> &kinds)
{
    const ChartState &state = m_results.charts().state();
    const QString name = kinds.size() == 1
                             ? toQt(titleOf(kinds.front(), state.series().profile())).toLower().replace(' ', '-')
                             : "charts";
    exportImage(kinds.size() == 1 ? tr("Export Chart") : tr("Export Charts"), name,
                [&state, kinds] { return drawingOf(state, kinds); });
}

void Exporter::exportWhatIsOnShow()
{
    if (m_results.isShowing(m_results.sweep()) && !m_document.experiments().lastSweep().points.empty())
        exportImage(tr("Export Sweep"), "sweep", [this] { return m_results.sweep().drawing(); });
    else if (m_results.isShowing(m_results.flame()))
        exportImage(tr("Export Flame Graph"), "flame-graph", [this] { return m_results.flame().drawing(); });
    else if (m_results.isShowing(m_results.roofline()))
        exportImage(tr("Export Roofline"), "roofline", [this] { return m_results.roofline().drawing(); });
    else
        exportCharts({allChartKinds.begin(), allChartKinds.end()});
}

void Exporter::exportImage(const QString &title, const QString &name, const std::function<Drawing()> &draw)
{
    ask(title, {tr("PNG image (*.png)"), tr("SVG image (*.svg)"), tr("PDF (*.pdf)")}, '-' + name,
        [this, draw](const QString &file) {
            // A drawing refers to what this thread may change.
            m_document.write(file, [content = imageFileContent(draw(), file)] { return content; });
        });
}

} // namespace lscope
