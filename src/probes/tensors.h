#pragma once

#include "base/strings.h"
#include "probes/tensorwalk.h"
#include "probes/torch.h"

namespace lscope {

// New containers around the same tensors and objects.
IValue withNewContainers(const IValue &value);

// "1×3×224×224, 1×10"
std::string shapesOf(IValues values);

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

} // namespace lscope
