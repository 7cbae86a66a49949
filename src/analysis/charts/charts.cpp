#include "analysis/charts/charts.h"

#include "analysis/charts/bandcells.h"
#include "analysis/charts/chartlabels.h"
#include "analysis/tables/costliest.h"
#include "base/strings.h"

#include <cmath>
#include <format>

namespace lscope {
namespace {

double heightOf(Figure value)
{
    return static_cast<double>(value.value_or(0));
}

// Their texts count from the origin.
std::vector<Tick> ticksOver(AxisRange range, double origin, UnitScale scale, double mostIntervals)
{
    const double least = scale.factor == 1 ? 1 : 0; // there are no halves of a byte or a step
    const double interval = std::max(roundInterval(range.length() / scale.factor, mostIntervals), least);
    const int decimals = std::max(0, static_cast<int>(std::ceil(-std::log10(interval) - 1e-9)));
    const double first = std::ceil((range.from - origin) / scale.factor / interval);
    std::vector<Tick> ticks;
    for (int count = 0; count <= mostIntervals + 1; ++count) {
        const double value = (first + count) * interval;
        if (const double at = origin + value * scale.factor; at <= range.to)
            ticks.push_back({at, std::format("{:.{}f}", value, decimals)});
    }
    return ticks;
}

class ChartMaker
{
public:
    ChartMaker(const ChartSource &source, const ChartRequest &request)
        : m_source(source)
        , m_request(request)
        , m_series(*source.series)
        , m_axis(m_series.axis(request.width))
        , m_inSight(m_axis.stepsReaching(request.range))
        , m_marked(request.marked ? *request.marked : m_noMarks)
    {}

    Charts describe()
    {
        Charts charts{.range = m_request.range, .bands = bandCellsOf(m_series, m_request)};
        setAxis(charts);
        m_runs = runsInSight();
        Chart cumulative = cumulativeMemory();
        Chart layers = layerMemory(cumulative.peakNumber >= 0 ? cumulative.peakNumber : m_source.peakNumber);
        charts.charts = {std::move(layers), std::move(cumulative), time()};
        return charts;
    }

private:
    void setAxis(Charts &charts) const
    {
        const AxisRange range = m_request.range;
        // Within one iteration, the time counts from its start.
        const std::optional<std::size_t> round = roundAround(m_series, m_axis, range);
        const bool isTime = m_request.width == Width::Time;
        const double origin = isTime && round ? m_axis.rangeOf(m_series.bands.rounds()[*round]).from : 0;
        const UnitScale scale = isTime ? scaleFor(Unit::Nanoseconds, (range.to - origin) / 2) : UnitScale{"call"};
        const double digits = std::log10(std::max((range.to - origin) / std::min(scale.factor, range.length()), 1.0));
        charts.axisUnit = scale.symbol;
        charts.ticks = ticksOver(range, origin, scale, m_request.plotWidth / ((digits + 4) * m_request.widthOf("0")));
    }

    std::vector<ModuleRun> runsInSight() const
    {
        // Where width follows time, a narrow bar is also a low one. So there the bars are coarser.
        const double leastPixels = m_request.width == Width::Time ? 9 : 2.5;
        if (m_request.width == Width::Time || m_request.pixel() > 1)
            return m_series.bands.runsIn(m_axis, m_request.range,
                                         {leastPixels * m_request.pixel(), m_request.pixel(), true});
        std::vector<ModuleRun> steps;
        for (std::int32_t step = std::max(m_inSight.first, 0); step < m_inSight.end; ++step)
            steps.push_back({{step, step + 1}, (*m_series.calls->moduleOfStep)[step], true});
        return steps;
    }

    // Edges at multiples of a pixel keep the picture still while it pans.
    double nextPixelAfter(double position) const
    {
        return (std::floor(position / m_request.pixel()) + 1) * m_request.pixel();
    }

    struct RunBars
    {
        std::vector<Bar> bars;
        std::vector<double> markedTops; // by bar, under a filter
    };

    RunBars barsOfRuns(const auto &valueOf) const
    {
        RunBars made;
        bool isMeasured = false;
        for (double sharedUpTo = -1; const ModuleRun &run : m_runs) {
            const AxisRange range = m_axis.rangeOf(run.steps);
            const Figure value = valueOf(m_series, run.steps, m_noMarks);
            const bool isSliver = range.length() < m_request.pixel();
            if (!isSliver || range.from >= sharedUpTo) {
                made.bars.push_back({range, run, value});
                made.markedTops.push_back(0);
                sharedUpTo = isSliver ? nextPixelAfter(range.from) : -1;
            }
            Bar &bar = made.bars.back();
            bar.range.to = range.to;
            if (value > bar.value)
                std::tie(bar.run, bar.value) = std::pair(run, value);
            if (!m_marked.empty())
                made.markedTops.back() =
                    std::max(made.markedTops.back(), heightOf(valueOf(m_series, run.steps, m_marked)));
            isMeasured |= value.has_value();
        }
        for (Bar &bar : made.bars) {
            if (const std::optional<StepSpan> steps = stepsBefore(bar.run.steps))
                bar.before = valueOf(*m_request.baseline->series, *steps, m_noMarks);
        }
        return isMeasured ? made : RunBars();
    }

    std::optional<StepSpan> stepsBefore(StepSpan steps) const
    {
        if (m_request.baseline == nullptr)
            return std::nullopt;
        const std::int32_t first = m_request.baseline->numbers[steps.first + 1];
        const std::int32_t last = m_request.baseline->numbers[steps.end];
        return first < 0 || last < first ? std::nullopt : std::optional(StepSpan{first - 1, last});
    }

    static Fill fillOf(const std::vector<Bar> &bars, Hue hue, bool isPale, const auto &topOf)
    {
        Fill fill{hue, isPale};
        for (std::size_t index = 0; index < bars.size(); ++index)
            fill.tops.push_back(topOf(bars[index], index));
        return fill;
    }

    static Fill wholeFillOf(const std::vector<Bar> &bars, Hue hue, bool isPale = false)
    {
        return fillOf(bars, hue, isPale, [](const Bar &bar, std::size_t) { return heightOf(bar.value); });
    }

    void setScale(Chart &chart, double floor = 0) const
    {
        double top = floor + 1;
        for (const Bar &bar : chart.bars)
            top = std::max({top, heightOf(bar.value), heightOf(bar.before)});
        const double height = std::max(m_request.plotHeight, 2 * m_request.lineHeight);
        const double span = std::max(top - floor, top * 1e-3);
        chart.low = std::max(floor - 0.12 * span, 0.0);
        const bool hasTwoRows = !chart.bars.empty() && !chart.bars.front().live && height > 8 * m_request.lineHeight;
        const double labelsHeight = (hasTwoRows ? 2 : 1) * m_request.lineHeight + 4;
        chart.high = chart.low + (floor + span - chart.low) * height / (height - labelsHeight);
        const UnitScale scale = scaleFor(chart.unit, top);
        if (!chart.bars.empty()) {
            chart.unitText = std::string(scale.symbol) + (chart.low > 0 ? ", axis cut" : "");
            chart.ticks = ticksOver({chart.low, chart.high}, 0, scale, height / (1.6 * m_request.lineHeight));
        }
    }

    Chart layerMemory(std::int32_t peakNumber) const
    {
        RunBars made = barsOfRuns([](const StepSeries &series, StepSpan steps, const Mask &marked) {
            return series.layerBytesOf(steps, marked);
        });
        Chart chart{.title = titleOf(ChartKind::LayerMemory, m_series.profile()), .bars = std::move(made.bars)};
        const bool tellsHeld = m_marked.empty() && !m_series.peakByKind.empty() && peakNumber >= 0;
        chart.fills = {wholeFillOf(chart.bars, m_marked.empty() ? Hue::Memory : Hue::Pale, tellsHeld)};
        if (!m_marked.empty())
            chart.fills.push_back({Hue::Memory, false, std::move(made.markedTops)});
        if (tellsHeld) {
            chart.fills.push_back(fillOf(chart.bars, Hue::Memory, false, [&](const Bar &bar, std::size_t) {
                return heightOf(std::min(bar.value, m_series.layerBytesOf(bar.run.steps, {}, Moment{peakNumber})));
            }));
            chart.legend = {{"new tensors held at the peak", Hue::Memory}, {"other new tensors", Hue::Memory, true}};
        }
        setScale(chart);
        labelCostliest(chart, m_source, m_request);
        return chart;
    }

    Chart time() const
    {
        RunBars made = barsOfRuns(
            [](const StepSeries &series, StepSpan steps, const Mask &marked) { return series.timeOf(steps, marked); });
        Chart chart{.title = titleOf(ChartKind::Time, m_series.profile()),
                    .unit = Unit::Nanoseconds,
                    .bars = std::move(made.bars)};
        const bool isUnlike = m_request.baseline != nullptr
                              && (m_series.calls->isDryRun() || m_request.baseline->series->calls->isDryRun());
        for (Bar &bar : isUnlike ? std::span(chart.bars) : std::span<Bar>())
            bar.before.reset();
        if (!m_marked.empty())
            chart.fills.push_back(wholeFillOf(chart.bars, Hue::Pale));
        for (std::size_t phase = 0; phase < Names<Phase>::all.size(); ++phase) {
            const auto topOf = [&](const Bar &bar, std::size_t index) {
                if (m_series.profile().steps[bar.run.steps.first].phase != static_cast<Phase>(phase))
                    return 0.0;
                return m_marked.empty() ? heightOf(bar.value) : made.markedTops[index];
            };
            chart.fills.push_back(fillOf(chart.bars, hueOf(static_cast<Phase>(phase)), false, topOf));
        }
        const bool isMean =
            m_series.profile().run.isRecording && m_series.profile().iterations() > 1 && !m_source.tree->steps;
        if (!m_source.costliestInTime.empty())
            chart.legend = {{(isMean ? "On average: " : "") + m_source.costliestInTime}};
        setScale(chart);
        labelCostliest(chart, m_source, m_request);
        return chart;
    }

    // Each shows its tallest step, so that its parts are those of one real moment.
    std::vector<Bar> columnsOfPeaks(std::vector<bool> &isMarked) const
    {
        std::vector<Bar> bars;
        for (std::int32_t number = m_inSight.first + 1; number <= m_inSight.end && m_series.peakNumber >= 0;) {
            const double from = m_axis.startOf(number);
            const std::int32_t end =
                m_axis.startOf(number + 1) - from >= m_request.pixel()
                    ? number + 1
                    : std::clamp(m_axis.numberAt(nextPixelAfter(from)), number + 1, m_inSight.end + 1);
            const auto peaks = m_series.peakBytes.begin();
            const auto tallest = static_cast<std::int32_t>(std::max_element(peaks + number, peaks + end) - peaks);
            Bar bar{{std::max(from, bars.empty() ? from : bars.back().range.to), m_axis.startOf(end)},
                    {{tallest - 1, tallest}},
                    peaks[tallest]};
            bar.range.to = std::max({bar.range.to, bar.range.from, from + m_request.pixel() / 2}); // even without time
            bar.live = *std::min_element(m_series.liveBytes.begin() + number, m_series.liveBytes.begin() + end);
            if (const std::optional<StepSpan> steps = stepsBefore(bar.run.steps))
                bar.before = m_request.baseline->series->peakOf(*steps);
            bars.push_back(bar);
            isMarked.push_back(m_marked.empty()
                               || std::any_of(m_marked.begin() + std::max(number - 1, 0), m_marked.begin() + end - 1,
                                              std::identity()));
            number = end;
        }
        return bars;
    }

    void stackKinds(Chart &chart) const
    {
        const auto bytesOf = [&](std::int32_t number, BlockKind kind) {
            return static_cast<double>(m_series.peakByKind[number].at(static_cast<std::size_t>(kind)));
        };
        std::vector<std::pair<double, LegendItem>> legend;
        for (std::vector<double> tops(chart.bars.size()); const BlockKind kind : kindsByLifetime) {
            double most = 0;
            for (std::size_t index = 0; index < tops.size(); ++index) {
                const double bytes = bytesOf(chart.bars[index].run.steps.end, kind);
                tops[index] += bytes;
                most = std::max(most, bytes);
            }
            if (most > 0)
                chart.fills.insert(chart.fills.begin(), {hueOf(kind), false, tops});
            const double percent = 100 * bytesOf(m_source.peakNumber, kind)
                                   / std::max(heightOf(m_series.peakBytes[m_source.peakNumber]), 1.0);
            const std::string_view name = split(pluralOf(kind), '\'').front();
            if (percent >= 0.5)
                legend.push_back({percent, {std::format("{} {:.0f}%", name, percent), hueOf(kind)}});
            else if (most > 0.03 * (chart.high - chart.low))
                legend.push_back({0, {std::string(name), hueOf(kind)}});
        }
        std::ranges::stable_sort(legend, std::ranges::greater(), [](const auto &entry) { return entry.first; });
        for (auto &[percent, item] : legend)
            chart.legend.push_back(std::move(item));
    }

    Chart cumulativeMemory() const
    {
        std::vector<bool> isMarked;
        Chart chart{.title = titleOf(ChartKind::CumulativeMemory, m_series.profile()),
                    .bars = columnsOfPeaks(isMarked)};
        if (chart.bars.empty() || m_source.peakNumber < 0)
            return {.title = chart.title};
        const Figure peakBytes = m_series.peakBytes[m_source.peakNumber];
        // Where the weights dwarf all else, the axis starts just under them.
        const bool hasFloor = m_series.peakByKind.empty() || percentOf(m_series.leastLiveBytes, peakBytes) > 80;
        const std::int64_t least = std::min(
            m_series.leastLiveBytes, (m_request.baseline ? *m_request.baseline->series : m_series).leastLiveBytes);
        setScale(chart, hasFloor ? static_cast<double>(least) : 0);
        if (m_series.peakByKind.empty())
            chart.fills = {wholeFillOf(chart.bars, Hue::Live, true)};
        else
            stackKinds(chart);
        if (!m_marked.empty()) {
            chart.fills.push_back(fillOf(chart.bars, Hue::Pale, false, [&](const Bar &bar, std::size_t index) {
                return isMarked[index] ? 0 : heightOf(bar.value);
            }));
        }
        // Iterations are alike, so another one's highest point may stand for the peak.
        const Bar &highest = *std::ranges::max_element(chart.bars, {}, &Bar::value);
        if (m_inSight.contains(m_source.peakNumber - 1))
            chart.peakNumber = m_source.peakNumber;
        else if (!m_source.tree->steps && StepSeries::isAsHigh(highest.value, peakBytes))
            chart.peakNumber = highest.run.steps.end;
        if (chart.peakNumber >= 0) {
            const std::int32_t module =
                m_source.peakNumber > 0 ? (*m_series.calls->moduleOfStep)[m_source.peakNumber - 1] : 0;
            const std::string place = module > 0 ? " in " + labelNameOf(m_series.profile().modules, module) : "";
            placeLabel(chart, "peak " + formattedBytes(peakBytes.value_or(0)) + place,
                       m_axis.middleOf(chart.peakNumber), heightOf(m_series.peakBytes[chart.peakNumber]), m_request);
        }
        return chart;
    }

    const Mask m_noMarks;
    const ChartSource &m_source;
    const ChartRequest &m_request;
    const StepSeries &m_series;
    Axis m_axis;
    StepSpan m_inSight;
    const Mask &m_marked;
    std::vector<ModuleRun> m_runs;
};

} // namespace

ChartSource::ChartSource(std::shared_ptr<const StepSeries> stepSeries, const Views &views)
    : series(std::move(stepSeries))
    , tree(views.folded(false).table(View::Tree))
    , foldedTree(views.folded().table(View::Tree))
    , costliestInTime(printable(costliestText(*foldedTree, FlameMetric::Time, Naming::ByName)))
{
    if (const Peak peak = peakOf(views.profile(), views.steps()); peak.bytes && series->peakNumber >= 0)
        peakNumber = peak.step + 1;
}

double ChartRequest::widthOf(std::string_view text) const
{
    return textWidth ? textWidth(text) : 0.5 * lineHeight * static_cast<double>(characterCount(text));
}

std::string titleOf(ChartKind kind, const Profile &profile)
{
    if (kind == ChartKind::Time)
        return profile.run.dryRun ? "Least possible time" : "Execution time";
    return kind == ChartKind::LayerMemory ? "Layer memory" : "Cumulative memory";
}

Charts describeCharts(const ChartSource &source, const ChartRequest &request)
{
    return ChartMaker(source, request).describe();
}

} // namespace lscope
