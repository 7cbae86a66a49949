#include "charts/chartview.h"

#include "analysis/charts/bandcells.h"
#include "analysis/tables/cell.h"
#include "charts/chartpainter.h"
#include "style/text.h"

#include <QApplication>
#include <QMouseEvent>
#include <QPainter>

#include <cmath>

namespace lscope {

ChartView::ChartView(ChartKind kind, ChartState &state, Selection &selection, QWidget *parent)
    : QWidget(parent)
    , m_kind(kind)
    , m_state(state)
    , m_selection(selection)
{
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setAccessibleDescription(tr("Left and Right select a call. Plus and minus zoom, and 0 shows all calls. Page Up and "
                                "Page Down go to another iteration."));
    const auto redraw = [this] {
        m_picture = {};
        m_layout.reset();
        setAccessibleName(m_state.calls() ? toQt(titleOf(m_kind, m_state.series().profile())) : QString());
        update();
    };
    connect(&state, &ChartState::pictureChanged, this, redraw);
    connect(&Theme::instance(), &Theme::changed, this, redraw);
    connect(&state, &ChartState::overlayChanged, this, qOverload<>(&QWidget::update));
}

const ChartLayout &ChartView::chartLayout() const
{
    if (m_layout && m_layout->canvas.size == size())
        return *m_layout;
    return m_layout.emplace(m_state, m_kind, Canvas::of(*this));
}

QPoint ChartView::positionOf(std::int32_t stepNumber) const
{
    return QPointF(chartLayout().xOf(m_state.axis().middleOf(stepNumber)), chartLayout().plot.center().y()).toPoint();
}

const BandCell *ChartView::cellAt(QPointF position) const
{
    const std::vector<BandCell> &cells = chartLayout().charts->bands;
    const auto found = std::ranges::find_if(cells, [&](const BandCell &cell) {
        return chartLayout().rectOf(cell).adjusted(0, 0, 0, 1).contains(position);
    });
    return found == cells.end() ? nullptr : &*found;
}

const Bar *ChartView::blockBarOf(std::int32_t number) const
{
    const std::vector<Bar> &bars = chartLayout().chart().bars;
    const auto found = std::ranges::find_if(bars, [&](const Bar &bar) { return bar.run.steps.contains(number - 1); });
    return found == bars.end() || found->isStep() ? nullptr : &*found;
}

std::int32_t ChartView::numberAt(QPointF position) const
{
    if (m_state.calls() == nullptr || !chartLayout().plot.adjusted(-3, -6, 3, 6).contains(position))
        return -1;
    const ChartLayout &layout = chartLayout();
    const Axis &axis = m_state.axis();
    const std::int32_t underPointer = axis.numberAt(positionAt(position.x()));
    // The peak's dot is wider than its step may be.
    if (const std::int32_t peak = layout.chart().peakNumber;
        peak >= 0 && std::abs(layout.xOf(axis.middleOf(peak)) - position.x()) <= 3
        && axis.rangeOf({peak - 1, peak}).length() < positionAt(2) - positionAt(0))
        return peak;
    // Where bars are too thin to hit, the user is pointing at the tallest one nearby.
    const Bar *tallest = nullptr;
    for (const Bar &bar : layout.chart().bars) {
        const double left = layout.xOf(bar.range.from);
        const double right = layout.xOf(bar.range.to);
        const double reach = right - left < 2 ? 1.5 : 0;
        if (position.x() >= left - reach && position.x() < right + reach && (!tallest || bar.value > tallest->value))
            tallest = &bar;
    }
    return tallest ? std::clamp(underPointer, tallest->run.steps.first + 1, tallest->run.steps.end) : underPointer;
}

QString ChartView::hoverText() const
{
    const std::int32_t number = m_state.hovered();
    if (number < 0) {
        const BandCell *cell = m_pointer ? cellAt(*m_pointer) : nullptr;
        return cell ? toQt(nameOf(*cell, m_state.series())) : QString();
    }
    Row row = m_state.calls()->rows[number];
    if (const Bar *bar = blockBarOf(number)) {
        const Module &module = m_state.series().profile().modules[bar->run.module];
        row = {.path = module.path, .type = module.type, .phase = row.phase};
    }
    const bool hasType = row.op.empty() && !row.type.empty();
    return toQt(labelOf(row)).simplified() + (hasType ? '\n' + toQt(row.type).simplified() : QString());
}

QString ChartView::hoverFigure() const
{
    const std::int32_t number = m_state.hovered();
    const StepSeries &series = m_state.series();
    const Chart &chart = chartLayout().chart();
    const auto text = [&](Figure value) { return toQt(displayText(toCell(value), chart.unit)); };
    const auto bar =
        std::ranges::find_if(chart.bars, [&](const Bar &one) { return one.run.steps.contains(number - 1); });
    const bool hasBar = bar != chart.bars.end();
    const bool isCumulative = m_kind == ChartKind::CumulativeMemory;
    const Figure value = hasBar                      ? bar->value
                         : isCumulative              ? series.peakBytes[number]
                         : m_kind == ChartKind::Time ? series.timeNs[number]
                                                     : series.layerBytes[number];
    const QString steps = hasBar && !bar->isStep()
                              ? tr("Calls %1 to %2").arg(bar->run.steps.first + 1).arg(bar->run.steps.end)
                              : tr("Call %1").arg(number);
    if (!value)
        return number == 0 ? steps : tr("%1: not measured").arg(steps);
    if (hasBar && bar->before)
        return tr("%1: %2, was %3").arg(steps, text(value), text(bar->before));
    return isCumulative ? tr("%1: live %2, peak %3").arg(steps, text(series.liveBytes[number]), text(value))
                        : tr("%1: %2").arg(steps, text(value));
}

void ChartView::paintEvent(QPaintEvent * /*event*/)
{
    if (m_state.calls() == nullptr)
        return QPainter(this).fillRect(rect(), Theme::colors().base);
    const QSize pixels = size() * devicePixelRatioF();
    if (m_picture.size() != pixels) {
        m_picture = QPixmap(pixels);
        m_picture.setDevicePixelRatio(devicePixelRatioF());
        m_picture.fill(Qt::transparent);
        QPainter painter(&m_picture);
        paintChart(painter, chartLayout(), m_state);
    }
    QPainter painter(this);
    painter.fillRect(rect(), Theme::colors().base);
    paintSelection(painter);
    painter.drawPixmap(0, 0, m_picture);
    paintCrosshair(painter);
    if (m_pointer && !m_isDragging && !hoverText().isEmpty())
        paintLabel(painter, *m_pointer);
    if (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange)) {
        painter.setPen(Theme::colors().accent);
        painter.setBrush(Qt::NoBrush);
        painter.drawRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5));
    }
}

void ChartView::paintSelection(QPainter &painter) const
{
    const ChartLayout &current = chartLayout();
    const QRectF &plot = current.plot;
    const auto shade = [&](double left, double right) {
        painter.fillRect(QRectF(left, plot.top(), right - left, plot.height()), Theme::colors().selection);
        painter.fillRect(QRectF(left, plot.top() - 3, right - left, 3), Theme::colors().accent);
    };
    double paintedTo = plot.left() - 1;
    const Axis &axis = m_state.axis();
    const StepSpan inSight = axis.stepsReaching(m_state.range());
    const auto rightOf = [&](StepSpan steps) {
        return std::ceil(std::min(current.xOf(axis.rangeOf(steps).to), plot.right()));
    };
    const auto addsNothing = [&](StepSpan steps) { return steps.end <= inSight.first || rightOf(steps) <= paintedTo; };
    // They are in order, and hundreds can share a pixel.
    const std::vector<StepSpan> &spans = m_state.selected();
    for (auto span = std::ranges::partition_point(spans, addsNothing); span != spans.end() && span->first < inSight.end;
         span = std::partition_point(span + 1, spans.end(), addsNothing)) {
        const double left = std::floor(std::max(current.xOf(axis.rangeOf(*span).from), plot.left()));
        shade(left, paintedTo = std::max(rightOf(*span), left + 2));
    }
    if (m_isDragging && m_isMarkingRange && m_pressX && m_pointer) {
        const QRectF marked(QPointF(*m_pressX, plot.top()), QPointF(m_pointer->x(), plot.bottom()));
        painter.fillRect(marked.normalized() & plot, withOpacity(Theme::colors().faint, 0.3));
    }
}

void ChartView::paintCrosshair(QPainter &painter) const
{
    const QRectF &plot = chartLayout().plot;
    if (m_state.hovered() < 0)
        return;
    const Colors &colors = Theme::colors();
    const double x = chartLayout().xOf(m_state.axis().middleOf(m_state.hovered()));
    if (x >= plot.left() && x <= plot.right())
        painter.fillRect(QRectF(std::floor(x), plot.top(), 1, plot.height()), colors.muted);

    // Every chart gives its own figure in place of the axis's numbers, so that nothing covers the bars.
    painter.fillRect(chartLayout().ticks, colors.base);
    painter.setPen(colors.text);
    painter.drawText(chartLayout().ticks, Qt::AlignCenter | Qt::TextDontClip, hoverFigure());
}

void ChartView::paintLabel(QPainter &painter, QPointF pointer) const
{
    const Colors &colors = Theme::colors();
    QStringList lines = hoverText().split('\n');
    for (QString &line : lines)
        line = fontMetrics().elidedText(line, Qt::ElideLeft, width() - 24);
    const QString text = lines.join('\n');
    QRectF box(QPointF(), QSizeF(fontMetrics().size(0, text)) + QSizeF(14, 8));
    const double left =
        pointer.x() + 10 + box.width() < width() - 4 ? pointer.x() + 10 : std::max(pointer.x() - 10 - box.width(), 4.0);
    box.moveTo(std::floor(left) + 0.5, std::floor(std::max(pointer.y() - box.height() - 8, 2.0)) + 0.5);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(colors.control);
    painter.setBrush(withOpacity(colors.base, 0.95));
    painter.drawRoundedRect(box, 4, 4);
    painter.setPen(colors.text);
    painter.drawText(box.adjusted(7, 0, 0, 0), Qt::AlignVCenter, text);
}

void ChartView::hoverAt(QPointF position)
{
    if (m_state.calls() == nullptr)
        return;
    m_pointer = position;
    m_state.hover(m_isDragging ? -1 : numberAt(position));
}

void ChartView::selectNumber(std::int32_t number)
{
    m_selection.select(number < 0 ? Subject() : m_state.calls()->rows[number].subject);
    if (number >= 0)
        emit stepPicked(number);
}

void ChartView::click(QPointF position)
{
    const std::int32_t number = numberAt(position);
    const BandCell *cell = number >= 0 ? nullptr : cellAt(position);
    if (const Bar *bar = number >= 0 ? blockBarOf(number) : nullptr)
        m_selection.select({bar->run.isOwn ? Subject::Kind::Layer : Subject::Kind::Module, bar->run.module});
    else if (cell == nullptr)
        selectNumber(number);
    else if (cell->kind == BandCell::Kind::Module)
        m_selection.select({Subject::Kind::Module, cell->id});
    else
        emit stretchPicked(cell->steps);
}

void ChartView::mousePressEvent(QMouseEvent *event)
{
    if (event->button() != Qt::LeftButton || !m_state.calls())
        return;
    m_pressX = event->position().x();
    m_grabbedPosition = positionAt(*m_pressX);
    // Without a zoom, a drag makes one.
    m_isMarkingRange = event->modifiers().testFlag(Qt::ShiftModifier) || !m_state.isZoomed();
}

void ChartView::mouseMoveEvent(QMouseEvent *event)
{
    const double x = event->position().x();
    m_isDragging |= m_pressX && std::abs(x - *m_pressX) >= QApplication::startDragDistance();
    if (m_isDragging && !m_isMarkingRange) {
        setCursor(Qt::ClosedHandCursor);
        m_state.pan(m_grabbedPosition - positionAt(x));
    }
    hoverAt(event->position());
}

void ChartView::mouseReleaseEvent(QMouseEvent *event)
{
    if (event->button() != Qt::LeftButton || !std::exchange(m_pressX, std::nullopt))
        return;
    const double released = positionAt(event->position().x());
    if (!std::exchange(m_isDragging, false))
        click(event->position());
    else if (m_isMarkingRange)
        m_state.setRange({std::min(m_grabbedPosition, released), std::max(m_grabbedPosition, released)});
    unsetCursor();
    hoverAt(event->position());
}

void ChartView::mouseDoubleClickEvent(QMouseEvent * /*event*/)
{
    m_state.resetZoom();
}

void ChartView::wheelEvent(QWheelEvent *event)
{
    if (!m_state.calls())
        return;
    const QPointF notches = QPointF(event->angleDelta()) / QWheelEvent::DefaultDeltasPerStep;
    const bool isShifted = event->modifiers().testFlag(Qt::ShiftModifier);
    if (isShifted || std::abs(notches.x()) > std::abs(notches.y()))
        m_state.pan(-(notches.x() + (isShifted ? notches.y() : 0)) * m_state.range().length() / 10);
    else
        m_state.zoom(std::pow(1.3, notches.y()), positionAt(event->position().x()));
    hoverAt(event->position());
}

void ChartView::keyPressEvent(QKeyEvent *event)
{
    if (!m_state.calls())
        return QWidget::keyPressEvent(event);
    const AxisRange range = m_state.range();
    const auto last = static_cast<std::int32_t>(m_state.calls()->rows.size() - 1);
    const StepSpan inSight = m_state.axis().stepsReaching(range);
    const auto selected = std::ranges::upper_bound(m_state.selected(), inSight.first, {}, &StepSpan::end);
    const std::int32_t current = selected == m_state.selected().end() ? inSight.first : selected->first + 1;
    switch (event->key()) {
    case Qt::Key_Left:
    case Qt::Key_Right: {
        const int direction = event->key() == Qt::Key_Left ? -1 : 1;
        if (event->modifiers().testFlag(Qt::ShiftModifier))
            return m_state.pan(direction * range.length() / 4);
        return selectNumber(std::clamp(current + direction, 0, last));
    }
    case Qt::Key_Home:
        return selectNumber(0);
    case Qt::Key_End:
        return selectNumber(last);
    case Qt::Key_Plus:
    case Qt::Key_Equal:
        return m_state.zoom(2, m_state.focus());
    case Qt::Key_Minus:
        return m_state.zoom(0.5, m_state.focus());
    case Qt::Key_0:
        return m_state.showAll();
    case Qt::Key_PageUp:
        return m_state.showNeighbouringRound(-1);
    case Qt::Key_PageDown:
        return m_state.showNeighbouringRound(1);
    default:
        QWidget::keyPressEvent(event);
    }
}

void ChartView::leaveEvent(QEvent * /*event*/)
{
    m_pointer.reset();
    m_state.hover(-1);
}

} // namespace lscope
