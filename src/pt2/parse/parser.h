#pragma once

#include "pt2/parse/program.h"

#include <functional>

namespace lscope {

inline constexpr int exportSchemaVersion = 8; // the major one; minor versions only add

// The JSON records of one exported program.
struct ExportTexts
{
    std::string program;
    std::string weights;
    std::string constants;
};

// Throws UnsupportedExport, std::invalid_argument where the texts are damaged, or an Error at a limit.
// `sizeOfRecord` takes a name such as "data/weights/weight_0".
ExportProgram parseExportProgram(const ExportTexts &texts,
                                 const std::function<std::uint64_t(const std::string &)> &sizeOfRecord);

// The archive's number for a type, and what it means.
struct ExportDtype
{
    std::int64_t number;
    std::string_view name; // PyTorch's
    std::int64_t bytes;
};

const ExportDtype &exportDtype(std::int64_t number); // throws UnsupportedExport

} // namespace lscope
