#pragma once

#include "engine/engine.h"
#include "probes/device.h"
#include "script/inputs/loadedfile.h"

namespace lscope {

// Loads the source's libraries, and then its file with every tensor on the device.
LoadedFile loadModel(const ModelSource &source, c10::Device device, const Job &job);

} // namespace lscope
