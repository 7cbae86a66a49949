#pragma once

#include "profile/profile.h"
#include "python/extension/cpython.h"

#include <vector>

namespace lscope {

// The functions of layerscope._native, which _native.pyi describes.
std::vector<PyMethodDef> profileFunctions();
std::vector<PyMethodDef> recordingFunctions();

PyObject *toPython(Profile profile);

} // namespace lscope
