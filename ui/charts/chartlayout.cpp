#include "charts/chartlayout.h"

#include "analysis/charts/bandcells.h"
#include "style/text.h"

#include <QFontMetricsF>

#include <cmath>

namespace lscope {
namespace {

double bandHeightOf(const Canvas &canvas)
{
    return std::round(1.1 * canvas.em());
}

} // namespace

ChartLayout::ChartLayout(const ChartState &state, ChartKind chartKind, Canvas surface)
    : kind(chartKind)
    , canvas(std::move(surface))
{
    constexpr double leastSize = 20;
    const double em = canvas.em();
    const double ticksHeight = std::round(1.4 * em);
    const double bandsHeight = bandRowCountOf(state.series(), state.axis(), state.range()) * bandHeightOf(canvas);
    plot =
        QRectF(QPointF(), canvas.size)
            .adjusted(std::round(3.3 * em), std::round(3 * em), -std::round(0.8 * em), -ticksHeight - bandsHeight - 3);
    plot.setSize(plot.size().expandedTo({leastSize, leastSize}));
    ticks = {0, plot.bottom() + 1, canvas.size.width(), ticksHeight - 1};
    const QFontMetricsF metrics(labelFont());
    charts = state.describe(
        {.plotWidth = plot.width(),
         .plotHeight = plot.height(),
         .lineHeight = metrics.height(),
         .textWidth = [metrics](std::string_view text) { return metrics.horizontalAdvance(toQt(text)); }});
}

double ChartLayout::xOf(double position) const
{
    return plot.left() + (position - charts->range.from) / charts->range.length() * plot.width();
}

double ChartLayout::positionAt(double x) const
{
    return charts->range.from + (x - plot.left()) / plot.width() * charts->range.length();
}

double ChartLayout::yOf(double value) const
{
    return plot.bottom() - std::max((value - chart().low) / (chart().high - chart().low), 0.0) * plot.height();
}

QRectF ChartLayout::rectOf(const Bar &bar) const
{
    constexpr double leastWidth = 1.5;
    const AxisRange range = bar.range.within(charts->range);
    const double room = xOf(range.to) - xOf(range.from);
    const bool hasGaps = kind != ChartKind::CumulativeMemory;
    const double width = hasGaps ? std::max(room - std::clamp(room / 4, 0.0, 1.5), leastWidth) : std::max(room, 0.0);
    return {xOf(range.middle()) - width / 2, plot.top(), width, plot.height()};
}

QRectF ChartLayout::rectOf(const BandCell &cell) const
{
    const double height = bandHeightOf(canvas);
    return {xOf(cell.range.from), ticks.bottom() + cell.row * height, xOf(cell.range.to) - xOf(cell.range.from),
            height - 1};
}

} // namespace lscope
