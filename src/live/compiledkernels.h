#pragma once

#include "live/moduleforest.h"

// Gives the kernels of a compiled graph to the modules that they came from.
namespace lscope {

// Whether it is one of the ranges that _compiler.py makes, or has Inductor write into its code.
bool isCompilersRange(std::string_view name);

// Turns those ranges into a call for each kernel, of the nearest common parent of its modules.
// The events' modules are still the forest's nodes.
void attributeCompiledKernels(Capture &capture, const ModuleForest &forest);

} // namespace lscope
