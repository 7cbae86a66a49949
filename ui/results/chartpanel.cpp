#include "results/chartpanel.h"

#include "charts/chartexport.h"
#include "charts/chartview.h"
#include "controls/parts.h"

#include <QApplication>
#include <QClipboard>
#include <QMenu>

namespace lscope {

ChartPanel::ChartPanel(Document &document)
    : m_showAll(makeLink(tr("Show all steps")))
{
    setObjectName("chartPanel");
    auto *layout = makeLayout<QHBoxLayout>(this, {}, 0);
    for (const ChartKind kind : allChartKinds) {
        auto *view = new ChartView(kind, m_state, document.selection());
        const bool isCumulative = kind == ChartKind::CumulativeMemory;
        view->setStatusTip((isCumulative ? tr("Click lists what is in memory there.") : tr("Click selects a step."))
                           + tr(" Scroll or drag to zoom; then drag to pan. Double-click shows all steps."));
        if (isCumulative)
            connect(view, &ChartView::stepPicked, this, &ChartPanel::memoryPicked);
        view->setContextMenuPolicy(Qt::CustomContextMenu);
        connect(view, &QWidget::customContextMenuRequested, this,
                [this, view](QPoint at) { showMenu(view->kind(), view->mapToGlobal(at)); });
        layout->addWidget(view, 1);
    }
    m_showAll->setParent(this);
    m_showAll->setObjectName("showAllSteps");
    m_showAll->hide();
    connect(m_showAll, &QPushButton::clicked, &m_state, &ChartState::resetZoom);
    connect(&m_state, &ChartState::pictureChanged, this, [this] { m_showAll->setVisible(m_state.isZoomed()); });

    connect(&document, &Document::resultsChanged, this, [this, &document] {
        m_state.show(document.views() ? document.views()->table(View::Calls) : nullptr, document.comparison().get());
    });
    connect(&document, &Document::baselineChanged, this,
            [this, &document] { m_state.overlay(document.comparison().get()); });
    connect(&document.selection(), &Selection::changed, this,
            [this, &document] { m_state.select(document.selection().subject()); });
}

void ChartPanel::resizeEvent(QResizeEvent * /*event*/)
{
    m_showAll->adjustSize();
    m_showAll->move(width() - m_showAll->width() - 8, 3);
}

void ChartPanel::showMenu(ChartKind kind, QPoint position)
{
    auto *menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("&Export This Chart…"), this, [this, kind] { emit exportRequested(kind); });
    menu->addAction(tr("&Copy Image"), this,
                    [this, kind] { QApplication::clipboard()->setImage(chartImage(m_state, {&kind, 1})); });
    menu->addSeparator();
    menu->addAction(tr("Show &All Steps"), &m_state, &ChartState::resetZoom)->setEnabled(m_state.isZoomed());
    menu->popup(position);
}

} // namespace lscope
