#include "charts/stepchart.h"

#include "charts/chartheader.h"
#include "style/text.h"

#include <QAreaSeries>
#include <QChart>
#include <QGraphicsLayout>
#include <QLineSeries>
#include <QPainter>
#include <QValueAxis>

#include <cmath>

namespace lscope {
namespace {

constexpr double peakBarOpacity = 0.3;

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

QList<LegendEntry> legendOf(const ChartData &data, const Colors &colors)
{
    QList<LegendEntry> legend;
    if (!data.before.empty())
        legend.append({QObject::tr("baseline"), colors.text, true});
    if (data.peakNumber >= 0) {
        legend.append({QObject::tr("peak"), withOpacity(colors.*data.color, peakBarOpacity)});
        legend.append({QObject::tr("live"), colors.*data.color, true});
    }
    return legend;
}

} // namespace

StepChart::StepChart()
    : m_chart(new QChart)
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

QRectF StepChart::plotAreaOf(const Look &look)
{
    const double em = look.font.pixelSize();
    return QRectF(QPointF(), look.size)
        .adjusted(std::round(3.7 * em), std::round(3.2 * em), -std::round(1.8 * em), -std::round(3.2 * em));
}

QRectF StepChart::axisTitleAreaOf(const Look &look)
{
    const QRectF plot = plotAreaOf(look);
    const double height = 1.4 * look.font.pixelSize();
    return {plot.left(), look.size.height() - height - 2, plot.width(), height};
}

double StepChart::xOf(double stepNumber, const Look &look)
{
    const QRectF plot = plotAreaOf(look);
    return plot.left() + (stepNumber - look.range.from) / look.range.length() * plot.width();
}

StepChart::Scale StepChart::setUpAxes(const ChartData &data, Figure highest, const Look &look)
{
    const QRectF plot = plotAreaOf(look);
    const double em = look.font.pixelSize();
    const auto top = static_cast<double>(std::max(highest.value_or(0), data.floor + 1));
    const auto floor = static_cast<double>(data.floor);

    Scale scale{scaleFor(data.unit, top)};
    // Weights can dwarf everything else, so the axis starts just under them. The peak's label needs room above.
    const double span = std::max((top - floor) * (data.peakNumber < 0 ? 1.02 : 1.18), top * 1e-3) / scale.unit.factor;
    double interval = roundInterval(span, plot.height() / (2 * em));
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
        axis->setLabelsFont(smaller(look.font));
        axis->setLabelsColor(look.colors->muted);
        axis->setGridLinePen(QPen(look.colors->border, 1));
        axis->setLinePen(QPen(look.colors->control, 1));
    };
    m_yAxis->setLabelFormat(
        QString("%.%1f").arg(std::max(0, static_cast<int>(std::ceil(-std::log10(interval) - 1e-9)))));
    setAxis(m_yAxis, scale.low, scale.high, interval);
    const double labelWidth = (std::log10(std::max(look.range.to, 1.0)) + 5) * 0.6 * em;
    setAxis(m_xAxis, look.range.from, look.range.to,
            std::max(roundInterval(look.range.length(), plot.width() / labelWidth), 1.0));
    return scale;
}

void StepChart::paint(QPainter &painter, const ChartData &data, const Mask &marked, const Look &look)
{
    const QRectF whole(QPointF(), look.size);
    const QRectF plot = plotAreaOf(look);
    if (plot.width() < 10 || plot.height() < 10)
        return;
    const auto mostBuckets = static_cast<int>(plot.width() * look.bucketsPerPixel);
    const std::vector<Bucket> buckets = thinned(data.bars, marked, look.range, mostBuckets);
    m_chart->setGeometry(whole);
    m_chart->setPlotArea(plot);
    const std::vector<Bucket> before = thinned(data.before, {}, look.range, mostBuckets);
    Figure highest;
    for (const auto *series : {&buckets, &before}) {
        for (const Bucket &bucket : *series)
            raise(highest, bucket.highest);
    }
    const Scale scale = setUpAxes(data, highest, look);

    const double factor = scale.unit.factor;
    const double floor = static_cast<double>(data.floor) / factor;
    const double gap = plot.width() / look.range.length() >= 3.5 && data.line.empty() ? 0.11 : 0;
    const QColor color = look.colors->*data.color;
    setBars(m_dimBars, marked.empty() ? std::vector<Bucket>() : buckets, &Bucket::highest, floor, factor, gap);
    setBars(m_bars, buckets, &Bucket::highestMarked, floor, factor, gap);
    m_dimBars->setBrush(withOpacity(look.colors->faint, 0.3));
    m_bars->setBrush(data.line.empty() ? color : withOpacity(color, peakBarOpacity));
    for (QAreaSeries *bars : {m_dimBars, m_bars})
        bars->setPen(QPen(Qt::transparent, 0, Qt::NoPen));
    const QList<QPointF> line =
        linePoints(thinned(data.line, {}, {look.range.from - 1, look.range.to + 1}, mostBuckets), factor);
    m_line->replace(line);
    // A wide pen is many times slower to draw, and a dense line has no room for one.
    m_line->setPen(QPen(color, static_cast<double>(line.size()) > plot.width() / 1.5 ? 1 : 1.5));
    m_chart->layout()->invalidate();
    m_chart->layout()->activate();

    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    paintBackwardBands(painter, data, look);
    m_scene.render(&painter, whole, whole);
    paintBaseline(painter, before, scale, look);
    painter.setFont(smaller(look.font));
    painter.setPen(look.colors->muted);
    painter.drawText(axisTitleAreaOf(look), Qt::AlignCenter, QObject::tr("Step"));
    if (std::ranges::none_of(data.bars, &Figure::has_value))
        painter.drawText(plot, Qt::AlignCenter, QObject::tr("Not measured"));
    paintPeak(painter, data, scale, look);
    paintChartHeader(painter, data.title, scale.unit.symbol, legendOf(data, *look.colors), plot.right(), look.font,
                     *look.colors);
    painter.restore();
}

double StepChart::yOf(std::int64_t value, const Scale &scale, const Look &look)
{
    const QRectF plot = plotAreaOf(look);
    return plot.bottom()
           - (static_cast<double>(value) / scale.unit.factor - scale.low) / (scale.high - scale.low) * plot.height();
}

void StepChart::paintBackwardBands(QPainter &painter, const ChartData &data, const Look &look)
{
    QFont font = look.font;
    font.setPixelSize(font.pixelSize() - 2);
    painter.setFont(font);
    painter.setPen(look.colors->muted);
    const QString label = QObject::tr("backward");
    for (const StepSpan pass : data.backwardPasses) {
        QRectF band = plotAreaOf(look);
        band.setLeft(std::max(band.left(), xOf(pass.first + 0.5, look)));
        band.setRight(std::min(band.right(), xOf(pass.end + 0.5, look)));
        if (band.width() <= 0)
            continue;
        band.setTop(band.top() - look.font.pixelSize());
        painter.fillRect(band, withOpacity(look.colors->faint, 0.16));
        if (painter.fontMetrics().horizontalAdvance(label) + 4 <= band.width())
            painter.drawText(band.adjusted(4, -1, 0, 0), Qt::AlignTop | Qt::AlignLeft, label);
    }
}

// A dash at the height of each of the baseline's bars, which shows in front of a bar as well as above one.
void StepChart::paintBaseline(QPainter &painter, const std::vector<Bucket> &buckets, const Scale &scale,
                              const Look &look)
{
    const QRectF plot = plotAreaOf(look);
    for (const Bucket &bucket : buckets) {
        const double left = std::max(xOf(bucket.first - 0.5, look), plot.left());
        const double right = std::min(xOf(bucket.last + 0.5, look), plot.right());
        if (bucket.highest > 0 && right > left)
            painter.fillRect(
                QRectF(left, yOf(bucket.highest.value_or(0), scale, look) - 0.75, std::max(right - left, 1.5), 1.5),
                withOpacity(look.colors->text, 0.8));
    }
}

void StepChart::paintPeak(QPainter &painter, const ChartData &data, const Scale &scale, const Look &look)
{
    if (data.peakNumber < 0 || data.peakNumber < look.range.from || data.peakNumber > look.range.to)
        return;
    const QRectF plot = plotAreaOf(look);
    const std::int64_t bytes = data.bars[data.peakNumber].value_or(0);
    const QPointF point(xOf(data.peakNumber, look), yOf(bytes, scale, look));
    const QString text = toQt(formattedBytes(bytes));
    QRectF label(QPointF(), QFontMetricsF(painter.font()).size(0, text) + QSizeF(4, 0));
    label.moveBottomLeft(
        {std::max(plot.left(), std::min(point.x() - label.width() / 2, plot.right() - label.width())), point.y() - 4});
    painter.fillRect(label, withOpacity(look.colors->base, 0.85));
    painter.setPen(look.colors->text);
    painter.drawText(label, Qt::AlignCenter, text);
    painter.setPen(Qt::NoPen);
    painter.setBrush(look.colors->*data.color);
    painter.drawEllipse(point, 3, 3);
}

} // namespace lscope
