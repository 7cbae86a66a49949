#pragma once

#include "analysis/table.h"

// How figures combine into a row: which are summed, which take the maximum, and which are shares.
namespace lscope {

void raiseMemory(Row &row, const Memory &memory); // the maxima alone
void addMemory(Row &row, const Memory &memory);
void addMacs(Row &row, const Operator &op);
void addCosts(Row &row, const Row &part);

// A zero that leaves out an uncounted product would be a wrong number.
void hideFalseZero(Figure &macs, bool hasUncounted);

void setShares(Table &table);
void applyValues(Row &row, Values values, std::int64_t iterations);

} // namespace lscope
