#pragma once

#include "analysis/views.h"

#include <string>

namespace lscope {

enum class FindingKind : std::uint8_t { Noise, DataWait, Growth, Launches, Idle, Hotspot, SlowLayer, OddCopy, Scratch };

template<>
struct Names<FindingKind>
{
    static constexpr std::array all{"noise",   "data_wait",  "growth",   "launches", "idle",
                                    "hotspot", "slow_layer", "odd_copy", "scratch"};
};

// Something worth a look, with the figures that show it.
struct Finding
{
    struct Link
    {
        std::string label;
        Subject subject;
    };

    FindingKind kind = FindingKind::Hotspot;
    std::string text;
    std::vector<Link> links;
};

// At most one of each kind, and only what the measurements support. What makes the others doubtful comes first.
std::vector<Finding> findingsOf(const Views &views);

} // namespace lscope
