#pragma once

#include "script/graph/scriptmodel.h"

namespace lscope {

struct LoadedFile
{
    std::unique_ptr<ScriptModel> model;
    // The inputs that the file records, by method: traced shapes, bundled inputs or an exporter's metadata.
    std::map<std::string, std::vector<InputSpec>> recordedInputs;
    std::optional<DynamicSizes> dynamicSizes;
    std::vector<std::string> warnings; // of records that could not be used
};

} // namespace lscope
