#pragma once

#include "profile/inputspec.h"
#include "profile/modeldescription.h"

#include <string_view>

namespace lscope {

// Reads an input text as the declared type asks. Throws a usage error that points at the fault.
InputSpec parseInput(std::string_view text, const ArgumentType &type);

} // namespace lscope
