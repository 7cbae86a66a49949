#pragma once

#include "profile/inputspec.h"

#include <filesystem>
#include <map>

namespace lscope {

// The input tensors that an exporter or a model server has recorded, in the order of the arguments:
// YOLOv5's and Ultralytics' config.txt, MONAI's metadata.json, or Triton's config.pbtxt above the
// version folder. A type that the record does not give is left empty.
std::vector<InputSpec> recordedInputs(const std::filesystem::path &modelFile,
                                      const std::map<std::string, std::string> &extraFiles);

} // namespace lscope
