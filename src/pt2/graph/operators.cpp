#include "pt2/graph/operators.h"

#include "pt2/parse/parser.h"
#include "pt2/parse/sizearithmetic.h"
#include "script/graph/hooks.h"

#include <torch/csrc/jit/runtime/operator.h>

namespace lscope {
namespace {

void arithmetic(jit::Stack &stack)
{
    const c10::ArrayRef<IValue> inputs = jit::last(stack, 5);
    std::array<SizeNumber, 3> operands;
    std::size_t count = 0;
    for (const IValue &input : inputs.slice(2)) {
        if (!input.isNone())
            operands.at(count++) = input.isDouble() ? SizeNumber(input.toDouble()) : input.toScalar().toLong();
    }
    const SizeNumber result = applySizeFunction(inputs[0].toInt(), std::span(operands).first(count));
    const auto type = static_cast<ExportVariable::Type>(inputs[1].toInt());
    jit::drop(stack, inputs.size());
    stack.push_back(type == ExportVariable::Type::Float  ? IValue(asDouble(result))
                    : type == ExportVariable::Type::Bool ? IValue(asDouble(result) != 0)
                                                         : IValue(asInteger(result)));
}

void wrapNumber(jit::Stack &stack)
{
    const at::Scalar number = stack.back().toScalar();
    const at::Tensor tensor = at::scalar_tensor(number, number.type());
    tensor.unsafeGetTensorImpl()->set_wrapped_number(true);
    stack.back() = tensor;
}

void clampToType(jit::Stack &stack)
{
    const at::ScalarType dtype = jit::pop(stack).toTensor().scalar_type();
    const double largest = dtype == at::kHalf       ? static_cast<double>(std::numeric_limits<at::Half>::max())
                           : dtype == at::kBFloat16 ? static_cast<double>(std::numeric_limits<at::BFloat16>::max())
                                                    : std::numeric_limits<double>::max();
    stack.back() = std::clamp(stack.back().toDouble(), -largest, largest);
}

template<typename Value, std::size_t Count>
Value numberedFromOne(const std::array<Value, Count> &values, std::int64_t number, std::string_view what)
{
    if (number < 1 || std::cmp_greater(number, Count)) {
        throw UnsupportedExport(std::format("has a {} that Layerscope does not know, number {}", what, number),
                                "Use a newer Layerscope, or export the model without it.");
    }
    return values[number - 1];
}

} // namespace

const ExportOperators &exportOperators()
{
    static const ExportOperators operators{
        defineOperator("size_arithmetic", "(int function, int type, Any a, Any b, Any c) -> Scalar", arithmetic),
        defineOperator("wrap_number", "(Any number) -> Tensor", wrapNumber),
        defineOperator("as_number", "(bool value) -> Scalar", [](jit::Stack & /*stack*/) {}),
        defineOperator("clamp_to_type", "(float number, Tensor like) -> float", clampToType),
    };
    return operators;
}

std::shared_ptr<jit::Operator> findExportedOperator(const std::string &target)
{
    const std::size_t dot = std::min(target.find('.'), target.size());
    return jit::findOperatorFor({target.substr(0, dot), target.substr(std::min(dot + 1, target.size()))});
}

c10::Symbol unambiguousNameOf(const jit::Operator &overload)
{
    static std::mutex registering;
    const std::scoped_lock lock(registering);
    const c10::FunctionSchema &schema = overload.schema();
    std::string name = std::format("{}_{}", schema.name(), schema.overload_name());
    name = "exported::" + name.replace(name.find("::"), 2, "_");
    const c10::Symbol symbol = c10::Symbol::fromQualString(name);
    if (jit::getAllOperatorsFor(symbol).empty()) {
        jit::registerOperator(
            {toString(schema.cloneWithName(name, "")), overload.getOperation(), c10::AliasAnalysisKind::FROM_SCHEMA});
    }
    return symbol;
}

at::ScalarType scalarTypeOfExport(std::int64_t number)
{
    const std::string_view name = exportDtype(number).name;
    for (int type = 0; type < static_cast<int>(at::ScalarType::Undefined); ++type) {
        if (c10::getDtypeNames(static_cast<at::ScalarType>(type)).first == name)
            return static_cast<at::ScalarType>(type);
    }
    throw UnsupportedExport(std::format("uses the type {}, which libtorch {} lacks", name, TORCH_VERSION),
                            "Build Layerscope with a newer libtorch.");
}

at::Layout layoutOfExport(std::int64_t number)
{
    return numberedFromOne(std::array{at::kSparse, at::kSparseCsr, at::kSparseCsc, at::kSparseBsr, at::kSparseBsc,
                                      at::kMkldnn, at::kStrided},
                           number, "layout");
}

at::MemoryFormat memoryFormatOfExport(std::int64_t number)
{
    using enum at::MemoryFormat;
    return numberedFromOne(std::array{Contiguous, ChannelsLast, ChannelsLast3d, Preserve}, number, "memory format");
}

} // namespace lscope
