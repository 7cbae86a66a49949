#include "charts/stepchart.h"

#include "charts/bandpainter.h"

#include <QAreaSeries>
#include <QChart>
#include <QGraphicsLayout>
#include <QLineSeries>
#include <QPainter>
#include <QValueAxis>

#include <cmath>

namespace lscope {
namespace {

QAreaSeries *addBars(QChart *chart)
{
    auto *bars = new QAreaSeries;
    bars->setUpperSeries(new QLineSeries(bars));
    bars->setLowerSeries(new QLineSeries(bars));
    chart->addSeries(bars);
    return bars;
}

// One outline for all bars: a bar series is as slow as a line, and cannot share a value axis.
void setBars(QAreaSeries *series, const std::vector<Bucket> &buckets, Figure Bucket::*height, double floor,
             double factor, double gap)
{
    QList<QPointF> outline;
    for (const Bucket &bucket : buckets) {
        const Figure value = bucket.*height;
        const double top = value ? static_cast<double>(*value) / factor : floor;
        const double left = bucket.first - 0.5 + gap;
        const double right = bucket.last + 0.5 - gap;
        if (gap > 0)
            outline << QPointF(left, floor) << QPointF(left, top) << QPointF(right, top) << QPointF(right, floor);
        else
            outline << QPointF(left, top) << QPointF(right, top);
    }
    series->setVisible(!outline.isEmpty());
    if (outline.isEmpty())
        return;
    series->lowerSeries()->replace({QPointF(outline.front().x(), floor), QPointF(outline.back().x(), floor)});
    series->upperSeries()->replace(outline); // one update; append() would make one for each point
}

QList<QPointF> linePoints(const std::vector<Bucket> &buckets, double factor)
{
    QList<QPointF> points;
    for (const Bucket &bucket : buckets) {
        if (!bucket.lowest || !bucket.highest)
            continue;
        points << QPointF(bucket.first, static_cast<double>(*bucket.lowest) / factor);
        if (bucket.last != bucket.first)
            points << QPointF(bucket.last, static_cast<double>(*bucket.highest) / factor);
    }
    return points;
}

} // namespace

StepChart::StepChart(double bucketsPerPixel)
    : m_bucketsPerPixel(bucketsPerPixel)
    , m_chart(new QChart)
    , m_xAxis(new QValueAxis)
    , m_yAxis(new QValueAxis)
    , m_dimBars(addBars(m_chart))
    , m_bars(addBars(m_chart))
    , m_line(new QLineSeries)
{
    m_scene.setItemIndexMethod(QGraphicsScene::NoIndex);
    m_scene.addItem(m_chart);
    m_chart->addSeries(m_line);
    m_chart->addAxis(m_xAxis, Qt::AlignBottom);
    m_chart->addAxis(m_yAxis, Qt::AlignLeft);
    for (QValueAxis *axis : {m_xAxis, m_yAxis}) {
        axis->setTickType(QValueAxis::TicksDynamic);
        axis->setTruncateLabels(false);
        for (QAbstractSeries *series : m_chart->series())
            series->attachAxis(axis);
    }
    m_xAxis->setGridLineVisible(false);
    m_xAxis->setLabelFormat("%.0f");
    m_yAxis->setLineVisible(false);
    m_chart->legend()->hide();
    m_chart->setBackgroundVisible(false);
    m_chart->setMargins({});
    m_chart->layout()->setContentsMargins(0, 0, 0, 0);
}

ValueScale StepChart::setUpAxes(const ChartData &data, Figure highest, const ChartLayout &layout)
{
    const QRectF &plot = layout.plot;
    const Canvas &canvas = layout.canvas;
    const double em = canvas.em();
    const auto top = static_cast<double>(std::max(highest.value_or(0), data.floor + 1));
    const auto floor = static_cast<double>(data.floor);

    ValueScale scale{scaleFor(data.unit, top)};
    // The peak's label needs room above.
    const double span =
        std::max((top - floor) * (data.peakNumber < 0 ? 1.02 : 1 + 1.4 * em / plot.height()), top * 1e-3)
        / scale.unit.factor;
    double interval = roundInterval(span, plot.height() / (1.6 * em));
    if (scale.unit.factor == 1)
        interval = std::max(interval, 1.0);
    scale.low = std::max(floor / scale.unit.factor - 0.12 * span, 0.0);
    scale.high = std::max(floor / scale.unit.factor + span, scale.low + interval);

    // Ticks are laid out at each change, so the interval must never be tiny beside the range.
    const auto setAxis = [&](QValueAxis *axis, double low, double high, double tick) {
        axis->setTickInterval(1e30);
        axis->setRange(low, high);
        axis->setTickAnchor(std::ceil(low / tick) * tick + 0.0);
        axis->setTickInterval(tick);
        axis->setLabelsFont(smaller(canvas.font));
        axis->setLabelsColor(canvas.colors->muted);
        axis->setGridLinePen(QPen(canvas.colors->border, 1));
        axis->setLinePen(QPen(canvas.colors->control, 1));
    };
    m_yAxis->setLabelFormat(
        QString("%.%1f").arg(std::max(0, static_cast<int>(std::ceil(-std::log10(interval) - 1e-9)))));
    setAxis(m_yAxis, scale.low, scale.high, interval);
    const double labelWidth = (std::log10(std::max(layout.range.to, 1.0)) + 5) * 0.6 * em;
    setAxis(m_xAxis, layout.range.from, layout.range.to,
            std::max(roundInterval(layout.range.length(), plot.width() / labelWidth), 1.0));
    return scale;
}

void StepChart::setSeries(const ChartData &data, const std::vector<Bucket> &buckets, bool isFiltered,
                          const ValueScale &scale, const ChartLayout &layout)
{
    const Colors &colors = *layout.canvas.colors;
    const double factor = scale.unit.factor;
    const double floor = static_cast<double>(data.floor) / factor;
    const double gap = layout.plot.width() / layout.range.length() >= 3.5 && data.line.empty() ? 0.11 : 0;
    const QColor color = colors.*data.color;
    setBars(m_dimBars, isFiltered ? buckets : std::vector<Bucket>(), &Bucket::highest, floor, factor, gap);
    setBars(m_bars, buckets, &Bucket::highestMarked, floor, factor, gap);
    m_dimBars->setBrush(withOpacity(colors.faint, 0.3));
    m_bars->setBrush(data.line.empty() ? color : withOpacity(color, peakBarOpacity));
    for (QAreaSeries *bars : {m_dimBars, m_bars})
        bars->setPen(QPen(Qt::transparent, 0, Qt::NoPen));
    const QList<QPointF> line =
        linePoints(thinned(data.line, {}, {layout.range.from - 1, layout.range.to + 1}, mostBucketsIn(layout)), factor);
    m_line->replace(line);
    // A wide pen is many times slower to draw, and a dense line has no room for one.
    const bool isThin = !data.stack.empty() || static_cast<double>(line.size()) > layout.plot.width() / 1.5;
    m_line->setPen(QPen(data.stack.empty() ? color : withOpacity(colors.text, 0.6), isThin ? 1 : 1.5));
    m_chart->layout()->invalidate();
    m_chart->layout()->activate();
}

void StepChart::paint(QPainter &painter, const ChartData &data, const Mask &marked, const ChartLayout &layout)
{
    const QRectF whole(QPointF(), layout.canvas.size);
    if (layout.plot.width() < 10 || layout.plot.height() < 10)
        return;
    const auto bucketsOf = [&](std::span<const Figure> values, const Mask &mask, bool needsAll) {
        return layout.sumsRuns ? summed(values, mask, layout.runs.spans, needsAll)
                               : thinned(values, mask, layout.range, mostBucketsIn(layout));
    };
    const std::vector<Bucket> buckets = bucketsOf(data.bars, marked, false);
    const std::vector<Bucket> before = bucketsOf(data.before, {}, true);
    m_chart->setGeometry(whole);
    m_chart->setPlotArea(layout.plot);
    Figure highest;
    for (const auto *series : {&buckets, &before}) {
        for (const Bucket &bucket : *series)
            raise(highest, bucket.highest);
    }
    const ChartMarks marks{painter, data, layout, setUpAxes(data, highest, layout)};
    const bool hasOwnBars = layout.sumsRuns || !data.stack.empty();
    setSeries(data, hasOwnBars ? std::vector<Bucket>() : buckets, !marked.empty(), marks.scale, layout);

    painter.save();
    marks.paintBackwardPasses();
    if (!data.stack.empty())
        marks.paintStack(buckets);
    painter.setRenderHint(QPainter::Antialiasing);
    m_scene.render(&painter, whole, whole);
    if (layout.sumsRuns)
        marks.paintSums(buckets);
    marks.paintBaseline(before);
    marks.dimStepsLeftOut();
    painter.setFont(smaller(layout.canvas.font));
    painter.setPen(layout.canvas.colors->muted);
    painter.drawText(layout.ticks.adjusted(layout.canvas.em() / 2, 0, 0, 0), Qt::AlignVCenter, QObject::tr("step"));
    if (std::ranges::none_of(data.bars, &Figure::has_value))
        painter.drawText(layout.plot, Qt::AlignCenter, QObject::tr("Not measured"));
    marks.paintPeak();
    marks.paintHeader();
    paintBands(painter, data, layout);
    painter.restore();
}

} // namespace lscope
