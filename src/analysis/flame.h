#pragma once

#include "analysis/table.h"

namespace lscope {

enum class FlameMetric : std::uint8_t { Time, Memory, Macs };

// A module in the flame graph, under its parent and within its span. What its children leave free is its own.
struct FlameBox
{
    std::int32_t module = 0;
    std::int32_t depth = 0;
    double start = 0; // in the metric's unit
    double amount = 0;
};

// Parents first, in the tree's order. A module with nothing of the metric has no box. Time covers both phases.
std::vector<FlameBox> flameOf(const Table &tree, FlameMetric metric);

} // namespace lscope
