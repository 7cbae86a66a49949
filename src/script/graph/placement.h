#pragma once

#include "script/graph/scopedgraph.h"

// A file's code records what was true where it was made. These make it run on a GPU as its Python code would.
namespace lscope {

// Numbers that a trace wrapped in tensors, and the lengths of sequences, stay on the host. Convolutions follow
// libtorch's present switches for cuDNN and TF32.
void fitToGpu(ScopedGraph &scoped);

// cuDNN keeps nothing for a backward pass from a recurrent layer that was saved after eval(). This sets them to
// train, without dropout so that they compute the same. True if one of them had any.
bool letRecurrentLayersTrain(ScopedGraph &scoped, c10::Device device);

// What ties the model to the CPU, such as "it is quantised"; or nothing.
std::string whyOnlyOnCpu(const ScriptModel &model);

} // namespace lscope
