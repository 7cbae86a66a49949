#include "charts/chartmarks.h"

#include "base/strings.h"
#include "style/text.h"

#include <QPainter>

namespace lscope {
namespace {

// By how much of each kind there is at most, since only the first few may fit.
QList<LegendEntry> legendOfKinds(const ChartData &data, const Colors &colors)
{
    constexpr std::size_t mostSamples = 4096;
    BytesByKind most = data.stack[data.peakNumber];
    for (std::size_t number = 0; number < data.stack.size(); number += 1 + data.stack.size() / mostSamples)
        std::ranges::transform(most, data.stack[number], most.begin(), std::ranges::max);
    std::array kinds = kindsByLifetime;
    const auto mostOf = [&](BlockKind kind) { return most.at(static_cast<std::size_t>(kind)); };
    std::ranges::stable_sort(kinds, std::ranges::greater(), mostOf);
    QList<LegendEntry> legend;
    for (const BlockKind kind : kinds) {
        if (percentOf(mostOf(kind), data.bars[data.peakNumber].value_or(0) - data.floor) >= 1)
            legend.append({toQt(pluralOf(kind)).section('\'', 0, 0), colors.of(kind)});
    }
    return legend;
}

} // namespace

double ChartMarks::yOf(std::int64_t value) const
{
    const double share = (static_cast<double>(value) / scale.unit.factor - scale.low) / (scale.high - scale.low);
    return layout.plot.bottom() - std::max(share, 0.0) * layout.plot.height();
}

QRectF ChartMarks::columnOf(const Bucket &bucket) const
{
    if (layout.sumsRuns)
        return layout.barOf({bucket.first - 1, bucket.last});
    return QRectF(QPointF(layout.xOf(bucket.first - 0.5), layout.plot.top()),
                  QPointF(layout.xOf(bucket.last + 0.5), layout.plot.bottom()))
           & layout.plot;
}

void ChartMarks::paintBackwardPasses() const
{
    for (const StepSpan pass : data.series->backwardPasses) {
        QRectF band = layout.plot;
        band.setLeft(std::max(band.left(), layout.xOf(pass.first + 0.5)));
        band.setRight(std::min(band.right(), layout.xOf(pass.end + 0.5)));
        if (band.width() >= 2)
            painter.fillRect(band, withOpacity(layout.canvas.colors->faint, 0.12));
    }
}

void ChartMarks::paintSums(const std::vector<Bucket> &buckets) const
{
    const Colors &colors = *layout.canvas.colors;
    for (const auto &[height, color] :
         {std::pair(&Bucket::highest, colors.control), {&Bucket::highestMarked, colors.*data.color}}) {
        for (const Bucket &bucket : buckets) {
            QRectF bar = columnOf(bucket);
            bar.setTop(yOf((bucket.*height).value_or(0)));
            if (height == &Bucket::highestMarked || bucket.highest != bucket.highestMarked)
                painter.fillRect(bar, color);
        }
    }
}

// Each column shows its tallest step, so that its parts are those of one real moment.
void ChartMarks::paintStack(const std::vector<Bucket> &buckets) const
{
    painter.setPen(Qt::NoPen);
    for (std::size_t count = kindsByLifetime.size(); count > 0; --count) {
        QPolygonF outline{layout.plot.bottomRight(), layout.plot.bottomLeft()};
        for (const Bucket &bucket : buckets) {
            Figure bytes = 0;
            for (const BlockKind kind : std::span(kindsByLifetime).first(count))
                add(bytes, bucket.highest ? data.stack[bucket.tallest].at(static_cast<std::size_t>(kind)) : 0);
            if (const QRectF column = columnOf(bucket); !column.isEmpty())
                outline << QPointF(column.left(), yOf(bytes.value_or(0)))
                        << QPointF(column.right(), yOf(bytes.value_or(0)));
        }
        painter.setBrush(layout.canvas.colors->of(kindsByLifetime.at(count - 1)));
        painter.drawPolygon(outline);
    }
    for (const Bucket &bucket : buckets) {
        if (!bucket.highestMarked)
            painter.fillRect(columnOf(bucket), withOpacity(layout.canvas.colors->base, 0.7));
    }
}

// A dash at the height of each of the baseline's bars, which shows in front of a bar as well as above one.
void ChartMarks::paintBaseline(const std::vector<Bucket> &buckets) const
{
    for (const Bucket &bucket : buckets) {
        if (const QRectF column = columnOf(bucket); bucket.highest > 0 && !column.isEmpty())
            painter.fillRect(
                QRectF(column.left(), yOf(bucket.highest.value_or(0)) - 0.75, std::max(column.width(), 1.5), 1.5),
                withOpacity(layout.canvas.colors->text, 0.8));
    }
}

void ChartMarks::paintPeak() const
{
    if (data.peakNumber < 0 || data.peakNumber < layout.range.from || data.peakNumber > layout.range.to)
        return;
    const QRectF &plot = layout.plot;
    const Colors &colors = *layout.canvas.colors;
    const std::int64_t bytes = data.bars[data.peakNumber].value_or(0);
    const QPointF point(layout.xOf(data.peakNumber), yOf(bytes));
    const QString text = toQt(formattedBytes(bytes));
    QRectF label(QPointF(), QFontMetricsF(painter.font()).size(0, text) + QSizeF(4, -2));
    label.moveBottomLeft(
        {std::max(plot.left(), std::min(point.x() - label.width() / 2, plot.right() - label.width())), point.y() - 3});
    painter.fillRect(label, withOpacity(colors.base, 0.85));
    painter.setPen(colors.text);
    painter.drawText(label, Qt::AlignCenter | Qt::TextDontClip, text);
    painter.setPen(Qt::NoPen);
    painter.setBrush(colors.text);
    painter.drawEllipse(point, 2.5, 2.5);
}

void ChartMarks::dimStepsLeftOut() const
{
    if (!data.chosenSteps)
        return;
    const QRectF &plot = layout.plot;
    const double left = std::clamp(layout.xOf(data.chosenSteps->first + 0.5) - 1, plot.left(), plot.right());
    const double right = std::clamp(layout.xOf(data.chosenSteps->end + 0.5) + 1, plot.left(), plot.right());
    const QColor veil = withOpacity(layout.canvas.colors->base, 0.7);
    painter.fillRect(QRectF(plot.topLeft(), QPointF(left, plot.bottom())), veil);
    painter.fillRect(QRectF(QPointF(right, plot.top()), plot.bottomRight()), veil);
}

void ChartMarks::paintHeader() const
{
    const Colors &colors = *layout.canvas.colors;
    QList<LegendEntry> legend;
    if (!data.before.empty())
        legend.append({QObject::tr("baseline"), colors.text, true});
    if (data.peakNumber >= 0 && data.before.empty())
        legend.append({QObject::tr("live"), data.stack.empty() ? colors.*data.color : colors.text, true});
    const QString sums = !layout.sumsRuns        ? ""
                         : layout.runs.depth > 0 ? QObject::tr(" per module")
                                                 : QObject::tr(" per stretch");
    const double right = layout.canvas.size.width() - 2;
    paintChartHeader(painter, data.title, toQt(scale.unit.symbol) + sums, legend, right, layout.canvas);

    const QPointF secondLine(layout.canvas.em(), 2.5 * layout.canvas.em());
    painter.setFont(smaller(smaller(layout.canvas.font)));
    if (!data.stack.empty()) {
        paintLegend(painter, legendOfKinds(data, colors), secondLine, right);
    } else if (data.peakNumber >= 0) {
        paintLegend(painter, {{QObject::tr("peak"), withOpacity(colors.*data.color, peakBarOpacity)}}, secondLine,
                    right);
    } else {
        painter.drawText(secondLine, QFontMetricsF(painter.font())
                                         .elidedText(toQt(printable(data.costliest.toStdString())), Qt::ElideRight,
                                                     right - secondLine.x()));
    }
}

} // namespace lscope
