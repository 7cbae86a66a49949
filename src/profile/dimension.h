#pragma once

#include "profile/modeldescription.h"

#include <optional>

// A name that stands for a size in input texts, as N does in float32[N,3,32,32].
namespace lscope {

bool isDimensionName(std::string_view name);

// Takes "[NAME=]TEXT", in which the name may also stand as in 2*N+1. Nothing if the text does not use the name.
std::optional<std::string> withDimension(std::string_view input, std::string_view name, std::int64_t value);

// The text with the name for the first size of each of its tensors, which is nearly always the batch.
std::string withBatchNamed(std::string_view text, std::string_view name);

// The text with these for the sizes of its tensors, in order. An empty one leaves its size as it is.
std::string withDimensionsNamed(std::string_view text, const std::vector<std::string> &dimensions);

// The values that the names have in these texts, one for each argument. A name that is in none keeps its own.
std::vector<NamedSize> sizesIn(const DynamicSizes &dynamic, const std::vector<std::string> &texts);

// "batch=1, length=128", and back. Those that the text leaves out stay. Throws a usage error.
std::string toText(const std::vector<NamedSize> &sizes);
std::vector<NamedSize> parseNamedSizes(std::string_view text, std::vector<NamedSize> sizes);

// Reads "1,2,4,8". Throws a usage error.
std::vector<std::int64_t> parseDimensionValues(std::string_view text);

} // namespace lscope
