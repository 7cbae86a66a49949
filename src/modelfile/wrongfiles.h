#pragma once

#include "base/error.h"
#include "base/zip.h"
#include "modelfile/unsupportedexport.h"

// Names the files that people open by mistake for what they are.
namespace lscope {

Error explainOtherFile(const std::filesystem::path &file, std::string_view firstBytes);
Error explainOtherArchive(const std::filesystem::path &file, const ZipReader &archive);
Error explainDamage(const std::filesystem::path &file, const ZipError &error);
Error explainUnsupported(const std::filesystem::path &file, const UnsupportedExport &error);

} // namespace lscope
