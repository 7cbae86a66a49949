#pragma once

#include "analysis/charts/charts.h"

// The bands under the charts' axis: modules, phases, and iterations or calls.
namespace lscope {

// The index of the iteration or call that holds the whole range, if one does.
std::optional<std::size_t> roundAround(const StepSeries &series, const Axis &axis, AxisRange range);

int bandRowCountOf(const StepSeries &series, const Axis &axis, AxisRange range);
std::vector<BandCell> bandCellsOf(const StepSeries &series, const ChartRequest &request);

// In full: "model.layers.3", "backward", "iteration 2".
std::string nameOf(const BandCell &cell, const StepSeries &series);

// "Iteration 3 of 5, a typical one", or "All 5 iterations". Empty for a profile with only one.
std::string roundsInSightText(const StepSeries &series, const Axis &axis, AxisRange range);

} // namespace lscope
