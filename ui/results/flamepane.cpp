#include "results/flamepane.h"

#include "charts/flameview.h"
#include "controls/parts.h"

#include <QComboBox>
#include <QScrollArea>

namespace lscope {

FlamePane::FlamePane(Document &document)
    : Pane(tr("Flame graph"))
    , m_document(document)
    , m_metric(new QComboBox)
    , m_view(new FlameView(document.selection()))
{
    m_metric->setObjectName("flameMetric");
    m_metric->setAccessibleName(tr("What the widths show"));
    m_metric->setToolTip(tr("What the widths show. Time and MACs include backward."));
    m_metric->addItems({tr("Time"), tr("Held at peak"), tr("MACs")});
    controls()->addWidget(m_metric);
    controls()->addStretch();
    auto *scroller = new QScrollArea;
    scroller->setWidget(m_view);
    scroller->setWidgetResizable(true);
    scroller->setFocusPolicy(Qt::NoFocus);
    body()->addWidget(scroller, 1);
    setFocusProxy(m_view);
    connect(m_metric, &QComboBox::currentIndexChanged, this, &FlamePane::refresh);
    connect(&document.results(), &ShownResults::tablesChanged, this, &FlamePane::refresh);
}

Drawing FlamePane::drawing() const
{
    Drawing drawing = m_view->drawing();
    drawing.caption = captionOf(m_document.results().current());
    return drawing;
}

void FlamePane::showEvent(QShowEvent * /*event*/)
{
    refresh();
}

void FlamePane::refresh()
{
    if (m_document.results().views() && m_document.results().profile()->run.dryRun && m_metric->currentIndex() == 0)
        return m_metric->setCurrentIndex(static_cast<int>(FlameMetric::Memory));
    m_view->showTree(isVisible() && m_document.results().views() ? m_document.results().moduleTable() : nullptr,
                     static_cast<FlameMetric>(m_metric->currentIndex()));
}

} // namespace lscope
