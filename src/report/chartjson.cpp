#include "report/chartjson.h"

#include "analysis/charts/bandcells.h"
#include "analysis/tables/cell.h"

#include <format>

namespace lscope {
namespace {

Json listOf(const auto &items, const auto &toJson)
{
    Json list = Json::array();
    for (const auto &item : items)
        list.push_back(toJson(item));
    return list;
}

Json ticksJson(const std::vector<Tick> &ticks)
{
    return listOf(ticks, [](const Tick &tick) { return Json{{"at", tick.at}, {"text", tick.text}}; });
}

// "layer1.0.conv1, backward: 1.20 ms"
std::string readingOf(const Bar &bar, Unit unit, const StepSeries &series, std::int32_t module)
{
    const Row &first = series.calls->rows[bar.run.steps.first + 1];
    const std::string name =
        bar.isStep() ? labelOf(first) : labelOf({.path = series.profile().modules[module].path, .phase = first.phase});
    const std::string before = bar.before ? ", and " + displayText(toCell(bar.before), unit) + " in the baseline" : "";
    return std::format("{}: {}{}", name, bar.value ? displayText(toCell(bar.value), unit) : "not measured", before);
}

Json chartJson(const Chart &chart, const StepSeries &series)
{
    const auto bar = [&](const Bar &one) {
        const std::int32_t step = one.run.steps.first;
        const std::int32_t module = one.isStep() && step >= 0 ? (*series.calls->moduleOfStep)[step] : one.run.module;
        return Json{{"from", one.range.from}, {"to", one.range.to},
                    {"live", one.live},       {"before", one.before},
                    {"module", module},       {"text", readingOf(one, chart.unit, series, module)}};
    };
    const auto fill = [](const Fill &one) {
        return Json{{"color", colorText(one.hue, one.isPale ? paleOpacity : 1)}, {"tops", one.tops}};
    };
    const auto item = [](const LegendItem &one) {
        return Json{{"text", one.text}, {"color", one.hue ? Json(colorText(*one.hue, one.opacity())) : Json()}};
    };
    const auto label = [](const ChartLabel &one) {
        return Json{{"text", one.text}, {"at", {one.x, one.y}}, {"point", {one.pointX, one.pointY}}};
    };
    return {{"title", chart.title},
            {"unit", chart.unitText},
            {"range", {chart.low, chart.high}},
            {"ticks", ticksJson(chart.ticks)},
            {"bars", listOf(chart.bars, bar)},
            {"fills", listOf(chart.fills, fill)},
            {"legend", listOf(chart.legend, item)},
            {"labels", listOf(chart.labels, label)}};
}

} // namespace

std::string colorText(Hue hue, double opacity)
{
    return std::format("#{:06x}{:02x}", lightHues.at(static_cast<std::size_t>(hue)), static_cast<int>(255 * opacity));
}

Json chartsJson(const ChartSource &source, const ChartRequest &request)
{
    const StepSeries &series = *source.series;
    const Charts charts = describeCharts(source, request);
    const auto band = [](const BandCell &cell) {
        return Json{{"row", cell.row},
                    {"from", cell.range.from},
                    {"to", cell.range.to},
                    {"color", colorText(cell.hue, cell.opacity)},
                    {"text", cell.text}};
    };
    return {{"is_dry_run", series.calls->isDryRun()},
            {"in_sight", roundsInSightText(series, series.axis(request.width), charts.range)},
            {"unit", charts.axisUnit},
            {"range", {charts.range.from, charts.range.to}},
            {"ticks", ticksJson(charts.ticks)},
            {"bands", listOf(charts.bands, band)},
            {"charts", listOf(charts.charts, [&](const Chart &chart) { return chartJson(chart, series); })}};
}

Json openingChartsJson(const Views &views, double plotWidth, double plotHeight)
{
    const auto series = std::make_shared<const StepSeries>(views.table(View::Calls));
    const Axis axis = series->axis(series->usualWidth());
    return chartsJson({series, views}, {axis.width(), axis.rangeOf(series->openingSteps), plotWidth, plotHeight});
}

} // namespace lscope
