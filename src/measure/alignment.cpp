#include "measure/alignment.h"

#include "profile/profile.h"

#include <unordered_map>

namespace lscope {

std::vector<std::int64_t> alignedTimes(const SiteSequence &expected, const SiteSequence &taken,
                                       std::span<const std::int64_t> times)
{
    if (taken == expected)
        return {times.begin(), times.end()};
    std::unordered_map<std::int32_t, std::vector<std::int64_t>> remaining; // by site, last occurrence first
    for (std::size_t i = taken.size(); i-- > 0;)
        remaining[taken[i]].push_back(times[i]);
    std::vector<std::int64_t> aligned(expected.size(), notMeasured);
    for (std::size_t i = 0; i < expected.size(); ++i) {
        if (std::vector<std::int64_t> &ofSite = remaining[expected[i]]; !ofSite.empty()) {
            aligned[i] = ofSite.back();
            ofSite.pop_back();
        }
    }
    return aligned;
}

} // namespace lscope
