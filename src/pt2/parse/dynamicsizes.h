#pragma once

#include "profile/modeldescription.h"
#include "pt2/parse/program.h"

namespace lscope {

// An export allows only sizes of the form step × symbol + start.
struct LinearSize
{
    std::string symbol;
    double step = 1;
    double start = 0;

    double at(std::int64_t value) const { return start + step * static_cast<double>(value); }
    std::int64_t symbolFor(std::int64_t size) const; // rounded towards zero
};

// Nothing for any other expression.
std::optional<LinearSize> linearSizeOf(std::string_view expression);

// The archive has only symbols such as s77. Those in the usual places are called `batch` and `length`.
DynamicSizes dynamicSizesOf(const ExportProgram &program);

} // namespace lscope
