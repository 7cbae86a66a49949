#pragma once

#include "pt2/parse/program.h"

namespace lscope {

// An export has no calls, only nodes that name the calls they ran in. This puts Enter and Leave nodes around
// each call, with the tensors that go in and come out.
void markCalls(ExportProgram &program);

} // namespace lscope
