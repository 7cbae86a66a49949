#include "window/mainwindow.h"

#include "controls/filedialogs.h"
#include "controls/latepaint.h"
#include "controls/messagebar.h"
#include "controls/parts.h"
#include "controls/taborder.h"
#include "document/lastprofiles.h"
#include "document/preferences.h"
#include "document/samples.h"
#include "results/chartpanel.h"
#include "results/resultspage.h"
#include "results/tablepanel.h"
#include "runbar/runbar.h"
#include "style/text.h"
#include "window/analyses.h"
#include "window/exporter.h"
#include "window/notices.h"
#include "window/statusline.h"
#include "window/welcomepage.h"

#include <QCloseEvent>
#include <QDir>
#include <QDropEvent>
#include <QMenu>
#include <QMessageBox>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>

namespace lscope {
namespace {

QStringList droppedFiles(const QMimeData *data)
{
    QStringList files;
    for (const QUrl &url : data->urls()) {
        // QUrl::toLocalFile() would lose the bytes of a name that is not UTF-8.
        if (url.isLocalFile())
            files << url.toLocalFile();
    }
    return files;
}

} // namespace

MainWindow::MainWindow(Document &document)
    : m_document(document)
    , m_actions(*this)
    , m_runBar(new RunBar(document, m_actions))
    , m_notices(new Notices(document))
    , m_pages(new QStackedWidget)
    , m_results(new ResultsPage(document, m_actions))
{
    setWindowTitle("Layerscope");
    setWindowIcon(QIcon(":/icons/layerscope.svg"));
    setAcceptDrops(true);
    setStatusBar(new StatusLine(document));
    m_actions.showRecentFiles(preferences::recentFiles());
    enableActions();
    m_welcome = new WelcomePage(m_actions);
    m_pages->addWidget(m_welcome);
    m_pages->addWidget(m_results);
    setCentralWidget(new QWidget);
    auto *layout = makeLayout<QVBoxLayout>(centralWidget(), {}, 0);
    layout->addWidget(m_runBar);
    layout->addWidget(m_notices);
    layout->addWidget(m_pages, 1);

    connectOpening();
    connectExports();
    connectViews();
    connectHelp();
    auto *analyses = new Analyses(document, m_actions, *m_runBar, *m_results);
    connect(m_notices, &Notices::reloadAndCompareWanted, analyses, &Analyses::reloadAndCompare);
    connect(m_notices, &Notices::tuningWanted, analyses, &Analyses::tuneAnew);
    connect(m_actions.profile, &QAction::triggered, m_runBar, &RunBar::profile);
    connect(m_actions.cancel, &QAction::triggered, &document.worker(), &Worker::cancel);
    connect(m_actions.forceStop, &QAction::triggered, &document.worker(), &Worker::force);
    connect(&document.worker(), &Worker::forceOffered, this, &MainWindow::enableActions);
    connect(&document.worker(), &Worker::busyChanged, this, [this] {
        if (m_closesWhenWritten)
            close();
    });
    connect(m_actions.quit, &QAction::triggered, this, &QWidget::close);
    connect(&document.worker(), &Worker::busyChanged, this, &MainWindow::enableActions);
    connect(&document.results(), &ShownResults::changed, this, &MainWindow::enableActions);
    connect(&document.results(), &ShownResults::changed, this, [this] { answerInputBeforePainting(*this); });

    const QSettings settings;
    if (!restoreGeometry(settings.value("layout/window").toByteArray()))
        resize(QSize(1360, 820).boundedTo(screen()->availableSize()));
    m_results->restoreLayout(settings);
    m_welcome->setFocus();
    m_notices->offerRecovery();
}

void MainWindow::connectOpening()
{
    connect(m_actions.open, &QAction::triggered, this, [this] {
        askForFilesToOpen(
            this, tr("Open"),
            {tr("Scripts, models, profiles and traces (%1 %2 %3)").arg(scriptPatterns, modelPatterns, profilePatterns)},
            [this](const QStringList &files) { m_document.source().openAll(files); });
    });
    connect(m_actions.recentMenu, &QMenu::triggered, this, [this](const QAction *action) {
        if (action != m_actions.clearRecent)
            return m_document.source().open(action->data().toString());
        preferences::clearRecentFiles();
        m_actions.showRecentFiles({});
    });
    connect(m_actions.samplesMenu, &QMenu::triggered, this, [this](QAction *action) {
        try {
            m_document.source().open(unpackSample(samples()[m_actions.samplesMenu->actions().indexOf(action)]));
        } catch (const Error &error) {
            m_notices->showProblem(error.problem());
        }
    });
    connect(m_actions.openLast, &QAction::triggered, this,
            [this] { m_document.source().open(m_document.experiments().lastProfileFile()); });
    connect(m_actions.earlierMenu, &QMenu::aboutToShow, this, &MainWindow::fillEarlierMenu);
    connect(m_actions.earlierMenu, &QMenu::triggered, this,
            [this](const QAction *action) { m_document.source().open(action->data().toString()); });
    connect(m_actions.addLibrary, &QAction::triggered, this, [this] { askForLibrary(m_document.source().file()); });
    connect(m_actions.librariesMenu, &QMenu::triggered, this, [this](const QAction *action) {
        m_document.source().setLibraryUsed(m_document.source().file(), action->data().toString(), false);
    });
    connect(m_actions.librariesMenu, &QMenu::aboutToShow, this, [this] {
        m_actions.librariesMenu->clear();
        for (const QString &library : preferences::forModel(m_document.source().file()).libraries)
            m_actions.librariesMenu->addAction(plainCaption(library))->setData(library);
    });
    connect(m_welcome, &WelcomePage::fileChosen, this, [this](const QString &file) { m_document.source().open(file); });
    connect(m_notices, &Notices::libraryWanted, this, &MainWindow::askForLibrary);
    connect(&m_document.source(), &Source::opened, this, &MainWindow::showOpenedFile);
    // Before another file, or the same one on another target, replaces the fields.
    connect(&m_document.worker(), &Worker::busyChanged, this, [this] {
        if (m_document.source().isOpening())
            m_runBar->rememberInputs();
    });
}

void MainWindow::connectExports()
{
    auto *exporter = new Exporter(m_document, *m_results);
    const auto exportOne = [exporter](ChartKind kind) { exporter->exportCharts({kind}); };
    connect(m_actions.save, &QAction::triggered, exporter, &Exporter::saveProfile);
    connect(m_actions.exportTable, &QAction::triggered, exporter,
            [exporter] { exporter->exportTable(DecimalMark::Point); });
    connect(m_actions.exportCommaTable, &QAction::triggered, exporter,
            [exporter] { exporter->exportTable(DecimalMark::Comma); });
    connect(m_actions.exportReport, &QAction::triggered, exporter, [exporter] { exporter->exportReport(false); });
    connect(m_actions.exportReportWithSource, &QAction::triggered, exporter,
            [exporter] { exporter->exportReport(true); });
    connect(m_actions.exportTrace, &QAction::triggered, exporter, &Exporter::exportTrace);
    connect(m_actions.exportCharts, &QAction::triggered, exporter, &Exporter::exportWhatIsOnShow);
    for (const ChartKind kind : allChartKinds)
        connect(m_actions.exportOneChart[static_cast<int>(kind)], &QAction::triggered, exporter,
                [=] { exportOne(kind); });
    connect(&m_results->charts(), &ChartPanel::exportRequested, exporter, exportOne);
    connect(m_actions.copyRows, &QAction::triggered, &m_results->table(), &TablePanel::copyRows);
    connect(exporter, &Exporter::failed, m_notices, &Notices::showProblem);
    connect(exporter, &Exporter::started, this,
            [this](const QString &file) { statusBar()->showMessage(tr("Writing %1…").arg(file)); });
    connect(&m_document.background(), &Background::failed, this, [this] {
        statusBar()->clearMessage();
        m_closesWhenWritten = false;
    });
    connect(&m_document.background(), &Background::finished, this, [this] {
        enableActions();
        if (m_closesWhenWritten)
            close();
    });
    connect(&m_document, &Document::written, this,
            [this](const QString &file) { statusBar()->showMessage(tr("Wrote %1").arg(file), 8000); });
}

void MainWindow::connectViews()
{
    TablePanel &table = m_results->table();
    ChartState &charts = m_results->charts().state();
    for (QAction *action : m_actions.views)
        connect(action, &QAction::triggered, &table, [&table, action] {
            table.showView(static_cast<View>(action->data().toInt()));
            table.setFocus();
        });
    connect(m_actions.sortMenu, &QMenu::aboutToShow, &table,
            [this, &table] { table.fillSortMenu(*m_actions.sortMenu); });
    connect(m_actions.filter, &QAction::triggered, &table, &TablePanel::focusFilter);
    connect(m_actions.clearSelection, &QAction::triggered, this, [this] { m_document.selection().select({}); });
    connect(m_actions.zoomIn, &QAction::triggered, &charts, [&charts] { charts.zoom(2, charts.focus()); });
    connect(m_actions.zoomOut, &QAction::triggered, &charts, [&charts] { charts.zoom(0.5, charts.focus()); });
    connect(m_actions.showAllSteps, &QAction::triggered, &charts, &ChartState::showAll);
    connect(m_actions.previousIteration, &QAction::triggered, &charts, [&charts] { charts.showNeighbouringRound(-1); });
    connect(m_actions.nextIteration, &QAction::triggered, &charts, [&charts] { charts.showNeighbouringRound(1); });
    connect(m_actions.switchWidth, &QAction::triggered, &charts,
            [&charts] { charts.setWidth(charts.axis().width() == Width::Time ? Width::Order : Width::Time); });
    m_actions.fold->setChecked(m_document.results().isFolded());
    connect(m_actions.fold, &QAction::toggled, &m_document.results(), &ShownResults::setFolded);
    connect(m_actions.narrow, &QAction::triggered, this,
            [this, &charts] { m_document.results().narrowTo(charts.stepsInSight()); });
    connect(m_actions.widen, &QAction::triggered, this, [this] { m_document.results().narrowTo({}); });
    connect(m_actions.resetLayout, &QAction::triggered, m_results, &ResultsPage::resetLayout);
    for (int choice = 0; choice < m_actions.themes.size(); ++choice) {
        m_actions.themes[choice]->setChecked(choice == static_cast<int>(preferences::theme()));
        connect(m_actions.themes[choice], &QAction::triggered, this, [choice] {
            preferences::setTheme(static_cast<Theme::Choice>(choice));
            Theme::instance().choose(preferences::theme());
        });
    }
}

void MainWindow::connectHelp()
{
    connect(m_actions.diagnose, &QAction::triggered, &m_document.source(), &Source::diagnose);
    connect(&m_document.source(), &Source::diagnosed, this,
            [this](const Diagnosis &diagnosis) { showTextDialog(this, tr("Devices"), toQt(diagnosis.text)); });
    connect(m_actions.about, &QAction::triggered, this, [this] {
        QMessageBox::about(this, tr("About Layerscope"),
                           tr("<h3>Layerscope %1</h3><p>Time, memory and MACs for every layer of a PyTorch model.</p>"
                              "<p>Made with libtorch and Qt %2.</p>")
                               .arg(LAYERSCOPE_VERSION, qVersion()));
    });
}

void MainWindow::askForLibrary(const QString &modelFile)
{
    askForFileToOpen(
        this, tr("Load Operator Library"), {tr("Shared libraries (*.so *.so.*)")},
        [this, modelFile](const QString &library) { m_document.source().setLibraryUsed(modelFile, library, true); });
}

void MainWindow::fillEarlierMenu() const
{
    m_actions.earlierMenu->clear();
    for (const QFileInfo &file : lastprofiles::all())
        m_actions.earlierMenu->addAction(file.lastModified().toString("yyyy-MM-dd HH:mm:ss"))->setData(file.filePath());
}

void MainWindow::showOpenedFile()
{
    QString name = QFileInfo(m_document.source().file()).fileName();
    setWindowTitle(name.replace("[*]", "[*][*]") + " – Layerscope");
    if (!lastprofiles::all().contains(QFileInfo(m_document.source().file())))
        preferences::addRecentFile(m_document.source().file());
    m_actions.showRecentFiles(preferences::recentFiles());
    if (m_pages->currentWidget() != m_results) {
        m_pages->setCurrentWidget(m_results);
        m_results->setFocus();
    }
}

void MainWindow::enableActions()
{
    const bool isBusy = m_document.worker().isBusy();
    for (QAction *action : std::as_const(m_actions.needingProfile))
        action->setEnabled(m_document.results().views() != nullptr);
    m_actions.profile->setEnabled(isBusy ? m_document.source().isOpening() : m_document.source().canProfile());
    m_actions.scriptOutput->setEnabled(m_document.source().isScript());
    m_actions.cancel->setEnabled(isBusy);
    m_actions.forceStop->setEnabled(m_document.worker().canForce());
    m_actions.addLibrary->setEnabled(!isBusy && m_document.source().model());
    m_actions.librariesMenu->setEnabled(m_actions.addLibrary->isEnabled()
                                        && !preferences::forModel(m_document.source().file()).libraries.isEmpty());
    m_actions.diagnose->setEnabled(!isBusy);
    m_actions.openLast->setEnabled(!m_document.experiments().lastProfileFile().isEmpty());
    m_actions.earlierMenu->setEnabled(m_actions.openLast->isEnabled());
}

bool MainWindow::focusNextPrevChild(bool isForward)
{
    return focusNeighbour(*this, isForward);
}

void MainWindow::closeEvent(QCloseEvent *event)
{
    m_document.worker().cancel();
    // If a file that is being written fails, the window stays, to say so while the profile can still be saved.
    // It also stays until a script has ended, so that the user can force that.
    m_closesWhenWritten = m_document.background().isBusy() || m_document.worker().runsScript();
    if (m_closesWhenWritten)
        return event->ignore();
    m_runBar->rememberInputs();
    preferences::setRunningModel({});
    QSettings settings;
    settings.setValue("layout/window", saveGeometry());
    // Splitters that were never shown have no sizes worth keeping.
    if (m_document.results().views())
        m_results->saveLayout(settings);
}

void MainWindow::dragEnterEvent(QDragEnterEvent *event)
{
    if (droppedFiles(event->mimeData()).isEmpty())
        return;
    event->acceptProposedAction();
    m_welcome->setDropActive(true);
}

void MainWindow::dragLeaveEvent(QDragLeaveEvent * /*event*/)
{
    m_welcome->setDropActive(false);
}

void MainWindow::dropEvent(QDropEvent *event)
{
    m_welcome->setDropActive(false);
    event->setDropAction(Qt::CopyAction); // after a move, a file manager would delete the file
    event->accept();
    m_document.source().openAll(droppedFiles(event->mimeData()));
}

} // namespace lscope
