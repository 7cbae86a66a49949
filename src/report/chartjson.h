#pragma once

#include "analysis/tables/views.h"

namespace lscope {

// The description of the three charts as they open, for a plot of this size in pixels.
std::string chartsJson(const Views &views, double plotWidth, double plotHeight);

} // namespace lscope
