#include "results/chartpanel.h"

#include "charts/chartexport.h"
#include "charts/chartview.h"
#include "controls/parts.h"
#include "results/chartbar.h"

#include <QApplication>
#include <QClipboard>
#include <QMenu>

namespace lscope {

ChartPanel::ChartPanel(Document &document)
{
    setObjectName("chartPanel");
    auto *layout = makeLayout<QHBoxLayout>(nullptr, {}, 0);
    auto *rows = makeLayout<QVBoxLayout>(this, {}, 0);
    rows->addWidget(new ChartBar(document, m_state));
    rows->addLayout(layout, 1);
    for (const ChartKind kind : allChartKinds) {
        auto *view = new ChartView(kind, m_state, document.selection());
        const bool isCumulative = kind == ChartKind::CumulativeMemory;
        view->setStatusTip(
            (isCumulative ? tr("Click to list what is in memory at that point.") : tr("Click to select a layer."))
            + tr(" Scroll or drag to zoom; then drag to pan. Click a phase or an iteration to sum it alone."));
        if (isCumulative)
            connect(view, &ChartView::stepPicked, this, &ChartPanel::memoryPicked);
        connect(view, &ChartView::stretchPicked, &document, [&document](StepSpan steps) {
            document.results().narrowTo(document.results().current().focus.steps == steps ? std::nullopt
                                                                                          : std::optional(steps));
        });
        view->setContextMenuPolicy(Qt::CustomContextMenu);
        connect(view, &QWidget::customContextMenuRequested, this,
                [this, view](QPoint at) { showMenu(view->kind(), view->mapToGlobal(at)); });
        layout->addWidget(view, 1);
    }

    for (const auto signal : {&ShownResults::tablesChanged, &ShownResults::baselineChanged})
        connect(&document.results(), signal, this, [this, &document] { m_state.show(document.results().current()); });
    connect(&document.selection(), &Selection::changed, this,
            [this, &document] { m_state.select(document.selection().subject()); });
}

void ChartPanel::showMenu(ChartKind kind, QPoint position)
{
    auto *menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("&Export This Chart…"), this, [this, kind] { emit exportRequested(kind); });
    menu->addAction(tr("&Copy Image"), this,
                    [this, kind] { QApplication::clipboard()->setImage(imageOf(drawingOf(m_state, {&kind, 1}))); });
    menu->addSeparator();
    menu->addAction(tr("Show &All Calls"), &m_state, &ChartState::showAll)->setEnabled(!m_state.showsAll());
    menu->popup(position);
}

} // namespace lscope
