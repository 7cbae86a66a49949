#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace lscope {

// The JSON lists that tell of an operator's arguments. Older traces have only the first two.
struct ArgumentTexts
{
    std::string_view sizes;
    std::string_view types;
    std::string_view strides;
    std::string_view scalars;
};

// See OperandTag. What the trace does not tell becomes None, or a tensor of unknown sizes.
std::vector<std::int64_t> operandWordsOf(const ArgumentTexts &texts);

// Those of the operators that a layer's settings are read from, as a trace has no names. Empty for any other.
std::string_view argumentNamesOf(std::string_view operatorName);

} // namespace lscope
