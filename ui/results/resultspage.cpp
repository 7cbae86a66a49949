#include "results/resultspage.h"

#include "controls/actions.h"
#include "controls/parts.h"
#include "results/chartpanel.h"
#include "results/detailspane.h"
#include "results/findingspanel.h"
#include "results/flamepane.h"
#include "results/headline.h"
#include "results/outputpane.h"
#include "results/rankspane.h"
#include "results/rooflinepane.h"
#include "results/sourcepane.h"
#include "results/sweeppane.h"
#include "results/tablepanel.h"
#include "results/treepanel.h"
#include "results/tuningpane.h"

#include <QEvent>
#include <QSettings>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabBar>
#include <QTabWidget>

namespace lscope {
namespace {

QSplitter *makeSplitter(const char *name, Qt::Orientation orientation, QWidget *first, QWidget *second)
{
    auto *splitter = new QSplitter(orientation);
    splitter->setObjectName(name);
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    splitter->addWidget(first);
    splitter->addWidget(second);
    return splitter;
}

} // namespace

ResultsPage::ResultsPage(Document &document, const Actions &actions)
    : m_document(document)
    , m_charts(new ChartPanel(document))
    , m_table(new TablePanel(document))
    , m_flame(new FlamePane(document))
    , m_roofline(new RooflinePane(document))
    , m_ranks(new RanksPane(document))
    , m_tuning(new TuningPane(document))
    , m_sweep(new SweepPane(document))
    , m_output(new OutputPane(document))
    , m_chosenPane(m_table)
    , m_panes(new QStackedWidget)
    , m_placeholderTitle(makeHeading({}, 1.3))
    , m_placeholderText(makeLabel({}, "muted"))
    , m_left(
          makeSplitter("treeAndDetails", Qt::Vertical, new TreePanel(document, actions.fold), makeSourceAndDetails()))
    , m_right(makeSplitter("tableAndCharts", Qt::Vertical, m_panes, m_charts))
    , m_across(makeSplitter("across", Qt::Horizontal, m_left, m_right))
{
    for (QWidget *pane : std::initializer_list<QWidget *>{makePlaceholder(), m_table, m_flame, m_roofline, m_ranks,
                                                          m_tuning, m_sweep, m_output})
        m_panes->addWidget(pane);
    auto *findings = new FindingsPanel(document);
    m_across->setStretchFactor(1, 1);
    setFocusProxy(m_left->widget(0));
    auto *layout = makeLayout<QVBoxLayout>(this, {}, 0);
    layout->addWidget(new Headline(document, actions));
    layout->addWidget(findings);
    layout->addWidget(m_across, 1);
    resetLayout();

    connect(m_table, &TablePanel::matchingStepsChanged, &m_charts->state(), &ChartState::setMatching);
    connect(m_charts, &ChartPanel::memoryPicked, m_table, &TablePanel::showBlocksAt);
    connect(m_table, &TablePanel::wanted, this, [this] {
        m_chosenPane = m_table;
        refresh();
    });
    const std::map<QAction *, Pane *> panes{{actions.flame, m_flame}, {actions.roofline, m_roofline},
                                            {actions.ranks, m_ranks}, {actions.tune, m_tuning},
                                            {actions.sweep, m_sweep}, {actions.scriptOutput, m_output}};
    for (const auto &[action, pane] : panes) {
        connect(action, &QAction::triggered, this, [this, pane = pane] { showPane(pane); });
        connect(pane, &Pane::closed, this, [this] { showPane(m_table); });
    }
    connect(actions.findings, &QAction::toggled, findings, &FindingsPanel::setShowsAll);
    connect(&document.source(), &Source::opened, this, [this] {
        const bool stays = isShowing(*m_flame) || isShowing(*m_roofline)
                           || (isShowing(*m_ranks) && !m_document.source().job().ranks.empty());
        m_chosenPane = stays ? m_chosenPane : m_table; // the others were about another file
        refresh();
    });
    connect(&document.results(), &ShownResults::changed, this, &ResultsPage::refresh);
    connect(&document.source(), &Source::ranksChanged, this,
            [this] { m_chosenPane = m_document.source().job().ranks.empty() ? m_chosenPane : m_ranks; });
    connect(&document.experiments(), &Experiments::pairShown, this, [this] { m_table->showView(View::Compare); });
    connect(&document.source(), &Source::scriptStarted, this, [this] {
        if (m_chosenPane != m_sweep && m_chosenPane != m_tuning)
            showPane(m_output);
    });
    connect(&document.experiments(), &Experiments::profiled, this, [this] {
        // A script that failed is explained by its output.
        if (m_chosenPane == m_output && m_document.results().profile()->run.outcome != Outcome::Failed)
            showPane(m_table);
    });
    connect(&document.source(), &Source::opened, this, &ResultsPage::showCause);
    connect(&document.experiments(), &Experiments::profiled, this, &ResultsPage::showCause);
    connect(m_right, &QSplitter::splitterMoved, this, [this] { m_isSplitChosen = true; });
    m_right->installEventFilter(this);
    connect(&document.worker(), &Worker::busyChanged, this, &ResultsPage::refresh);
}

// The source comes first for a profile that has any. Otherwise the details stand alone.
QWidget *ResultsPage::makeSourceAndDetails()
{
    auto *source = new SourcePane(m_document);
    auto *tabs = new QTabWidget;
    tabs->setObjectName("sourceAndDetails");
    tabs->setDocumentMode(true);
    tabs->setFocusProxy(nullptr); // its bar and its page are the stops of the Tab key
    tabs->setFocusPolicy(Qt::NoFocus);
    tabs->tabBar()->setObjectName("sourceTabs");
    tabs->tabBar()->setAccessibleName(tr("Source or details"));
    tabs->tabBar()->setDrawBase(false);
    tabs->addTab(source, tr("Source"));
    tabs->addTab(new DetailsPane(m_document), tr("Details"));
    const auto refreshTabs = [this, tabs] {
        const Profile *profile = m_document.results().profile();
        const bool hasSource = profile != nullptr && !profile->run.sourceFiles.empty();
        if (tabs->tabBar()->isHidden() == hasSource)
            tabs->setCurrentIndex(hasSource ? 0 : 1);
        tabs->tabBar()->setVisible(hasSource);
    };
    tabs->tabBar()->show();
    refreshTabs();
    connect(&m_document.results(), &ShownResults::changed, this, refreshTabs);
    connect(m_table, &TablePanel::codeActivated, source, [=] {
        tabs->setCurrentWidget(tabs->tabBar()->isHidden() ? tabs->currentWidget() : source);
        source->edit();
    });
    return tabs;
}

QWidget *ResultsPage::makePlaceholder()
{
    auto *placeholder = new QFrame;
    placeholder->setObjectName("placeholder");
    auto *layout = makeLayout<QVBoxLayout>(placeholder, {}, 6);
    layout->addStretch(4);
    layout->addWidget(m_placeholderTitle, 0, Qt::AlignHCenter);
    layout->addWidget(m_placeholderText, 0, Qt::AlignHCenter);
    layout->addStretch(5);
    return placeholder;
}

void ResultsPage::refresh()
{
    const bool isMeasuring = m_document.worker().isBusy() && !m_document.source().isOpening();
    m_placeholderTitle->setText(isMeasuring ? tr("Measuring…") : tr("Ready to profile"));
    m_placeholderText->setText(
        isMeasuring ? tr("Times are most accurate on an otherwise idle machine. Esc cancels.")
        : m_document.source().isScript()
            ? tr("Nothing has run yet. Profile (Ctrl+R) runs the script, and ends it after a few iterations.")
            : tr("Check the inputs above, and click Profile (Ctrl+R) to measure every layer."));
    m_panes->setCurrentWidget(m_document.results().views() || m_chosenPane == m_tuning || m_chosenPane == m_sweep
                                      || m_chosenPane == m_output
                                  ? m_chosenPane
                                  : m_panes->widget(0));
    m_charts->setVisible(m_document.results().views() != nullptr);
    giveTableRoom();
}

// The module that asked for the memory, beside the table of those that held it.
void ResultsPage::showCause()
{
    const Profile *profile = m_document.results().profile();
    if (profile == nullptr || profile->run.outcome != Outcome::OutOfMemory || profile->steps.empty())
        return;
    m_chosenPane = m_table;
    refresh();
    m_document.selection().select({Subject::Kind::Step, profile->steps.back().module, profile->allSteps().end - 1});
}

bool ResultsPage::eventFilter(QObject * /*watched*/, QEvent *event)
{
    if (event->type() == QEvent::Resize || event->type() == QEvent::LayoutRequest)
        QMetaObject::invokeMethod(this, &ResultsPage::giveTableRoom, Qt::QueuedConnection);
    return false;
}

void ResultsPage::giveTableRoom()
{
    constexpr int fewestRows = 8;
    if (m_isSplitChosen || m_charts->isHidden())
        return;
    const int room = m_right->height() - m_right->handleWidth();
    const int table =
        std::min(std::max(m_table->heightFor(fewestRows), room * 11 / 20), room - m_charts->minimumSizeHint().height());
    if (m_right->sizes().front() != table && table >= m_panes->minimumSizeHint().height())
        m_right->setSizes({table, room - table});
}

void ResultsPage::showPane(QWidget *pane)
{
    m_chosenPane = pane;
    refresh();
    m_panes->currentWidget()->setFocus();
}

void ResultsPage::saveLayout(QSettings &settings) const
{
    for (const QSplitter *splitter : {m_left, m_right, m_across})
        settings.setValue("layout/" + splitter->objectName(), splitter->saveState());
    if (!m_isSplitChosen)
        settings.remove("layout/" + m_right->objectName());
}

void ResultsPage::restoreLayout(const QSettings &settings)
{
    for (QSplitter *splitter : {m_left, m_right, m_across})
        splitter->restoreState(settings.value("layout/" + splitter->objectName()).toByteArray());
    m_isSplitChosen = settings.contains("layout/" + m_right->objectName());
}

void ResultsPage::resetLayout()
{
    m_left->setSizes({6600, 3400});
    m_isSplitChosen = false;
    giveTableRoom();
    const int treeWidth = fontMetrics().horizontalAdvance('x') * 40;
    m_across->setSizes({treeWidth, std::max(m_across->width() - treeWidth, 3 * treeWidth)});
}

} // namespace lscope
