#pragma once

#include "analysis/charts/charts.h"
#include "analysis/experiments/comparison.h"

namespace lscope {

// The earlier side of a comparison, for the later side's charts.
ChartBaseline chartBaselineOf(const Comparison &comparison);

} // namespace lscope
