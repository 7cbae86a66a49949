#pragma once

#include "charts/chartlayout.h"

namespace lscope {

// The bands under a chart's axis: modules, phases, and iterations or calls.
void paintBands(QPainter &painter, const ChartData &data, const ChartLayout &layout);

// In full: "model.layers.3", "backward", "iteration 2".
QString nameOf(const BandCell &cell, const ChartData &data);

} // namespace lscope
