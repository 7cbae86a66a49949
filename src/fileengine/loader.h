#pragma once

#include "probes/device.h"
#include "profile/inputspec.h"
#include "script/graph/model.h"

namespace lscope {

struct LoadedFile
{
    std::unique_ptr<Model> model;
    // The inputs that the file records, by method: traced shapes, bundled inputs or an exporter's metadata.
    std::map<std::string, std::vector<InputSpec>> recordedInputs;
    std::vector<std::string> warnings; // of records that could not be used
};

// Loads the source's libraries, and then its file with every tensor on the device.
LoadedFile loadModel(const ModelSource &source, c10::Device device, const Job &job);

} // namespace lscope
