#pragma once

#include "charts/chartlayout.h"

namespace lscope {

// Draws one chart onto any painter: the same code serves the window, PNG, SVG and PDF.
void paintChart(QPainter &painter, const ChartLayout &layout, const ChartState &state);

} // namespace lscope
