#pragma once

#include "profile/modeldescription.h"

#include <map>

namespace lscope {

// Counts each module's parameters, and one that is shared once.
class ParameterCensus
{
public:
    using Identity = std::pair<const void *, std::int64_t>;

    void hold(Identity identity, std::int64_t count, std::int64_t bytes, std::int32_t owner);
    void settle(std::vector<Module> &modules) const;

private:
    struct Weight
    {
        std::int64_t count = 0;
        std::int64_t bytes = 0;
        std::vector<std::int32_t> owners;
    };

    std::map<Identity, Weight> m_weights;
};

} // namespace lscope
