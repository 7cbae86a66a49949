#pragma once

#include "pt2/parse/program.h"
#include "script/graph/scopedgraph.h"

namespace lscope {

// Writes out the one method of a torch.export archive.
ScopedGraph buildExportedGraph(const ExportProgram &program, const ScriptModel &model, c10::Device device);

} // namespace lscope
