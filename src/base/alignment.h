#pragma once

#include <cstdint>
#include <map>
#include <numeric>
#include <vector>

namespace lscope {

// Matches two runs of the same code. For each expected key: the index of its same occurrence among those taken,
// or -1 if that run never got there.
template<typename Key>
std::vector<std::int32_t> alignedIndices(const std::vector<Key> &expected, const std::vector<Key> &taken)
{
    std::vector<std::int32_t> aligned(expected.size(), -1);
    if (taken == expected) {
        std::iota(aligned.begin(), aligned.end(), 0);
        return aligned;
    }
    std::map<Key, std::vector<std::int32_t>> remaining; // last occurrence first
    for (std::size_t i = taken.size(); i-- > 0;)
        remaining[taken[i]].push_back(static_cast<std::int32_t>(i));
    for (std::size_t i = 0; i < expected.size(); ++i) {
        if (std::vector<std::int32_t> &occurrences = remaining[expected[i]]; !occurrences.empty()) {
            aligned[i] = occurrences.back();
            occurrences.pop_back();
        }
    }
    return aligned;
}

} // namespace lscope
