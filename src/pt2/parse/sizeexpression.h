#pragma once

#include "pt2/parse/sizearithmetic.h"

#include <functional>
#include <string>

namespace lscope {

// Gives the value of a symbol such as "s77", or of a source such as "L['x'].size()[1]".
using SizeLookup = std::function<std::optional<std::int64_t>(const std::string &name)>;

// Evaluates SymPy's "Add(Symbol('s77'), Integer(1))" or Python's "L['x'].size()[1] % 4 == 0".
// Nothing if a name or a function is unknown, or the text cannot be read.
std::optional<SizeNumber> evaluateSizeExpression(std::string_view text, const SizeLookup &lookUp);

} // namespace lscope
