#pragma once

#include "profile/inputspec.h"

#include <filesystem>
#include <map>

namespace lscope {

struct ExporterHints
{
    std::vector<InputSpec> inputs;     // in the order of the arguments; a type that is not recorded is left empty
    std::vector<std::string> warnings; // each names a record that is there, but of no use
};

// The input tensors that an exporter or a model server has recorded: YOLOv5's and Ultralytics' config.txt, MONAI's
// metadata.json, or Triton's config.pbtxt, above the version folder or beside the model.
ExporterHints readExporterHints(const std::filesystem::path &modelFile,
                                const std::map<std::string, std::string> &extraFiles);

} // namespace lscope
