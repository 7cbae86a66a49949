#pragma once

#include "charts/chartstate.h"

#include <QImage>

#include <span>

// Figures for a paper: 7 inches wide, on white whatever the theme, with the run's details beneath.
// They show the state's zoom and filter.
namespace lscope {

// What a file of that name should hold: its ending picks PNG, SVG or PDF. Throws Error.
std::string chartFileContent(const ChartState &state, std::span<const ChartKind> kinds, const QString &file);

QImage chartImage(const ChartState &state, std::span<const ChartKind> kinds);

} // namespace lscope
