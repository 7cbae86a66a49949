#include "probes/packedweights.h"

#include <ATen/core/class_type.h>
#include <ATen/core/function.h>

#include <algorithm>

namespace lscope {
namespace {

WeightInfo infoOf(const at::Tensor &tensor)
{
    return {tensor.is_nested() ? std::vector<std::int64_t>() : tensor.sizes().vec(), tensor.scalar_type(),
            tensor.numel(), bytesOf(tensor)};
}

std::vector<WeightInfo> unpack(const ObjectPtr &object)
{
    // A convolution's saved state also holds its settings as tensors.
    IValue state = callMethod(object, object->name().find("Conv") != std::string::npos ? "unpack" : "__getstate__");
    if (state.isNone())
        state = callMethod(object, "__getstate__");
    std::vector<WeightInfo> weights;
    // A recurrent cell lists its biases beside the packed matrices that hold them too.
    forEachCustomObject(state,
                        [&](const ObjectPtr &inner) { std::ranges::copy(unpack(inner), std::back_inserter(weights)); });
    if (weights.empty())
        forEachTensor(state, [&](const at::Tensor &tensor) { weights.push_back(infoOf(tensor)); });
    return weights;
}

} // namespace

std::vector<WeightInfo> PackedWeights::in(const IValue &value)
{
    std::vector<WeightInfo> weights;
    forEachTensor(value, [&](const at::Tensor &tensor) { weights.push_back(infoOf(tensor)); });
    forEachCustomObject(value, [&](const ObjectPtr &object) {
        auto known = m_known.find(object);
        if (known == m_known.end())
            known = m_known.emplace(object, unpack(object)).first;
        std::ranges::copy(known->second, std::back_inserter(weights));
    });
    return weights;
}

IValue callMethod(const ObjectPtr &object, const std::string &name)
{
    torch::jit::Function *method = object->type()->findMethod(name);
    return method ? (*method)({object}) : IValue();
}

} // namespace lscope
