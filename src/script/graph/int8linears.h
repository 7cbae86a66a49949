#pragma once

#include "script/graph/scopedgraph.h"

// What torch.ao.quantization.quantize_dynamic does to linear layers, for a model that is only a graph.
namespace lscope {

// Packs their weights as int8, and frees the float32 data that nothing else reads. Throws if there are none.
void packLinearWeights(const ScriptModel &model, const ScopedGraph &scoped);

// Makes the graph use whatever has been packed.
void usePackedLinears(const ScriptModel &model, ScopedGraph &scoped);

} // namespace lscope
