#pragma once

#include "charts/chartheader.h"
#include "charts/chartstate.h"

#include <QImage>

#include <functional>
#include <span>

// Figures for a paper: 7 inches wide, on white whatever the theme, with the run's details beneath.
namespace lscope {

// Sizes are in CSS pixels, 96 to the inch. It refers to what it draws, so use it at once.
struct Drawing
{
    int height = 0;
    std::function<void(QPainter &, const Canvas &)> paint;
    QStringList caption;
};

// With the state's zoom and filter.
Drawing drawingOf(const ChartState &state, std::span<const ChartKind> kinds);

// What was measured and how, its totals, its costliest layers and its baseline.
QStringList captionOf(const Results &results);

// What a file of that name should hold: its ending picks PNG, SVG or PDF. Throws Error.
std::string imageFileContent(const Drawing &drawing, const QString &file);

QImage imageOf(const Drawing &drawing);

} // namespace lscope
