#pragma once

#include "base/zip.h"
#include "modelfile/modelfile.h"
#include "pt2/parse/program.h"

namespace lscope {

// Nothing unless the archive comes from torch.export. Throws if it does, but has no program to run.
std::optional<ModelFile> examineExportArchive(const std::filesystem::path &file, const ZipReader &archive);

// Throws an Error that names the file, or a ZipError. Reads no weights.
ExportProgram readExportProgram(const std::filesystem::path &file, const ModelFile &model, const ZipReader &archive);

} // namespace lscope
