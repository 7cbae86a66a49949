#include "runtime/conversion.h"

#include "profile/inputspec.h"
#include "runtime/parameters.h"

namespace lscope {

Conversion::Conversion(const Settings &settings)
    : m_channelsLast(settings.channelsLast)
{
    if (const auto name = canonicalDtype(settings.dtype))
        m_dtype = dtypeNamed(*name);
}

void Conversion::apply(const Model &model, const ScopedGraph &scoped) const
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

bool Conversion::convertCasts(const Model &model) const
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
    using Sizes = std::vector<std::int64_t>;
    std::map<std::tuple<const void *, Sizes, Sizes>, std::vector<at::Tensor>> twins;
    for (const at::Tensor &tensor : tensors) {
        if (tensor.is_floating_point() && tensor.layout() == at::kStrided && !tensor.is_nested() && tensor.numel() > 0)
            twins[{tensor.const_data_ptr(), tensor.sizes().vec(), tensor.strides().vec()}].push_back(tensor);
    }
    const at::NoGradGuard noGradients;
    for (const auto &[key, group] : twins) {
        at::Tensor converted = group.front().to(m_dtype.value_or(group.front().scalar_type()));
        if (m_channelsLast && (converted.dim() == 4 || converted.dim() == 5))
            converted = converted.to(converted.options().memory_format(
                converted.dim() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::ChannelsLast3d));
        if (converted.is_same(group.front()))
            continue;
        for (const at::Tensor &tensor : group)
            tensor.set_data(converted);
    }
}

void Conversion::recount(const Model &model, std::vector<Module> &modules)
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
