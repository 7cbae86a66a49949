#pragma once

#include "probes/torch.h"

namespace lscope {

using IValues = c10::ArrayRef<IValue>;

// Looks inside lists, tuples, dicts and script classes, but not into modules or packed weights.
void forEachTensor(const IValue &value, const std::function<void(const at::Tensor &)> &visit);

// The same walk, for C++ objects such as packed weights.
void forEachCustomObject(const IValue &value, const std::function<void(const ObjectPtr &)> &visit);

// New containers around the same tensors and objects.
IValue withNewContainers(const IValue &value);

// The bytes of the elements, as opposed to those of the storage under a view.
std::int64_t bytesOf(const at::Tensor &tensor);
std::int64_t bytesOf(IValues values);

// "1×3×224×224, 1×10"
std::string shapesOf(IValues values);

// The dense tensors that hold a sparse one's data; for any other, the tensor itself.
std::vector<at::Tensor> denseParts(const at::Tensor &tensor);

std::string dtypeName(at::ScalarType type);
at::ScalarType dtypeNamed(std::string_view name);

// An operator's arguments by the names in its schema.
class Arguments
{
public:
    Arguments(const c10::FunctionSchema &schema, IValues values)
        : m_schema(schema)
        , m_values(values)
    {}

    // None if the operator has no such argument.
    IValue operator[](std::string_view name) const;
    IValues all() const { return m_values; }
    const c10::FunctionSchema &schema() const { return m_schema; }

private:
    const c10::FunctionSchema &m_schema;
    IValues m_values;
};

// "aten::add_" gives "add_".
std::string_view unqualified(std::string_view operatorName);

// Whether the word is in a list that spaces separate.
bool isOneOf(std::string_view word, std::string_view list);

} // namespace lscope
