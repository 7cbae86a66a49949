#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lscope {

// The call sites that a pass went through, in order.
using SiteSequence = std::vector<std::int32_t>;

// Gives each expected step the time of the same site's same occurrence in the route taken,
// or notMeasured if the pass never got there.
std::vector<std::int64_t> alignedTimes(const SiteSequence &expected, const SiteSequence &taken,
                                       std::span<const std::int64_t> times);

} // namespace lscope
