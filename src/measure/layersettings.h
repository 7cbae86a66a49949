#pragma once

#include "measure/capture.h"

namespace lscope {

// A layer's settings as PyTorch prints them, read from its operator's arguments. A traced file
// keeps them nowhere else.
struct OperatorSettings
{
    std::string text;
    bool definesLayer = false; // a convolution or a norm, say, rather than a reshape beside it
};

OperatorSettings settingsOf(const OperatorSchema &schema, const Operands &inputs);

} // namespace lscope
