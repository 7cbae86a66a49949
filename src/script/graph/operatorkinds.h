#pragma once

#include "probes/torch.h"

#include <unordered_set>

namespace lscope {

// Tells the operators that compute or view a tensor from bookkeeping: sizes, lists and branches.
class OperatorFilter
{
public:
    // Ask once for each node, in the graph's order.
    bool doesTensorWork(const jit::Node *node);

private:
    bool isSizeArithmetic(const jit::Node *node) const;

    std::unordered_set<const jit::Value *> m_sizes; // a trace wraps sizes in tensors
};

bool holdsTensors(const c10::Type &type);

} // namespace lscope
