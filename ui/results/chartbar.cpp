#include "results/chartbar.h"

#include "analysis/charts/bandcells.h"
#include "controls/parts.h"
#include "style/text.h"

namespace lscope {
namespace {

QPushButton *makeButton(const char *name, const QString &text, const QString &help)
{
    QPushButton *button = makeLink(text);
    button->setObjectName(name);
    button->setToolTip(help);
    button->setAccessibleDescription(help);
    return button;
}

} // namespace

ChartBar::ChartBar(Document &document, ChartState &state)
    : m_state(state)
    , m_previous(makeButton("previousIteration", "◀", tr("The previous iteration (Ctrl+PgUp)")))
    , m_next(makeButton("nextIteration", "▶", tr("The next iteration (Ctrl+PgDown)")))
    , m_inSight(new ElidedLabel)
    , m_showAll(makeButton("showAllSteps", tr("Show all"), tr("Show all that was recorded (Ctrl+0)")))
    , m_resetZoom(makeButton("resetZoom", tr("Reset zoom"), tr("A double click on a chart does the same")))
    , m_narrow(makeButton("narrowToSight", tr("Sum only these"),
                          tr("Narrow the tree and the tables to the visible calls (Ctrl+N)")))
    , m_byTime(makeButton("widthByTime", tr("Time"), tr("Each bar is as wide as its time (Ctrl+Shift+T)")))
    , m_byOrder(makeButton("widthByOrder", tr("Call order"), tr("Each call is equally wide (Ctrl+Shift+T)")))
{
    m_inSight->setObjectName("iterationInSight");
    auto *row = makeLayout<QHBoxLayout>(this, {6, 3, 8, 0}, 2);
    for (QWidget *widget :
         std::initializer_list<QWidget *>{m_previous, m_next, m_inSight, m_showAll, m_resetZoom, m_narrow})
        row->addWidget(widget);
    row->addStretch(1);
    row->addWidget(makeLabel(tr("Width:"), "muted"));
    for (const auto &[button, width] : {std::pair(m_byTime, Width::Time), {m_byOrder, Width::Order}}) {
        button->setCheckable(true);
        row->addWidget(button);
        connect(button, &QPushButton::clicked, this, [this, chosen = width] {
            m_state.setWidth(chosen);
            refresh(); // a click on the chosen one would uncheck it
        });
    }
    connect(m_previous, &QPushButton::clicked, this, [this] { m_state.showNeighbouringRound(-1); });
    connect(m_next, &QPushButton::clicked, this, [this] { m_state.showNeighbouringRound(1); });
    connect(m_showAll, &QPushButton::clicked, &state, &ChartState::showAll);
    connect(m_resetZoom, &QPushButton::clicked, &state, &ChartState::resetZoom);
    connect(m_narrow, &QPushButton::clicked, this,
            [this, &document] { document.results().narrowTo(m_state.stepsInSight()); });
    connect(&state, &ChartState::pictureChanged, this, &ChartBar::refresh);
}

void ChartBar::refresh()
{
    if (m_state.calls() == nullptr)
        return;
    const bool hasRounds = !m_state.series().bands.rounds().empty();
    for (const auto &[button, direction] : {std::pair(m_previous, -1), {m_next, 1}}) {
        button->setVisible(hasRounds);
        button->setEnabled(m_state.neighbouringRound(direction).has_value());
    }
    m_inSight->setText(toQt(roundsInSightText(m_state.series(), m_state.axis(), m_state.range())));
    m_inSight->setVisible(hasRounds);
    m_showAll->setVisible(hasRounds && !m_state.showsAll());
    m_resetZoom->setVisible(m_state.isZoomed());
    m_narrow->setVisible(!m_state.showsAll());
    m_byTime->setEnabled(m_state.series().hasTimes());
    m_byTime->setChecked(m_state.axis().width() == Width::Time);
    m_byOrder->setChecked(m_state.axis().width() == Width::Order);
}

} // namespace lscope
