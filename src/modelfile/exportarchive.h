#pragma once

#include "base/zip.h"
#include "modelfile/modelfile.h"

#include <optional>

namespace lscope {

// Nothing unless the archive comes from torch.export. Throws if it does, but has no program to run.
std::optional<ModelFile> examineExportArchive(const std::filesystem::path &file, const ZipReader &archive);

} // namespace lscope
