#pragma once

#include "script/graph/scopedgraph.h"

namespace lscope {

// In a script, `with torch.autocast(...)` does nothing by itself: a pass of the optimiser writes the casts.
// This writes them without the rest of the optimiser, each as an operator of the module that needs it.
void applyAutocast(ScopedGraph &scoped);

} // namespace lscope
