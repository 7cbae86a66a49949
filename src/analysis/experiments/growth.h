#pragma once

#include "analysis/tables/views.h"

// Where a cost has grown between two profiles.
namespace lscope {

enum class Cost : std::uint8_t { Time, Peak, Macs };

template<>
struct Names<Cost>
{
    static constexpr std::array all{"time", "peak", "macs"};
};

struct Growth
{
    std::string layer; // repeated blocks are folded
    std::int64_t before = 0;
    std::int64_t after = 0;
    std::vector<std::string> lines; // of the later code, such as "train.py:41"
};

// The layers whose own cost has grown, with the most first.
std::vector<Growth> growthOf(Cost cost, const Views &before, const Views &after);

} // namespace lscope
