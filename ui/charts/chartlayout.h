#pragma once

#include "charts/chartdata.h"
#include "charts/chartheader.h"

#include <QRectF>

namespace lscope {

// A labelled stretch of the bands under the axis.
struct BandCell
{
    enum class Kind : std::uint8_t { Module, Phase, Round };

    Kind kind = Kind::Module;
    StepSpan steps;
    QRectF rect;
    std::int32_t id = 0; // the module, the phase, or the round's index
};

// What lies where in a step chart, for drawing it and for pointing at it.
struct ChartLayout
{
    ChartLayout(const ChartData &data, Canvas surface, StepRange shown);

    double xOf(double stepNumber) const;
    double stepAt(double x) const;
    // As high as the plot. A short run of steps is widened, so that it can be seen and hit.
    QRectF barOf(StepSpan steps) const;

    Canvas canvas;
    StepRange range;
    QRectF plot;
    QRectF ticks; // the row of the steps' numbers
    Bands::ModuleRuns runs;
    bool sumsRuns = false; // each run is one bar, where the steps would be thinner than a pixel
    std::vector<BandCell> cells;

private:
    void chooseRuns(const ChartData &data);
    void addCell(BandCell::Kind kind, StepSpan steps, std::int32_t id, double top);
};

} // namespace lscope
