#include "charts/sweepchart.h"

#include "analysis/charts/axis.h"
#include "style/text.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>

namespace lscope {
namespace {

std::optional<double> asReal(Figure figure)
{
    return figure ? std::optional(static_cast<double>(*figure)) : std::nullopt;
}

QRectF sweepPlotOn(const Canvas &canvas)
{
    const double em = canvas.em();
    return QRectF(QPointF(), canvas.size).adjusted(3.7 * em, 2.5 * em, -em, -3.2 * em);
}

} // namespace

SweepChart::SweepChart(Kind kind)
    : m_kind(kind)
    , m_unit(kind == Kind::Time   ? Unit::Nanoseconds
             : kind == Kind::Peak ? Unit::Bytes
                                  : Unit::PerSecond)
{
    setAccessibleName(kind == Kind::Time ? tr("Time") : kind == Kind::Peak ? tr("Peak memory") : tr("Throughput"));
    setStatusTip(tr("Click a point to open its profile."));
    connect(&Theme::instance(), &Theme::changed, this, qOverload<>(&QWidget::update));
}

void SweepChart::showSweep(const Sweep &sweep, int current)
{
    m_dimension = toQt(sweep.request.dimension);
    m_budget = asReal(m_kind == Kind::Time   ? sweep.request.timeBudget
                      : m_kind == Kind::Peak ? sweep.request.memoryBudget
                                             : Figure());
    if (m_kind == Kind::Peak && !m_budget && sweep.request.dryRun)
        m_budget = asReal(sweep.request.dryRun->capacityBytes);
    m_current = current;
    m_points.clear();
    m_hasFailed.clear();
    m_top = m_budget.value_or(0);
    for (const SweepPoint &point : sweep.points) {
        m_hasFailed.push_back(!point.failure.empty());
        m_points.emplace_back(point.value, m_kind == Kind::Throughput
                                               ? point.itemsPerSecond
                                               : asReal(m_kind == Kind::Time ? point.timeNs : point.peakBytes));
        m_top = std::max(m_top, m_points.back().second.value_or(0));
    }
    m_top = m_top > 0 ? m_top * 1.08 : 1;
    update();
}

double SweepChart::yOf(double amount, const Canvas &canvas) const
{
    const QRectF plot = sweepPlotOn(canvas);
    return plot.bottom() - amount / m_top * plot.height();
}

// A value that did not run is marked at the top.
QPointF SweepChart::positionOf(std::size_t point, const Canvas &canvas) const
{
    const QRectF plot = sweepPlotOn(canvas);
    const double share =
        static_cast<double>(m_points[point].first) / static_cast<double>(std::ranges::max(m_points).first);
    return {plot.left() + share * (plot.width() - 10), yOf(m_points[point].second.value_or(m_top), canvas)};
}

void SweepChart::paintEvent(QPaintEvent * /*event*/)
{
    QPainter painter(this);
    painter.fillRect(rect(), Theme::colors().base);
    paint(painter, Canvas::of(*this), true);
}

void SweepChart::paint(QPainter &painter, const Canvas &canvas, bool marksCurrent) const
{
    const QRectF plot = sweepPlotOn(canvas);
    const UnitScale scale = scaleFor(m_unit, m_top);
    QList<LegendEntry> legend;
    if (m_budget)
        legend.append({tr("budget"), canvas.colors->error, true});
    const bool isEmpty = std::ranges::none_of(m_points, [](const auto &point) { return point.second.has_value(); });
    paintChartHeader(painter, accessibleName(), toQt(isEmpty ? "" : scale.symbol), legend, canvas.size.width(), canvas);
    if (isEmpty)
        return painter.drawText(plot, Qt::AlignCenter, tr("Not measured"));
    paintAxes(painter, scale, canvas);
    if (m_budget)
        painter.fillRect(QRectF(plot.left(), std::floor(yOf(*m_budget, canvas)), plot.width(), 1),
                         canvas.colors->error);
    painter.setRenderHint(QPainter::Antialiasing);
    paintPoints(painter, canvas, marksCurrent);
}

void SweepChart::paintAxes(QPainter &painter, UnitScale scale, const Canvas &canvas) const
{
    const QRectF plot = sweepPlotOn(canvas);
    const double em = canvas.em();
    const double interval = roundInterval(m_top / scale.factor, plot.height() / (2 * em));
    for (int tick = 0; tick * interval * scale.factor <= m_top; ++tick) {
        const double y = std::floor(yOf(tick * interval * scale.factor, canvas));
        painter.fillRect(QRectF(plot.left(), y, plot.width(), 1),
                         tick == 0 ? canvas.colors->control : canvas.colors->border);
        painter.drawText(QRectF(0, y - em, plot.left() - 6, 2 * em), Qt::AlignRight | Qt::AlignVCenter,
                         QString::number(tick * interval));
    }
    // From the last, which is the answer, for as long as there is room.
    QList<QRectF> labels;
    for (std::size_t point = m_points.size(); point-- > 0;) {
        const QString text = QString::number(m_points[point].first);
        const double width = painter.fontMetrics().horizontalAdvance(text) + 6;
        const QRectF label(positionOf(point, canvas).x() - width / 2, plot.bottom() + 3, width, 1.4 * em);
        if (std::ranges::none_of(labels, [&](const QRectF &other) { return other.intersects(label); })) {
            painter.drawText(label, Qt::AlignCenter, text);
            labels.append(label);
        }
    }
    painter.drawText(QRectF(plot.left(), canvas.size.height() - 1.6 * em, plot.width(), 1.4 * em), Qt::AlignCenter,
                     m_dimension);
}

void SweepChart::paintPoints(QPainter &painter, const Canvas &canvas, bool marksCurrent) const
{
    const Colors &colors = *canvas.colors;
    const QColor color = m_kind == Kind::Peak ? colors.live : colors.of(m_unit);
    QPolygonF line;
    for (std::size_t point = 0; point < m_points.size(); ++point) {
        if (m_points[point].second)
            line << positionOf(point, canvas);
    }
    std::ranges::sort(line, {}, &QPointF::x);
    painter.setPen(QPen(color, 1.5));
    painter.drawPolyline(line);
    painter.setBrush(color);
    for (std::size_t point = 0; point < m_points.size(); ++point) {
        const QPointF at = positionOf(point, canvas);
        if (m_points[point].second) {
            const bool isCurrent = marksCurrent && std::cmp_equal(point, m_current);
            painter.setPen(isCurrent ? QPen(colors.accent, 2) : Qt::NoPen);
            painter.drawEllipse(at, isCurrent ? 5.0 : 3.5, isCurrent ? 5.0 : 3.5);
        } else if (m_hasFailed[point]) {
            painter.setPen(QPen(colors.error, 1.5));
            painter.drawLine(at - QPointF(4, 4), at + QPointF(4, 4));
            painter.drawLine(at - QPointF(4, -4), at + QPointF(4, -4));
        }
    }
}

void SweepChart::mousePressEvent(QMouseEvent *event)
{
    int nearest = -1;
    double distance = 20;
    for (std::size_t point = 0; point < m_points.size(); ++point) {
        if (const double to = std::abs(positionOf(point).x() - event->position().x()); to < distance) {
            nearest = static_cast<int>(point);
            distance = to;
        }
    }
    if (nearest >= 0)
        emit pointPicked(nearest);
}

} // namespace lscope
