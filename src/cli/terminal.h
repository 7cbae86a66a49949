#pragma once

#include "base/error.h"
#include "engine/engine.h"

// Everything here but terminalWidth() writes to standard error.
namespace lscope {

// Of standard output: $COLUMNS, else the terminal's, else 0.
std::size_t terminalWidth();

// Only on a terminal. Both are safe to call from any thread.
void showProgress(const Progress &progress);
void clearProgress();

void printNote(std::string_view note);
void printWarning(std::string_view warning);

// At most five lines, unless `verbose` adds the details.
void printProblem(const Problem &problem, bool verbose);

} // namespace lscope
