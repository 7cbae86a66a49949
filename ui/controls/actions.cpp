#include "controls/actions.h"

#include "analysis/tables/table.h"
#include "document/samples.h"
#include "style/text.h"

#include <QActionGroup>
#include <QFileInfo>
#include <QMainWindow>
#include <QMenuBar>

namespace lscope {
namespace {

QString tr(const char *text)
{
    return QMainWindow::tr(text);
}

QAction *add(QMenu *menu, const char *name, const QString &text, const char *keys = "")
{
    QAction *action = menu->addAction(text, QKeySequence(keys));
    action->setObjectName(name);
    return action;
}

void addFileMenu(Actions &actions, QMenu *menu)
{
    actions.open = add(menu, "open", tr("&Open…"), "Ctrl+O");
    actions.recentMenu = menu->addMenu(tr("Open &Recent"));
    actions.recentMenu->setToolTipsVisible(true);
    actions.clearRecent = new QAction(tr("Clear This List"), menu);
    actions.samplesMenu = menu->addMenu(tr("Open Sa&mple"));
    for (const Sample &sample : samples())
        actions.samplesMenu->addAction(sample.title)->setToolTip(tr("A small built-in model with random weights"));
    actions.openLast = add(menu, "openLast", tr("Open &Last Profile"));
    actions.openLast->setIconText(tr("The last profile"));
    actions.openLast->setToolTip(tr("The profile that was measured last, saved or not"));
    actions.earlierMenu = menu->addMenu(tr("Last Profile of &Each Window"));
    menu->addSeparator();
    actions.save = add(menu, "save", tr("&Save Profile…"), "Ctrl+S");
    actions.exportReport = add(menu, "exportReport", tr("Export Report as &HTML…"), "Ctrl+Shift+H");
    actions.exportReport->setStatusTip(tr("One page that opens in any browser, without your source text or folders"));
    actions.exportReportWithSource = add(menu, "exportReportWithSource", tr("Export Report &with Source Text…"));
    actions.exportReportWithSource->setStatusTip(tr("The same page, with the text of the costliest lines"));
    actions.exportTable = add(menu, "exportTable", tr("Export &Table as CSV…"), "Ctrl+Shift+E");
    actions.exportCommaTable = add(menu, "exportCommaTable", tr("Export Table with &Decimal Commas…"));
    actions.exportCommaTable->setStatusTip(
        tr("CSV with semicolons, for spreadsheets in German, French and many other languages"));
    actions.exportCharts = add(menu, "exportCharts", tr("Export &Charts as Image…"), "Ctrl+Shift+I");
    QMenu *oneChart = menu->addMenu(tr("Export O&ne Chart"));
    for (const char *title : {"&Layer Memory…", "&Cumulative Memory…", "Execution &Time…"})
        actions.exportOneChart.append(oneChart->addAction(tr(title)));
    actions.exportTrace = add(menu, "exportTrace", tr("Export Trace for &Perfetto…"));
    actions.copyRows =
        add(menu, "copyRows", tr("Cop&y Rows\tCtrl+C")); // the table takes the key, so text elsewhere keeps it
    menu->addSeparator();
    actions.quit = add(menu, "quit", tr("&Quit"), "Ctrl+Q");

    actions.exportMenu = new QMenu(menu->parentWidget());
    actions.exportMenu->addActions({actions.exportReport, actions.exportReportWithSource});
    actions.exportMenu->addSeparator();
    actions.exportMenu->addActions({actions.exportTable, actions.exportCommaTable, actions.copyRows});
    actions.exportMenu->addSeparator();
    actions.exportMenu->addActions({actions.exportCharts, oneChart->menuAction()});
    actions.exportMenu->addSeparator();
    actions.exportMenu->addActions({actions.exportTrace, actions.save});
    actions.needingProfile << actions.save << actions.exportTable << actions.exportCommaTable << actions.exportCharts
                           << oneChart->menuAction() << actions.copyRows << actions.exportTrace << actions.exportReport
                           << actions.exportReportWithSource;
}

void addAnalyseMenu(Actions &actions, QMenu *menu)
{
    actions.analyseMenu = menu;
    actions.findings = add(menu, "findings", tr("Where to &Look First"), "Ctrl+L");
    actions.findings->setCheckable(true);
    actions.peak = add(menu, "peak", tr("What Holds the &Memory Peak"), "Ctrl+M");
    actions.flame = add(menu, "flameGraph", tr("Flame &Graph"), "Ctrl+G");
    actions.roofline = add(menu, "rooflinePlot", tr("&Roofline"), "Ctrl+Shift+R");
    actions.ranks = add(menu, "ranks", tr("Ran&ks Side by Side"), "Ctrl+Shift+K");
    menu->addSeparator();
    actions.tune = add(menu, "tune", tr("&Tune: Make It Faster or Make It Fit"), "Ctrl+T");
    actions.pinBaseline = add(menu, "pinBaseline", tr("Pin as &Baseline"), "Ctrl+B");
    actions.openBaseline = add(menu, "openBaseline", tr("&Compare with a Saved Profile…"));
    actions.unpinBaseline = add(menu, "unpinBaseline", tr("&Unpin the Baseline"));
    actions.whatIfMenu = menu->addMenu(tr("&What If"));
    actions.whatIfMenu->setObjectName("whatIf");
    menu->addSeparator();
    actions.sweep = add(menu, "sweep", tr("What &Size Fits…"), "Ctrl+Shift+B");
    actions.needingProfile << actions.findings << actions.peak << actions.flame << actions.roofline
                           << actions.pinBaseline;
}

void addViewMenu(Actions &actions, QMenu *menu)
{
    for (const View view : {View::Calls, View::Tree, View::Layers, View::Types, View::Operators, View::Mixed,
                            View::Lines, View::Functions, View::Loader}) {
        actions.views.append(
            menu->addAction(toQt(infoOf(view).title), QKeySequence(QString("Ctrl+%1").arg(actions.views.size() + 1))));
        actions.views.back()->setData(static_cast<int>(view));
    }
    menu->addSeparator();
    actions.sortMenu = menu->addMenu(tr("&Sort By"));
    actions.fold = add(menu, "fold", tr("Fol&d Repeated Blocks"), "Ctrl+D");
    actions.fold->setCheckable(true);
    actions.narrow = add(menu, "narrow", tr("Sum Only the Calls in Si&ght"), "Ctrl+N");
    actions.widen = add(menu, "widen", tr("Sum &Every Call"), "Ctrl+Shift+N");
    actions.filter = add(menu, "filter", tr("&Filter"), "Ctrl+F");
    actions.clearSelection = add(menu, "clearSelection", tr("Select &Nothing"), "Ctrl+Shift+A");
    menu->addSeparator();
    actions.zoomIn = add(menu, "zoomIn", tr("Zoom &In"));
    actions.zoomIn->setShortcuts({QKeySequence("Ctrl++"), QKeySequence("Ctrl+=")});
    actions.zoomOut = add(menu, "zoomOut", tr("Zoom &Out"), "Ctrl+-");
    actions.showAllSteps = add(menu, "showAllSteps", tr("Show &All Calls"), "Ctrl+0");
    actions.previousIteration = add(menu, "previousRound", tr("&Previous Iteration"), "Ctrl+PgUp");
    actions.nextIteration = add(menu, "nextRound", tr("Ne&xt Iteration"), "Ctrl+PgDown");
    actions.switchWidth = add(menu, "switchWidth", tr("Switch &Width: Time or Call Order"), "Ctrl+Shift+T");
    menu->addSeparator();
    QMenu *themes = menu->addMenu(tr("&Theme"));
    auto *group = new QActionGroup(themes);
    for (const char *title : {"&System", "&Light", "&Dark"}) {
        actions.themes.append(group->addAction(themes->addAction(tr(title))));
        actions.themes.back()->setCheckable(true);
    }
    actions.resetLayout = add(menu, "resetLayout", tr("&Reset Layout"));
    actions.needingProfile << actions.views << actions.sortMenu->menuAction() << actions.filter << actions.zoomIn
                           << actions.zoomOut << actions.showAllSteps << actions.narrow << actions.widen
                           << actions.previousIteration << actions.nextIteration << actions.switchWidth;
}

} // namespace

Actions::Actions(QMainWindow &window) // NOLINT(cppcoreguidelines-pro-type-member-init): the helpers set them
{
    QMenuBar *bar = window.menuBar();
    addFileMenu(*this, bar->addMenu(tr("&File")));

    QMenu *run = bar->addMenu(tr("&Profile"));
    profile = add(run, "profile", tr("&Profile"), "Ctrl+R");
    cancel = add(run, "cancel", tr("&Cancel"), "Esc");
    forceStop = add(run, "forceStop", tr("&Force Stop"), "Shift+Esc");
    run->addSeparator();
    addLibrary = add(run, "addLibrary", tr("Load Operator &Library…"));
    librariesMenu = run->addMenu(tr("&Remove Operator Library"));
    run->addSeparator();
    scriptOutput = add(run, "scriptOutput", tr("The Script's &Output"), "Ctrl+Shift+O");

    addAnalyseMenu(*this, bar->addMenu(tr("&Analyse")));
    addViewMenu(*this, bar->addMenu(tr("&View")));

    QMenu *help = bar->addMenu(tr("&Help"));
    diagnose = add(help, "diagnose", tr("Check &Devices"));
    about = add(help, "about", tr("&About Layerscope"));
}

void Actions::showRecentFiles(const QStringList &files) const
{
    for (QAction *old : recentMenu->actions()) {
        recentMenu->removeAction(old);
        if (old != clearRecent)
            old->deleteLater(); // one of them may be what is being triggered
    }
    for (const QString &file : files) {
        QAction *action = recentMenu->addAction(plainCaption(QFileInfo(file).fileName()));
        action->setIconText(QFileInfo(file).fileName());
        action->setToolTip(plainTooltip(file));
        action->setData(file);
    }
    recentMenu->addSeparator();
    recentMenu->addAction(clearRecent);
    recentMenu->setEnabled(!files.isEmpty());
}

} // namespace lscope
