#pragma once

#include "base/zip.h"
#include "modelfile/modelfile.h"
#include "pt2/parse/program.h"

namespace lscope {

// Throws an Error that names the file, or a ZipError. Reads no weights.
ExportProgram readExportProgram(const std::filesystem::path &file, const ModelFile &model, const ZipReader &archive);

} // namespace lscope
