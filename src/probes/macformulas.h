#pragma once

#include "probes/packedweights.h"

namespace lscope {

// An operator that has just run.
struct Product
{
    IValues inputs;
    IValues outputs;
    PackedWeights &packed;
};

// May throw where the operands are of a kind that it does not cover.
using MacFormula = std::int64_t (*)(const Product &);

// Null for an operator that has none.
MacFormula macFormulaFor(std::string_view operatorName);

// For an operator without a formula: whether a count of 0 would probably be wrong.
bool probablyMultipliesMatrices(std::string_view operatorName, IValues inputs);

} // namespace lscope
