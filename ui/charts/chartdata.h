#pragma once

#include "document/results.h"
#include "style/theme.h"

#include <array>

namespace lscope {

enum class ChartKind : std::uint8_t { LayerMemory, CumulativeMemory, Time };

inline constexpr std::array allChartKinds{ChartKind::LayerMemory, ChartKind::CumulativeMemory, ChartKind::Time};

// One chart's figures, by step number. They point into the results.
struct ChartData
{
    ChartData() = default;
    ChartData(ChartKind kind, const Results &results);

    QString title;
    QString costliest; // "mlp 46%, self_attn 30%"
    Unit unit = Unit::Bytes;
    QColor Colors::*color = &Colors::memory;
    const StepSeries *series = nullptr;
    std::span<const Figure> bars;
    std::span<const Figure> line;       // cumulative memory only: live, over the bars of each step's peak
    std::span<const BytesByKind> stack; // what those bars are made of, if that is known
    std::span<const Figure> before;     // the baseline's bars, where it has the same step; empty without one
    std::optional<StepSpan> chosenSteps;
    std::int64_t floor = 0;       // where the bars start
    std::int32_t peakNumber = -1; // the step to call out, if any

    bool canSum() const { return line.empty(); }
    StepRange wholeRange() const { return {-0.5, static_cast<double>(bars.size()) - 0.5}; }
    QString valueText(std::int32_t number) const;
};

} // namespace lscope
