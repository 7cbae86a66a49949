#include "results/resultspage.h"

#include "controls/actions.h"
#include "controls/parts.h"
#include "results/chartpanel.h"
#include "results/detailspane.h"
#include "results/findingspanel.h"
#include "results/flamepane.h"
#include "results/headline.h"
#include "results/sweeppane.h"
#include "results/tablepanel.h"
#include "results/treepanel.h"

#include <QSettings>
#include <QSplitter>
#include <QStackedWidget>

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
    , m_sweep(new SweepPane(document))
    , m_chosenPane(m_table)
    , m_panes(new QStackedWidget)
    , m_placeholderTitle(makeHeading({}, 1.3))
    , m_placeholderText(makeLabel({}, "muted"))
    , m_left(makeSplitter("treeAndDetails", Qt::Vertical, new TreePanel(document), new DetailsPane(document)))
    , m_right(makeSplitter("tableAndCharts", Qt::Vertical, m_panes, m_charts))
    , m_across(makeSplitter("across", Qt::Horizontal, m_left, m_right))
{
    for (QWidget *pane : std::initializer_list<QWidget *>{makePlaceholder(), m_table, m_flame, m_sweep})
        m_panes->addWidget(pane);
    auto *findings = new FindingsPanel(document);
    findings->hide();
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
    for (const Pane *pane : std::initializer_list<Pane *>{m_flame, m_sweep})
        connect(pane, &Pane::closed, this, [this] { showPane(m_table); });
    const auto showFindings = [=, &document, wanted = actions.findings] {
        findings->setVisible(wanted->isChecked() && document.views());
    };
    connect(actions.findings, &QAction::toggled, this, showFindings);
    connect(&document, &Document::resultsChanged, this, showFindings);
    connect(&document, &Document::opened, this, [this] {
        m_chosenPane = m_chosenPane == m_sweep ? m_table : m_chosenPane; // its inputs were another file's
        refresh();
    });
    connect(&document, &Document::resultsChanged, this, &ResultsPage::refresh);
    connect(&document.worker(), &Worker::busyChanged, this, &ResultsPage::refresh);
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
    const bool isMeasuring = m_document.worker().isBusy() && !m_document.isOpening();
    m_placeholderTitle->setText(isMeasuring ? tr("Measuring…") : tr("Ready to profile"));
    m_placeholderText->setText(isMeasuring
                                   ? tr("Times are truest while the machine does nothing else. Esc cancels.")
                                   : tr("Check the inputs above, and click Profile (Ctrl+R) to measure every layer."));
    m_panes->setCurrentWidget(m_document.views() || m_chosenPane == m_sweep ? m_chosenPane : m_panes->widget(0));
    m_charts->setVisible(m_document.views() != nullptr);
}

void ResultsPage::showPane(QWidget *pane)
{
    m_chosenPane = pane;
    refresh();
    m_panes->currentWidget()->setFocus();
}

void ResultsPage::showFlame()
{
    showPane(m_flame);
}

void ResultsPage::showSweep()
{
    showPane(m_sweep);
}

bool ResultsPage::isShowingSweep() const
{
    return m_chosenPane == m_sweep;
}

void ResultsPage::saveLayout(QSettings &settings) const
{
    for (const QSplitter *splitter : {m_left, m_right, m_across})
        settings.setValue("layout/" + splitter->objectName(), splitter->saveState());
}

void ResultsPage::restoreLayout(const QSettings &settings)
{
    for (QSplitter *splitter : {m_left, m_right, m_across})
        splitter->restoreState(settings.value("layout/" + splitter->objectName()).toByteArray());
}

void ResultsPage::resetLayout()
{
    m_left->setSizes({5200, 4800});
    m_right->setSizes({5900, 4100});
    const int treeWidth = fontMetrics().horizontalAdvance('x') * 40;
    m_across->setSizes({treeWidth, std::max(m_across->width() - treeWidth, 3 * treeWidth)});
}

} // namespace lscope
