#pragma once

#include "script/inputs/loadedfile.h"

namespace lscope {

// The methods worth profiling, each with a proposed input for every argument. Runs nothing.
std::vector<Method> describeMethods(const LoadedFile &file);

} // namespace lscope
