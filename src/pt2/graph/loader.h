#pragma once

#include "engine/engine.h"
#include "modelfile/modelfile.h"
#include "script/inputs/loadedfile.h"

namespace lscope {

// Builds the modules of a torch.export archive, with a `forward` that TorchScript's executor can run too.
// Verifies the checksum of everything that it reads.
LoadedFile loadExport(const std::filesystem::path &file, const ModelFile &examined, c10::Device device, const Job &job);

} // namespace lscope
