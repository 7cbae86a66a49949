#pragma once

#include "script/graph/scriptmodel.h"

namespace lscope {

// Fills in each module's parameter counts, and lists its parameters' shapes as its settings.
// Goes by tensor identity: parameters() doubles shared tensors, and misses frozen and packed ones.
void countParameters(const ScriptModel &model, std::vector<Module> &modules);

} // namespace lscope
