#include "charts/stepchart.h"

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
void setBars(QAreaSeries *series, const std::vector<Bucket> &buckets, Figure Bucket::*height, double baseline,
             double factor, double gap)
{
    QList<QPointF> outline;
    for (const Bucket &bucket : buckets) {
        const Figure value = bucket.*height;
        const double top = value ? static_cast<double>(*value) / factor : baseline;
        const double left = bucket.first - 0.5 + gap;
        const double right = bucket.last + 0.5 - gap;
        if (gap > 0)
            outline << QPointF(left, baseline) << QPointF(left, top) << QPointF(right, top) << QPointF(right, baseline);
        else
            outline << QPointF(left, top) << QPointF(right, top);
    }
    series->setVisible(!outline.isEmpty());
    if (outline.isEmpty())
        return;
    series->lowerSeries()->replace({QPointF(outline.front().x(), baseline), QPointF(outline.back().x(), baseline)});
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

QFont smaller(QFont font)
{
    font.setPixelSize(font.pixelSize() - 1);
    return font;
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
        .adjusted(std::round(3.7 * em), std::round(2.9 * em), -std::round(1.8 * em), -std::round(3.2 * em));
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

StepChart::Scale StepChart::setUpAxes(const ChartData &data, const std::vector<Bucket> &buckets, const Look &look)
{
    const QRectF plot = plotAreaOf(look);
    const double em = look.font.pixelSize();
    Figure highest;
    for (const Bucket &bucket : buckets)
        raise(highest, bucket.highest);
    const auto top = static_cast<double>(std::max(highest.value_or(0), data.baseline + 1));
    const auto baseline = static_cast<double>(data.baseline);

    Scale scale{scaleFor(data.unit, top)};
    // Weights can dwarf everything else, so the axis starts just under them. The peak's label needs room above.
    const double span =
        std::max((top - baseline) * (data.peakNumber < 0 ? 1.02 : 1.18), top * 1e-3) / scale.unit.factor;
    double interval = roundInterval(span, plot.height() / (2 * em));
    if (scale.unit.factor == 1)
        interval = std::max(interval, 1.0);
    scale.low = std::max(baseline / scale.unit.factor - 0.12 * span, 0.0);
    scale.high = std::max(baseline / scale.unit.factor + span, scale.low + interval);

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
    const Scale scale = setUpAxes(data, buckets, look);

    const double factor = scale.unit.factor;
    const double baseline = static_cast<double>(data.baseline) / factor;
    const double gap = plot.width() / look.range.length() >= 3.5 && data.line.empty() ? 0.11 : 0;
    const QColor color = look.colors->*data.color;
    setBars(m_dimBars, marked.empty() ? std::vector<Bucket>() : buckets, &Bucket::highest, baseline, factor, gap);
    setBars(m_bars, buckets, &Bucket::highestMarked, baseline, factor, gap);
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
    m_scene.render(&painter, whole, whole);
    painter.setFont(smaller(look.font));
    painter.setPen(look.colors->muted);
    painter.drawText(axisTitleAreaOf(look), Qt::AlignCenter, QObject::tr("Step"));
    if (std::ranges::none_of(data.bars, &Figure::has_value))
        painter.drawText(plot, Qt::AlignCenter, QObject::tr("Not measured"));
    paintPeak(painter, data, scale, look);
    paintHeader(painter, data, scale, look);
    painter.restore();
}

void StepChart::paintHeader(QPainter &painter, const ChartData &data, const Scale &scale, const Look &look)
{
    const double em = look.font.pixelSize();
    const double textLine = 1.7 * em;
    QFont bold = look.font;
    bold.setWeight(QFont::DemiBold);
    painter.setFont(bold);
    painter.setPen(look.colors->text);
    painter.drawText(QPointF(em, textLine), data.title);
    const double titleEnd = 1.4 * em + QFontMetricsF(bold).horizontalAdvance(data.title);
    const QString unit = QString("(%1)").arg(toQt(scale.unit.symbol));
    painter.setFont(smaller(look.font));
    painter.setPen(look.colors->muted);
    painter.drawText(QPointF(titleEnd, textLine), unit);
    if (data.peakNumber < 0)
        return;

    const QFontMetricsF metrics(painter.font());
    const QColor color = look.colors->*data.color;
    double x = plotAreaOf(look).right();
    for (const bool isPeak : {true, false}) {
        const QString name = isPeak ? QObject::tr("peak") : QObject::tr("live");
        x -= metrics.horizontalAdvance(name);
        if (x - 1.4 * em < titleEnd + metrics.horizontalAdvance(unit))
            break;
        painter.drawText(QPointF(x, textLine), name);
        const double height = isPeak ? 0.7 * em : 2;
        painter.fillRect(QRectF(x - 1.1 * em, textLine - 0.3 * em - height / 2, 0.8 * em, height),
                         isPeak ? withOpacity(color, peakBarOpacity) : color);
        x -= 1.8 * em;
    }
}

void StepChart::paintPeak(QPainter &painter, const ChartData &data, const Scale &scale, const Look &look)
{
    if (data.peakNumber < 0 || data.peakNumber < look.range.from || data.peakNumber > look.range.to)
        return;
    const QRectF plot = plotAreaOf(look);
    const std::int64_t bytes = data.bars[data.peakNumber].value_or(0);
    const double share = (static_cast<double>(bytes) / scale.unit.factor - scale.low) / (scale.high - scale.low);
    const QPointF point(xOf(data.peakNumber, look), plot.bottom() - share * plot.height());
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
