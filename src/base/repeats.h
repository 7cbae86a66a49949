#pragma once

#include <string>
#include <string_view>

namespace lscope {

// For people. In a list that ", " separates, and the lists within it, four or more equal neighbours become
// "60 × float32[1,3]". Those whose names alone differ become "k0 … k59: 60 × float32[1,3]".
std::string withRepeatsCounted(std::string_view list);

} // namespace lscope
