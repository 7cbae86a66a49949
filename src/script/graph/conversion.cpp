#include "script/graph/conversion.h"

#include "profile/inputspec.h"
#include "script/graph/int8linears.h"
#include "script/graph/parameters.h"

#include <ATen/SparseCsrTensorUtils.h>

namespace lscope {
namespace {

using Sizes = std::vector<std::int64_t>;
using Identity = std::tuple<const void *, Sizes, Sizes>;

// Its shape and layout, and then each dense part. Without elements, a tensor has no data to be known by.
std::vector<Identity> identityOf(const at::Tensor &tensor)
{
    std::vector<Identity> parts{{nullptr, tensor.sizes().vec(), {static_cast<std::int64_t>(tensor.layout())}}};
    for (const at::Tensor &part : denseParts(tensor)) {
        parts.emplace_back(part.numel() > 0 ? part.const_data_ptr() : tensor.unsafeGetTensorImpl(), part.sizes().vec(),
                           part.strides().vec());
    }
    return parts;
}

void replaceData(const at::Tensor &tensor, const at::Tensor &data)
{
    tensor.set_data(data);
    // For the compressed layouts that changes only the declared type, and keeps the old values.
    if (at::sparse_csr::is_sparse_compressed(tensor)) {
        const std::vector<at::Tensor> parts = denseParts(data);
        at::sparse_csr::get_sparse_csr_impl(tensor)->set_member_tensors(parts[0], parts[1], parts[2].variable_data(),
                                                                        data.sizes());
    }
}

} // namespace

Conversion::Conversion(const Settings &settings)
    : m_channelsLast(settings.channelsLast)
    , m_int8Weights(settings.int8Weights)
{
    if (const auto name = canonicalDtype(settings.dtype))
        m_dtype = dtypeNamed(*name);
}

void Conversion::apply(const ScriptModel &model, const ScopedGraph &scoped) const
{
    std::vector<at::Tensor> tensors;
    const auto collect = [&](const at::Tensor &tensor) { tensors.push_back(tensor); };
    for (std::int32_t module = 0; module < std::ssize(model.modules()); ++module) {
        for (const IValue &value : model.object(module)->slots())
            forEachTensor(value, collect);
    }
    // A frozen model's weights are constants. A trace's scalars are too, and do not decide a result's type.
    forEachNode(scoped.graph->block(), [&](jit::Node *node) {
        const auto value = node->kind() == c10::prim::Constant ? jit::toIValue(node->output()) : std::nullopt;
        if (value && (!value->isTensor() || value->toTensor().dim() > 0))
            forEachTensor(*value, collect);
    });
    convert(tensors);
    if (m_int8Weights)
        packLinearWeights(model, scoped);
}

void Conversion::apply(const std::vector<IValue> &inputs) const
{
    if (isNone())
        return;
    std::vector<at::Tensor> tensors;
    for (const IValue &input : inputs)
        forEachTensor(input, [&](const at::Tensor &tensor) { tensors.push_back(tensor); });
    convert(tensors);
}

bool Conversion::convertCasts(const ScriptModel &model) const
{
    const at::ScalarType dtype = m_dtype.value_or(at::kFloat);
    bool hasChanged = false;
    const auto convertIn = [&](jit::Node *node) {
        const c10::FunctionSchema *schema = node->maybeSchema();
        const auto index = schema ? schema->argumentIndexWithName("dtype") : std::nullopt;
        if (index && jit::toIValue(node->input(*index)) == IValue(at::kFloat)) {
            const jit::WithInsertPoint before(node);
            node->replaceInput(*index, node->owningGraph()->insertConstant(dtype));
            hasChanged = true;
        }
    };
    for (jit::Function *function : model.object(0)->compilation_unit()->get_functions()) {
        if (dtype != at::kFloat && function->isGraphFunction())
            forEachNode(jit::toGraphFunction(*function).graph()->block(), convertIn);
    }
    return hasChanged;
}

void Conversion::convert(const std::vector<at::Tensor> &tensors) const
{
    // Tied weights can load as separate tensors over the same data, and must stay tied.
    std::map<std::vector<Identity>, std::vector<at::Tensor>> twins;
    for (const at::Tensor &tensor : tensors) {
        if (tensor.is_floating_point() && !tensor.is_mkldnn() && !tensor.is_nested())
            twins[identityOf(tensor)].push_back(tensor);
    }
    const at::NoGradGuard noGradients;
    for (const auto &[key, group] : twins) {
        at::Tensor converted = group.front().to(m_dtype.value_or(group.front().scalar_type()));
        if (m_channelsLast && converted.layout() == at::kStrided && (converted.dim() == 4 || converted.dim() == 5))
            converted = converted.to(converted.options().memory_format(
                converted.dim() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::ChannelsLast3d));
        if (converted.is_same(group.front()))
            continue;
        for (const at::Tensor &tensor : group)
            replaceData(tensor, converted);
    }
}

void Conversion::recount(const ScriptModel &model, std::vector<Module> &modules)
{
    std::vector<Module> counted = modules;
    for (Module &module : counted)
        module.paramBytes = module.ownParamBytes = 0;
    countParameters(model, counted);
    for (std::size_t index = 0; index < modules.size(); ++index) {
        modules[index].paramBytes = counted[index].paramBytes;
        modules[index].ownParamBytes = counted[index].ownParamBytes;
    }
}

} // namespace lscope
