#include "report/chartjson.h"

#include "analysis/charts/bandcells.h"

#include <nlohmann/json.hpp>

#include <format>

namespace lscope {
namespace {

using nlohmann::json;

// "#rrggbbaa"
std::string colorText(Hue hue, double opacity = 1)
{
    return std::format("#{:06x}{:02x}", lightHues.at(static_cast<std::size_t>(hue)), static_cast<int>(255 * opacity));
}

json listOf(const auto &items, const auto &toJson)
{
    json list = json::array();
    for (const auto &item : items)
        list.push_back(toJson(item));
    return list;
}

json ticksJson(const std::vector<Tick> &ticks)
{
    return listOf(ticks, [](const Tick &tick) { return json{{"at", tick.at}, {"text", tick.text}}; });
}

json chartJson(const Chart &chart)
{
    const auto orNull = [](Figure value) { return value ? json(*value) : json(); };
    const auto bar = [&](const Bar &one) {
        return json{{"from", one.range.from}, {"to", one.range.to}, {"live", orNull(one.live)}};
    };
    const auto fill = [](const Fill &one) {
        return json{{"color", colorText(one.hue, one.isPale ? paleOpacity : 1)}, {"tops", one.tops}};
    };
    const auto item = [](const LegendItem &one) {
        return json{{"text", one.text}, {"color", one.hue ? json(colorText(*one.hue, one.opacity())) : json()}};
    };
    const auto label = [](const ChartLabel &one) {
        return json{{"text", one.text}, {"at", {one.x, one.y}}, {"point", {one.pointX, one.pointY}}};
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

std::string chartsJson(const Views &views, double plotWidth, double plotHeight)
{
    const auto series = std::make_shared<const StepSeries>(views.table(View::Calls));
    const Axis axis = series->axis(series->usualWidth());
    const Charts charts =
        describeCharts({series, views}, {axis.width(), axis.rangeOf(series->openingSteps), plotWidth, plotHeight});
    const auto band = [](const BandCell &cell) {
        return json{{"row", cell.row},
                    {"from", cell.range.from},
                    {"to", cell.range.to},
                    {"color", colorText(cell.hue, cell.opacity)},
                    {"text", cell.text}};
    };
    const json description{{"is_dry_run", views.profile().run.dryRun.has_value()},
                           {"in_sight", roundsInSightText(*series, axis, charts.range)},
                           {"unit", charts.axisUnit},
                           {"range", {charts.range.from, charts.range.to}},
                           {"ticks", ticksJson(charts.ticks)},
                           {"bands", listOf(charts.bands, band)},
                           {"charts", listOf(charts.charts, chartJson)}};
    return description.dump(-1, ' ', false, json::error_handler_t::replace);
}

} // namespace lscope
