#pragma once

#include "analysis/charts/charts.h"

namespace lscope {

// As much of the module's path as tells it from its namesakes: "layer4.1.conv2", but "lm_head".
std::string labelNameOf(const std::vector<Module> &modules, std::int32_t module);

// Puts the text above the point, clear of the bars and of earlier labels. False where there is no room.
bool placeLabel(Chart &chart, const std::string &text, double x, double y, const ChartRequest &request);

// Names the modules whose bars add up to most. The copies of a repeated block count together.
void labelCostliest(Chart &chart, const ChartSource &source, const ChartRequest &request);

} // namespace lscope
