#include "python/extension/gradientlabels.h"

namespace lscope {

void GradientLabels::setOwner(const void *parameter, std::int32_t node, std::string name)
{
    m_owners[parameter] = {.node = node, .name = std::move(name)};
}

std::int64_t GradientLabels::label(const void *parameter, void *gradient)
{
    Recorder &recorder = Recorder::instance();
    const auto known = m_owners.find(parameter);
    Owner &owner = known == m_owners.end() ? m_nobody : known->second;
    if (owner.label == 0)
        owner.label = recorder.log().textId(owner.name + ".grad");
    const std::int64_t blockBytes = recorder.label(gradient, BlockKind::Gradient, owner.node, owner.label);
    // Several can lie in one block, as in DDP's buckets.
    return blockBytes == 0 ? 0 : std::min(blockBytes, recorder.probe().bytesOf(gradient));
}

} // namespace lscope
