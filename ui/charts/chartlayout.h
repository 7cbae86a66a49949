#pragma once

#include "charts/chartheader.h"
#include "charts/chartstate.h"

#include <QRectF>

namespace lscope {

// Where one chart's description lies on a canvas, for drawing it and for pointing at it.
struct ChartLayout
{
    ChartLayout(const ChartState &state, ChartKind chartKind, Canvas surface);

    const Chart &chart() const { return (*charts)[kind]; }
    QFont labelFont() const { return smaller(smaller(canvas.font)); }

    double xOf(double position) const;
    double positionAt(double x) const;
    double yOf(double value) const;
    // As high as the plot. A narrow bar is widened, so that it can be seen and hit.
    QRectF rectOf(const Bar &bar) const;
    QRectF rectOf(const BandCell &cell) const;

    ChartKind kind;
    Canvas canvas;
    QRectF plot;
    QRectF ticks; // the row of the axis's numbers
    std::shared_ptr<const Charts> charts;
};

} // namespace lscope
