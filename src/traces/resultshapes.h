#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace lscope {

// A trace records no results, but MAC formulas need them. This gives those of the basic products, in which all others
// end, as operand words. None for any other operator, or where the inputs do not tell.
std::vector<std::int64_t> resultWordsOf(std::string_view operatorName, std::span<const std::int64_t> inputWords);

} // namespace lscope
