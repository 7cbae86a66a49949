#pragma once

#include "profile/modeldescription.h"

#include <optional>

// A name that stands for a size in input texts, as N does in float32[N,3,32,32].
namespace lscope {

bool isDimensionName(std::string_view name);

// Takes "[NAME=]TEXT". Nothing if the text does not use the name.
std::optional<std::string> withDimension(std::string_view input, std::string_view name, std::int64_t value);

// The text with the name for the first size of each of its tensors, which is nearly always the batch.
std::string withBatchNamed(std::string_view text, std::string_view name);

// Reads "1,2,4,8". Throws a usage error.
std::vector<std::int64_t> parseDimensionValues(std::string_view text);

} // namespace lscope
