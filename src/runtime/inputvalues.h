#pragma once

#include "profile/inputs.h"
#include "runtime/memoryguard.h"
#include "runtime/model.h"

// Between input recipes and libtorch's values.
namespace lscope {

ArgumentType argumentTypeOf(const c10::Type &type);

// The recipe for a value like this one. Reads no tensor's data. Nothing if no text can spell it.
std::optional<InputSpec> specOf(const IValue &value);

// The same recipes always give the same values.
std::vector<IValue> makeInputs(const std::vector<ChosenInput> &inputs, const Model &model, const std::string &method,
                               const Device &device, std::optional<std::int64_t> memoryLimit);

} // namespace lscope
