#pragma once

#include "live/recorder.h"

#include <unordered_map>

namespace lscope {

// Labels the gradients of parameters. That is done at each step of an optimiser, where Python would cost a small
// model 1% of its time. It knows a parameter by the address of its Python object, and needs Python's lock.
class GradientLabels
{
public:
    void setOwner(const void *parameter, std::int32_t node, std::string name);

    // Returns the gradient's bytes, or 0 if it has no block on the recorded device.
    std::int64_t label(const void *parameter, void *gradient);

private:
    struct Owner
    {
        std::int32_t node = otherModule;
        TextId label = 0; // made at first use, since many parameters never get a gradient
        std::string name = "parameter";
    };

    std::unordered_map<const void *, Owner> m_owners;
    Owner m_nobody;
};

} // namespace lscope
