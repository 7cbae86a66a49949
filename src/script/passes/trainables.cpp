#include "script/passes/trainables.h"

#include "base/error.h"

#include <unordered_set>

namespace lscope {

Trainables::~Trainables()
{
    for (const Entry &entry : m_entries) {
        entry.tensor.mutable_grad() = entry.oldGradient;
        if (m_wereSwitchedOn && !entry.name.empty())
            entry.tensor.set_requires_grad(false);
    }
}

void Trainables::collect(const ScriptModel &model, const std::vector<IValue> &inputs)
{
    std::unordered_set<const c10::TensorImpl *> seen;
    const auto add = [&](const at::Tensor &tensor, const std::string &name, std::int32_t module) {
        if (tensor.is_floating_point() && tensor.is_leaf() && seen.insert(tensor.unsafeGetTensorImpl()).second)
            m_entries.push_back({tensor, name, module, tensor.grad()});
    };
    for (std::int32_t module = 0; module < std::ssize(model.modules()); ++module) {
        const ObjectPtr &object = model.object(module);
        for (std::size_t slot = 0; slot < object->slots().size(); ++slot) {
            if (object->type()->is_parameter(slot))
                forEachTensor(object->getSlot(slot), [&](const at::Tensor &tensor) {
                    add(tensor, object->type()->getAttributeName(slot), module);
                });
        }
    }
    if (!m_entries.empty()
        && std::ranges::none_of(m_entries, [](const Entry &entry) { return entry.tensor.requires_grad(); })) {
        m_wereSwitchedOn = true;
        for (const Entry &entry : m_entries)
            entry.tensor.set_requires_grad(true);
    }
    for (const IValue &input : inputs) {
        forEachTensor(input, [&](const at::Tensor &tensor) {
            if (!tensor.is_leaf())
                throw Error("An input is part of an autograd graph, which a backward pass would free.",
                            "Call detach() on the input first.");
            if (tensor.requires_grad())
                add(tensor, {}, 0);
        });
    }
}

void Trainables::dropGradients()
{
    for (const Entry &entry : m_entries)
        entry.tensor.mutable_grad().reset();
}

} // namespace lscope
