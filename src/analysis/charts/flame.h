#pragma once

#include "analysis/tables/table.h"

namespace lscope {

enum class FlameMetric : std::uint8_t { Time, Memory, Macs };

// One of the totals. Memory is what the row holds at the peak.
double amountOf(const Row &row, FlameMetric metric);

// A module in the flame graph, under its parent and within its span. What its children leave free is its own.
struct FlameBox
{
    std::int32_t row = 0; // of the tree
    std::int32_t depth = 0;
    double start = 0; // in the metric's unit
    double amount = 0;
};

// Parents first, in the tree's order. A module with nothing of the metric has no box.
std::vector<FlameBox> flameOf(const Table &tree, FlameMetric metric);

} // namespace lscope
