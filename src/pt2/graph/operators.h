#pragma once

#include "probes/torch.h"
#include "pt2/parse/program.h"

// What an export needs beyond libtorch's own operators.
namespace lscope {

struct ExportOperators
{
    c10::Symbol arithmetic;  // (function, ExportVariable::Type, three operands or None) -> number
    c10::Symbol wrapNumber;  // (number) -> a tensor that takes part in type promotion as a number does
    c10::Symbol asNumber;    // (bool) -> the same, declared a number. The optimiser would fold a cast away
    c10::Symbol clampToType; // (number, tensor) -> the nearest number that the tensor's type can hold
};

// Registers them on first use.
const ExportOperators &exportOperators();

// For "aten::add.Tensor". Null if libtorch and the loaded libraries have none.
std::shared_ptr<jit::Operator> findExportedOperator(const std::string &target);

// A graph finds an overload by its inputs' types, which can fit several. This name has only the one.
c10::Symbol unambiguousNameOf(const jit::Operator &overload);

// From the archive's numbering. Each throws UnsupportedExport.
at::ScalarType scalarTypeOfExport(std::int64_t number);
at::Layout layoutOfExport(std::int64_t number);
at::MemoryFormat memoryFormatOfExport(std::int64_t number);

} // namespace lscope
