#include "charts/chartview.h"

#include "charts/bandpainter.h"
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
    setAccessibleDescription(tr("Left and Right select a step. Plus and minus zoom, and 0 shows every step."));
    const auto redraw = [this] {
        m_picture = {};
        m_layout.reset();
        setAccessibleName(m_state.data(m_kind).title);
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
    return m_layout.emplace(m_state.data(m_kind), Canvas::of(*this), m_state.range());
}

QPoint ChartView::positionOf(std::int32_t stepNumber) const
{
    return QPointF(chartLayout().xOf(stepNumber), chartLayout().plot.center().y()).toPoint();
}

const BandCell *ChartView::cellAt(QPointF position) const
{
    const std::vector<BandCell> &cells = chartLayout().cells;
    const auto found = std::ranges::find_if(
        cells, [&](const BandCell &cell) { return cell.rect.adjusted(0, 0, 0, 1).contains(position); });
    return found == cells.end() ? nullptr : &*found;
}

const BandCell *ChartView::summedCellOf(std::int32_t number) const
{
    const std::vector<BandCell> &cells = chartLayout().cells;
    const auto found = std::ranges::find_if(cells, [&](const BandCell &cell) {
        return cell.kind == BandCell::Kind::Module && cell.steps.contains(number - 1);
    });
    return !chartLayout().sumsRuns || found == cells.end() ? nullptr : &*found;
}

Figure ChartView::sumOf(const BandCell &cell) const
{
    return summed(m_state.data(m_kind).bars, {}, {&cell.steps, 1}, false).front().highest;
}

std::int32_t ChartView::numberAt(QPointF position) const
{
    if (m_state.calls() == nullptr || !chartLayout().plot.adjusted(-3, -6, 3, 6).contains(position))
        return -1;
    if (const ChartLayout &layout = chartLayout(); layout.sumsRuns) {
        const BandCell *tallest = nullptr;
        for (const BandCell &cell : layout.cells) {
            const bool isHit = cell.kind == BandCell::Kind::Module
                               && layout.barOf(cell.steps).adjusted(-0.5, -6, 0.5, 6).contains(position);
            tallest = isHit && (tallest == nullptr || sumOf(cell) > sumOf(*tallest)) ? &cell : tallest;
        }
        return tallest ? std::clamp(qRound(stepAt(position.x())), tallest->steps.first + 1, tallest->steps.end) : -1;
    }
    // The peak's dot is wider than its step may be.
    const std::int32_t peak = m_state.data(m_kind).peakNumber;
    if (peak >= 0 && std::abs(chartLayout().xOf(peak) - position.x()) <= 3 && stepAt(3) - stepAt(0) > 1)
        return peak;
    // Where steps are thinner than a pixel, the user is pointing at the tallest one nearby.
    const std::span<const Figure> bars = m_state.data(m_kind).bars;
    const double reach = stepAt(1) - stepAt(0) > 1 ? 1.5 : 0;
    const auto barAt = [&](double x) {
        return bars.begin() + std::clamp<long>(std::lround(stepAt(x)), 0, std::ssize(bars) - 1);
    };
    return static_cast<std::int32_t>(std::max_element(barAt(position.x() - reach), barAt(position.x() + reach) + 1)
                                     - bars.begin());
}

QString ChartView::hoverText() const
{
    const std::int32_t number = m_state.hovered();
    if (const BandCell *cell = number >= 0 ? summedCellOf(number) : m_pointer ? cellAt(*m_pointer) : nullptr)
        return nameOf(*cell, m_state.data(m_kind));
    if (number < 0)
        return {};
    const Row &row = m_state.calls()->rows[number];
    const bool hasType = row.op.empty() && !row.type.empty();
    return toQt(labelOf(row)).simplified() + (hasType ? '\n' + toQt(row.type).simplified() : QString());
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
        m_chart.paint(painter, m_state.data(m_kind), m_state.matching(), chartLayout());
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
    const auto rightOf = [&](const StepRange &span) { return std::ceil(std::min(current.xOf(span.to), plot.right())); };
    const auto addsNothing = [&](const StepRange &span) {
        return span.to <= current.range.from || rightOf(span) <= paintedTo;
    };
    // They are in order, and hundreds can share a pixel.
    const std::vector<StepRange> &spans = m_state.selected();
    for (auto span = std::ranges::partition_point(spans, addsNothing);
         span != spans.end() && span->from < current.range.to;
         span = std::partition_point(span + 1, spans.end(), addsNothing)) {
        const double left = std::floor(std::max(current.xOf(span->from), plot.left()));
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
    const double x = chartLayout().xOf(m_state.hovered());
    if (m_state.hovered() < 0 || x < plot.left() || x > plot.right())
        return;
    const Colors &colors = Theme::colors();
    painter.fillRect(QRectF(std::floor(x), plot.top(), 1, plot.height()), colors.muted);

    // Every chart gives its own figure in place of the steps' numbers, so that nothing covers the bars.
    const ChartData &data = m_state.data(m_kind);
    const BandCell *cell = summedCellOf(m_state.hovered());
    const QString steps = cell && cell->steps.end > cell->steps.first + 1
                              ? tr("Steps %1 to %2").arg(cell->steps.first + 1).arg(cell->steps.end)
                              : tr("Step %1").arg(m_state.hovered());
    const QString value = cell ? toQt(displayText(toCell(sumOf(*cell)), data.unit)) : data.valueText(m_state.hovered());
    painter.fillRect(chartLayout().ticks, colors.base);
    painter.setPen(colors.text);
    painter.drawText(chartLayout().ticks, Qt::AlignCenter | Qt::TextDontClip,
                     steps + (value.isEmpty() ? "" : ": " + value));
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
    const BandCell *cell = number >= 0 ? summedCellOf(number) : cellAt(position);
    if (cell == nullptr)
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
    m_grabbedStep = stepAt(*m_pressX);
    // With every step in sight there is nowhere to pan to.
    m_isMarkingRange = event->modifiers().testFlag(Qt::ShiftModifier) || !m_state.isZoomed();
}

void ChartView::mouseMoveEvent(QMouseEvent *event)
{
    const double x = event->position().x();
    m_isDragging |= m_pressX && std::abs(x - *m_pressX) >= QApplication::startDragDistance();
    if (m_isDragging && !m_isMarkingRange) {
        setCursor(Qt::ClosedHandCursor);
        m_state.pan(m_grabbedStep - stepAt(x));
    }
    hoverAt(event->position());
}

void ChartView::mouseReleaseEvent(QMouseEvent *event)
{
    if (event->button() != Qt::LeftButton || !std::exchange(m_pressX, std::nullopt))
        return;
    const double released = stepAt(event->position().x());
    if (!std::exchange(m_isDragging, false))
        click(event->position());
    else if (m_isMarkingRange)
        m_state.setRange({std::min(m_grabbedStep, released), std::max(m_grabbedStep, released)});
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
        m_state.zoom(std::pow(1.3, notches.y()), stepAt(event->position().x()));
    hoverAt(event->position());
}

void ChartView::keyPressEvent(QKeyEvent *event)
{
    if (!m_state.calls())
        return QWidget::keyPressEvent(event);
    const StepRange range = m_state.range();
    const auto last = static_cast<std::int32_t>(m_state.calls()->rows.size() - 1);
    const bool hasSelection = !m_state.selected().empty();
    const auto current =
        static_cast<std::int32_t>(std::lround(hasSelection ? m_state.selected().front().from + 0.5 : range.from));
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
        return m_state.resetZoom();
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
