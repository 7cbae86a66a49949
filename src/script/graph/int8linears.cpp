#include "script/graph/int8linears.h"

#include "base/error.h"

#include <ATen/core/dispatch/Dispatcher.h>

namespace lscope {
namespace {

// Of a constant, or of an attribute that is reached from the model itself.
std::optional<IValue> fixedValueOf(const jit::Value *value, const ScriptModel &model)
{
    const jit::Node *node = value->node();
    if (node->kind() == c10::prim::Param && value == node->owningGraph()->inputs().front())
        return IValue(model.object(0));
    if (node->kind() != c10::prim::GetAttr)
        return jit::toIValue(value);
    const auto owner = fixedValueOf(node->input(), model);
    return owner && owner->isObject() ? std::optional(owner->toObject()->getAttr(node->s(c10::attr::name)))
                                      : std::nullopt;
}

at::Tensor fixedTensorOf(const jit::Value *value, const ScriptModel &model)
{
    const auto fixed = fixedValueOf(value, model);
    return fixed && fixed->isTensor() ? fixed->toTensor() : at::Tensor();
}

// Its weight and bias; the first is null unless both are fixed.
ScriptModel::LinearKey keyOf(const jit::Node *node, const ScriptModel &model)
{
    if (node->kind() != c10::aten::linear || !fixedValueOf(node->input(2), model))
        return {};
    const auto addressOf = [&](std::size_t input) -> const void * {
        const at::Tensor tensor = fixedTensorOf(node->input(input), model);
        return tensor.defined() ? tensor.unsafeGetTensorImpl() : nullptr;
    };
    return {addressOf(1), addressOf(2)};
}

IValue packed(const at::Tensor &weight, const at::Tensor &bias)
{
    const double scale = std::max(weight.abs().max().item<double>() / 127.5, 1.2e-7);
    jit::Stack stack{at::quantize_per_tensor(weight, scale, 0, at::kQInt8), bias.defined() ? IValue(bias) : IValue()};
    c10::Dispatcher::singleton().findSchemaOrThrow("quantized::linear_prepack", "").callBoxed(stack);
    return stack.front();
}

} // namespace

void packLinearWeights(const ScriptModel &model, const ScopedGraph &scoped)
{
    if (!model.packedLinears().empty())
        return;
    const at::NoGradGuard noGradients;
    std::vector<at::Tensor> weights;
    std::set<const void *> readElsewhere; // as a tied embedding is
    forEachNode(scoped.graph->block(), [&](const jit::Node *node) {
        const ScriptModel::LinearKey key = keyOf(node, model);
        const at::Tensor weight = key.first ? fixedTensorOf(node->input(1), model) : at::Tensor();
        const bool fits = weight.defined() && weight.scalar_type() == at::kFloat && weight.dim() == 2
                          && weight.numel() > 0 && weight.is_cpu() && weight.layout() == at::kStrided;
        if (fits && !model.packedLinears().contains(key)) {
            model.packedLinears()[key] = packed(weight, fixedTensorOf(node->input(2), model));
            weights.push_back(weight);
        }
        const bool isBoundary = node->kind() == ScopedGraph::enter() || node->kind() == ScopedGraph::leave();
        for (std::size_t input = 0; input < node->inputs().size() && !isBoundary; ++input) {
            if (const at::Tensor read = fixedTensorOf(node->input(input), model);
                read.has_storage() && (!fits || input != 1))
                readElsewhere.insert(read.storage().data());
        }
    });
    if (weights.empty())
        throw Error("The model has no linear layer with float32 weights of its own.", "");
    for (const at::Tensor &weight : weights) {
        if (!readElsewhere.contains(weight.storage().data())) // its shape and type stay, for whatever asks
            weight.set_data(at::zeros({}).expand(weight.sizes()));
    }
}

void usePackedLinears(const ScriptModel &model, ScopedGraph &scoped)
{
    std::vector<std::pair<jit::Node *, IValue>> linears;
    forEachNode(scoped.graph->block(), [&](jit::Node *node) {
        if (const auto found = model.packedLinears().find(keyOf(node, model)); found != model.packedLinears().end())
            linears.emplace_back(node, found->second);
    });
    jit::Graph &graph = *scoped.graph;
    const c10::Symbol name = c10::Symbol::fromQualString("quantized::linear_dynamic");
    for (const auto &[node, weights] : linears) {
        const jit::WithInsertPoint before(node);
        jit::Value *constant =
            graph.insertNode(graph.create(c10::prim::Constant)->ival_(c10::attr::value, weights))->output();
        constant->setType(weights.type());
        jit::Node *replacement =
            graph.insertNode(graph.create(name, {node->input(0), constant, graph.insertConstant(true)}));
        replacement->output()->setType(c10::TensorType::get());
        if (const std::int32_t site = ScopedGraph::siteOf(node); site >= 0) {
            ScopedGraph::setSite(replacement, site);
            scoped.sites[site].name = name.toQualString();
            scoped.sites[site].schema = &replacement->schema();
        }
        node->output()->replaceAllUsesWith(replacement->output());
        node->destroy();
    }
}

} // namespace lscope
