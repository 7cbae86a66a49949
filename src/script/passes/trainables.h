#pragma once

#include "script/graph/scriptmodel.h"

namespace lscope {

// The tensors that a backward pass leaves gradients in. Whatever gradients they had before come back
// when this is destroyed.
class Trainables
{
public:
    struct Entry
    {
        at::Tensor tensor;
        std::string name; // of the parameter; empty for an input
        std::int32_t module = 0;
        at::Tensor oldGradient;
    };

    Trainables() = default;
    Trainables(const Trainables &) = delete;
    Trainables &operator=(const Trainables &) = delete;
    ~Trainables();

    void collect(const ScriptModel &model, const std::vector<IValue> &inputs);
    void dropGradients();

    const std::vector<Entry> &entries() const { return m_entries; }
    // Models are often saved with all gradients switched off. Then every parameter is trained.
    bool wereSwitchedOn() const { return m_wereSwitchedOn; }

private:
    std::vector<Entry> m_entries;
    bool m_wereSwitchedOn = false;
};

} // namespace lscope
