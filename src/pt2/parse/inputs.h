#pragma once

#include "base/error.h"
#include "pt2/parse/program.h"

namespace lscope {

// The recipe for the input that the model was exported with.
InputSpec exampleOf(const ExportInput &input);

// Throws an Error that names what the export fixed, unless the graph is valid for these arguments.
// It has no checks of its own: at another size it might run, and do other work than the model would.
void checkExportInputs(const ExportProgram &program, const std::vector<InputSpec> &arguments);

} // namespace lscope
