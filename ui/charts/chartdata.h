#pragma once

#include "analysis/comparison.h"
#include "analysis/series.h"
#include "style/theme.h"

#include <array>

namespace lscope {

enum class ChartKind : std::uint8_t { LayerMemory, CumulativeMemory, Time };

inline constexpr std::array allChartKinds{ChartKind::LayerMemory, ChartKind::CumulativeMemory, ChartKind::Time};

// One chart's figures, by step number.
struct ChartData
{
    ChartData() = default;
    ChartData(ChartKind kind, const Table &calls, const Comparison *comparison);

    QString title;
    Unit unit = Unit::Bytes;
    QColor Colors::*color = &Colors::memory;
    std::vector<Figure> bars;
    std::vector<Figure> line;   // cumulative memory only: live, over the bars of each step's peak
    std::vector<Figure> before; // the baseline's bars, where it has the same step; empty without one
    std::int64_t floor = 0;     // where the bars start
    std::vector<StepSpan> backwardPasses;
    std::int32_t peakNumber = -1; // the step to call out, if any

    StepRange wholeRange() const { return {-0.5, static_cast<double>(bars.size()) - 0.5}; }
    QString valueText(std::int32_t number) const;
};

} // namespace lscope
