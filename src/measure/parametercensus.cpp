#include "measure/parametercensus.h"

#include "base/strings.h"

#include <utility>

namespace lscope {
namespace {

// PyTorch puts packed and reparametrised weights into helper modules. They are still the layer's own.
std::int32_t layerOf(const std::vector<Module> &modules, std::int32_t owner)
{
    std::int32_t at = owner;
    for (int level = 0; level < 2 && at > 0; ++level, at = modules[at].parent) {
        if (isOneOf(modules[at].name, "_packed_params _all_weight_values parametrizations"))
            return modules[at].parent;
    }
    return owner;
}

} // namespace

void ParameterCensus::hold(Identity identity, std::int64_t count, std::int64_t bytes, std::int32_t owner)
{
    m_weights.try_emplace(identity, count, bytes).first->second.owners.push_back(owner);
}

void ParameterCensus::settle(std::vector<Module> &modules) const
{
    // The last weight that each module has counted, so that it counts none twice.
    std::vector<const Weight *> counted(modules.size());
    std::vector<const Weight *> owned(modules.size());
    for (const auto &[identity, weight] : m_weights) {
        for (const std::int32_t owner : weight.owners) {
            if (const std::int32_t layer = layerOf(modules, owner); std::exchange(owned[layer], &weight) != &weight) {
                modules[layer].ownParams += weight.count;
                modules[layer].ownParamBytes += weight.bytes;
            }
            for (std::int32_t at = owner; at >= 0 && counted[at] != &weight; at = modules[at].parent) {
                counted[at] = &weight;
                modules[at].params += weight.count;
                modules[at].paramBytes += weight.bytes;
            }
        }
    }
}

} // namespace lscope
