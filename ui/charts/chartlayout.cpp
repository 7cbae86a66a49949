#include "charts/chartlayout.h"

#include <cmath>

namespace lscope {
namespace {

double bandHeightOf(const Canvas &canvas)
{
    return std::round(1.1 * canvas.em());
}

} // namespace

ChartLayout::ChartLayout(const ChartData &data, Canvas surface, StepRange shown)
    : canvas(std::move(surface))
    , range(shown)
{
    const Bands &bands = data.series->bands;
    const double em = canvas.em();
    const double bandHeight = bandHeightOf(canvas);
    const int bandCount = 1 + (bands.phases().empty() ? 0 : 1) + (bands.rounds().empty() ? 0 : 1);
    const double ticksHeight = std::round(1.55 * em);
    plot = QRectF(QPointF(), canvas.size)
               .adjusted(std::round(3.7 * em), std::round(3.1 * em), -std::round(1.4 * em),
                         -ticksHeight - bandCount * bandHeight - 3);
    ticks = {0, plot.bottom() + 2, canvas.size.width(), ticksHeight - 2};
    if (plot.width() < 10)
        return;
    chooseRuns(data);

    double top = ticks.bottom();
    for (const StepSpan run : runs.spans)
        addCell(BandCell::Kind::Module, run, bands.moduleOf(run, runs.depth), top);
    top += bandHeight;
    for (const Bands::PhaseRun &run : bands.phases())
        addCell(BandCell::Kind::Phase, run.steps, static_cast<std::int32_t>(run.phase), top);
    top += bands.phases().empty() ? 0 : bandHeight;
    for (std::int32_t index = 0; const StepSpan round : bands.rounds())
        addCell(BandCell::Kind::Round, round, index++, top);
}

void ChartLayout::chooseRuns(const ChartData &data)
{
    constexpr double narrowestBar = 2.5;
    constexpr double narrowestLabel = 26;
    // The three charts can differ by a pixel, and should choose alike.
    const double width = std::ceil(plot.width() / 16) * 16;
    const bool isDense = range.length() > width;
    const Bands &bands = data.series->bands;
    runs = bands.modulesIn(range, static_cast<std::size_t>(width / (isDense ? narrowestBar : narrowestLabel)));
    const auto hasRunOver = [&](double share) {
        return runs.spans.empty() || std::ranges::any_of(runs.spans, [&](StepSpan run) {
                   return std::min<double>(run.end, range.to) - std::max<double>(run.first, range.from)
                          > share * range.length() - 1;
               });
    };
    // One label, or one bar, for most of the steps says little about them.
    if (!isDense && hasRunOver(0.6))
        runs = bands.modulesIn(range, static_cast<std::size_t>(2 * width / narrowestLabel));
    if (!isDense && hasRunOver(0.95))
        runs = bands.modulesIn(range, static_cast<std::size_t>(width / narrowestBar));
    sumsRuns = isDense && data.canSum() && !hasRunOver(0.95);
}

void ChartLayout::addCell(BandCell::Kind kind, StepSpan steps, std::int32_t id, double top)
{
    const double left = std::max(xOf(steps.first + 0.5), plot.left());
    const double right = std::min(xOf(steps.end + 0.5), plot.right());
    // Of the phases and rounds within one pixel, the first stands for all.
    const bool isCovered = kind != BandCell::Kind::Module && !cells.empty() && cells.back().kind == kind
                           && right < cells.back().rect.left() + 1;
    if (right > left && !isCovered)
        cells.push_back({kind, steps, {left, top, right - left, bandHeightOf(canvas) - 1}, id});
}

double ChartLayout::xOf(double stepNumber) const
{
    return plot.left() + (stepNumber - range.from) / range.length() * plot.width();
}

double ChartLayout::stepAt(double x) const
{
    return range.from + (x - plot.left()) / plot.width() * range.length();
}

QRectF ChartLayout::barOf(StepSpan steps) const
{
    constexpr double leastWidth = 4;
    const double left = std::max(xOf(steps.first + 0.5), plot.left());
    const double right = std::min(xOf(steps.end + 0.5), plot.right());
    const double gap = std::clamp((right - left) / 4, 1.0, 6.0); // in which narrow neighbours show
    const double width = std::max(right - left - gap, std::min(right - left + 2, leastWidth));
    return {(left + right - width) / 2, plot.top(), width, plot.height()};
}

} // namespace lscope
