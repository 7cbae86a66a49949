#include "script/graph/placement.h"

#include "base/strings.h"

namespace lscope {
namespace {

using jit::Node;
using jit::Value;

std::optional<std::size_t> indexOf(const Node *node, const std::string &argument)
{
    const c10::FunctionSchema *schema = node->kind().is_aten() ? node->maybeSchema() : nullptr;
    const auto index = schema ? schema->argumentIndexWithName(argument) : std::nullopt;
    return index ? std::optional<std::size_t>(*index) : std::nullopt;
}

IValue constantArgument(const Node *node, const std::string &argument)
{
    const auto index = indexOf(node, argument);
    return index ? jit::toIValue(node->input(*index)).value_or(IValue()) : IValue();
}

void setInput(Node *node, std::size_t index, const IValue &constant)
{
    const jit::WithInsertPoint before(node);
    node->replaceInput(index, node->owningGraph()->insertConstant(constant));
}

void setArgument(Node *node, const std::string &argument, const IValue &constant)
{
    if (const auto index = indexOf(node, argument))
        setInput(node, *index, constant);
}

bool isTensor(const Value *value)
{
    return value->type()->kind() == c10::TypeKind::TensorType;
}

void followSwitches(Node *convolution)
{
    const at::Context &context = at::globalContext();
    const auto precision = context.float32Precision(at::Float32Backend::CUDA, at::Float32Op::CONV);
    setArgument(convolution, "benchmark", context.benchmarkCuDNN());
    setArgument(convolution, "deterministic", context.deterministicCuDNN());
    setArgument(convolution, "cudnn_enabled", context.userEnabledCuDNN());
    setArgument(convolution, "allow_tf32", precision == at::Float32Precision::TF32);
}

// Loading has moved every constant. On the GPU, `size // 4` would be a kernel and a blocking read, and `x * 0.5`
// a slower kernel. These operators take a scalar on the host beside a tensor anywhere.
void keepScalarsOnHost(Node *node)
{
    constexpr std::string_view arithmetic = "add sub rsub mul div true_divide floor_divide";
    std::string_view name = node->kind().toUnqualString();
    const bool writesFirst = name.ends_with('_');
    name.remove_suffix(writesFirst ? 1 : 0);
    if (!isOneOf(name, arithmetic) && !isOneOf(name, "remainder pow Int Float Bool ScalarImplicit item"))
        return;
    for (std::size_t index = writesFirst ? 1 : 0; index < node->inputs().size(); ++index) {
        const auto constant =
            isTensor(node->input(index)) ? jit::constant_as<at::Tensor>(node->input(index)) : std::nullopt;
        if (constant && constant->dim() == 0 && !constant->is_cpu())
            setInput(node, index, constant->cpu());
    }
}

// The last move to a device that the value has been through, with nothing but operators on it alone since.
Node *lastMoveOf(Value *value)
{
    for (Node *node = value->node(); node->kind().is_aten(); node = node->input(0)->node()) {
        if (isOneOf(node->kind().toUnqualString(), "to _to_copy") && constantArgument(node, "device").isDevice())
            return node;
        if (std::ranges::count_if(node->inputs(), isTensor) != 1 || !isTensor(node->input(0)))
            break;
    }
    return nullptr;
}

// In a trace from a CPU, `.cpu()` looks like `.to(x.device)`. Only what takes the result tells them apart.
void keepLengthsOnHost(Node *node)
{
    for (const char *argument : {"lengths", "batch_sizes", "tensor_indices_or_sections"}) {
        const auto index = indexOf(node, argument);
        if (!index || !isTensor(node->input(*index))
            || node->input(*index)->node()->kind() == c10::aten::_pack_padded_sequence)
            continue;
        if (Node *move = lastMoveOf(node->input(*index))) {
            setArgument(move, "device", c10::Device(c10::kCPU));
        } else { // an input or a buffer, which its user would have left on the host
            const jit::WithInsertPoint before(node);
            node->replaceInput(*index, node->owningGraph()->insert(c10::Symbol::aten("cpu"), {node->input(*index)}));
        }
    }
}

bool isRecurrent(const Node *node)
{
    return isOneOf(node->kind().toUnqualString(), "lstm gru rnn_tanh rnn_relu");
}

std::string_view cpuFeatureOf(const Node *node)
{
    const std::string_view space = node->kind().ns().toUnqualString();
    const std::string_view name = node->kind().toUnqualString();
    if (isOneOf(space, "quantized _quantized") || name.starts_with("quantized_") || name.starts_with("fbgemm_")
        || name.ends_with("4pack_mm_for_cpu") || name.starts_with("_dyn_quant"))
        return "it is quantised";
    if (isOneOf(space, "prepacked mkldnn mkldnn_prepacked mkl onednn")
        || (containsIgnoringCase(name, "mkldnn") && name != "is_mkldnn"))
        return "it uses operators that only the CPU has";
    return {};
}

} // namespace

void fitToGpu(ScopedGraph &scoped)
{
    forEachNode(scoped.graph->block(), [](Node *node) {
        if (!node->kind().is_aten())
            return;
        if (node->kind() == c10::aten::_convolution)
            followSwitches(node);
        else if (isRecurrent(node)
                 || isOneOf(node->kind().toUnqualString(), "_pack_padded_sequence _pad_packed_sequence tensor_split"))
            keepLengthsOnHost(node);
        else
            keepScalarsOnHost(node);
    });
}

bool letRecurrentLayersTrain(ScopedGraph &scoped, c10::Device device)
{
    bool hadDropout = false;
    forEachNode(scoped.graph->block(), [&](Node *node) {
        if (device.is_cpu() || !isRecurrent(node) || constantArgument(node, "train") != IValue(false))
            return;
        hadDropout = hadDropout || constantArgument(node, "dropout") != IValue(0.0);
        setArgument(node, "train", true);
        setArgument(node, "dropout", 0.0);
    });
    return hadDropout;
}

std::string whyOnlyOnCpu(const ScriptModel &model)
{
    std::string_view reason;
    for (jit::Function *function : model.object(0)->compilation_unit()->get_functions()) {
        if (function->isGraphFunction()) {
            forEachNode(jit::toGraphFunction(*function).graph()->block(),
                        [&](const Node *node) { reason = reason.empty() ? cpuFeatureOf(node) : reason; });
        }
    }
    return std::string(reason);
}

} // namespace lscope
