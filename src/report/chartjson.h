#pragma once

#include "analysis/charts/charts.h"
#include "base/json.h"

// The description of the three charts as JSON, for plot() and the HTML page.
namespace lscope {

// "#rrggbbaa", in the light theme.
std::string colorText(Hue hue, double opacity = 1);

Json chartsJson(const ChartSource &source, const ChartRequest &request);

// As they open, for a plot of this size in pixels.
Json openingChartsJson(const Views &views, double plotWidth, double plotHeight);

} // namespace lscope
