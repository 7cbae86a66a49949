#include "script/graph/operatorkinds.h"

#include "probes/tensors.h"

namespace lscope {
namespace {

bool isScalarConstant(const jit::Value *value)
{
    const auto constant = jit::toIValue(value);
    return constant && (!constant->isTensor() || constant->toTensor().dim() == 0);
}

bool anyHoldsTensors(c10::ArrayRef<const jit::Value *> values)
{
    return std::ranges::any_of(values, [](const jit::Value *value) { return holdsTensors(*value->type()); });
}

} // namespace

bool holdsTensors(const c10::Type &type)
{
    if (type.kind() == c10::TypeKind::ClassType)
        return false;
    return type.kind() == c10::TypeKind::TensorType
           || std::ranges::any_of(type.containedTypes(),
                                  [](const c10::TypePtr &inner) { return holdsTensors(*inner); });
}

bool OperatorFilter::isSizeArithmetic(const jit::Node *node) const
{
    const auto isSize = [&](const jit::Value *value) { return m_sizes.contains(value); };
    return std::ranges::any_of(node->inputs(), isSize)
           && isOneOf(node->kind().toUnqualString(), "add add_ sub sub_ rsub mul mul_ div div_ floor_divide remainder "
                                                     "neg floor ceil pow sqrt reciprocal to detach")
           && std::ranges::all_of(node->inputs(), [&](const jit::Value *value) {
                  return isSize(value) || !holdsTensors(*value->type()) || isScalarConstant(value);
              });
}

bool OperatorFilter::doesTensorWork(const jit::Node *node)
{
    const c10::Symbol kind = node->kind();
    if (kind == c10::prim::NumToTensor || isSizeArithmetic(node)) {
        m_sizes.insert(node->output());
        return false;
    }
    // Calls that could not be inlined hide what they do.
    if (kind == c10::prim::CallMethod || kind == c10::prim::CallFunction || kind == c10::prim::awaitable_wait)
        return anyHoldsTensors(node->inputs()) || anyHoldsTensors(node->outputs());
    if (kind == c10::prim::ConstantChunk)
        return true;
    const std::string_view name = kind.toUnqualString();
    if (kind.is_prim() && !name.starts_with("mkldnn") && !name.starts_with("MKLDNN"))
        return false;
    if (!anyHoldsTensors(node->inputs()) && !anyHoldsTensors(node->outputs()))
        return false;
    const c10::FunctionSchema *schema = node->maybeSchema();
    if (!schema)
        return false;
    if (!kind.is_aten() || isOneOf(name, "equal allclose backward"))
        return !std::string_view(kind.toQualString()).starts_with("layerscope::");
    // Operators on lists and dicts declare a type variable, never Tensor itself.
    const auto declaresTensor = [](const c10::Argument &declared) { return holdsTensors(*declared.type()); };
    const auto writesTensor = [](const c10::Argument &declared) {
        return declared.alias_info() && declared.alias_info()->isWrite()
               && declared.type()->kind() == c10::TypeKind::TensorType;
    };
    if (isOneOf(name, "keys items dict sorted"))
        return false;
    return std::ranges::any_of(schema->returns(), declaresTensor)
           || std::ranges::any_of(schema->arguments(), writesTensor)
           || (name.starts_with("_foreach") && schema->is_mutable());
}

} // namespace lscope
