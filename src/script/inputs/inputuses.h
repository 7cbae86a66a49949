#pragma once

#include "profile/inputspec.h"
#include "script/graph/scopedgraph.h"

namespace lscope {

inline constexpr std::int64_t customaryAudioSamples = 16000;

// What the first operator that consumes a tensor demands of it.
struct Demand
{
    enum class Kind : std::uint8_t {
        Unknown,
        Channels, // `size` channels, then `rank` spatial dimensions
        Features, // `size` in the last of `rank` dimensions
        Ids,      // below `size`
        Exact,    // `shape`
    };

    Kind kind = Kind::Unknown;
    std::int64_t size = 0;
    std::int64_t rank = 0;
    std::vector<std::int64_t> shape;
    std::string dtype;
    std::vector<std::int64_t> permutation; // that the dimensions went through on the way, if any
    bool isTimeFirst = false;
    bool isDirect = true;      // nothing on the way changed the shape
    int droppedDimensions = 0; // by indexing on the way; negative if some were added
};

// How the code uses one argument, or one part of it.
struct Use
{
    Demand demand;
    std::vector<InputSpec> keys; // of a dict, as the code looks them up
    std::deque<Use> parts;       // a list's one, a tuple's each, a dict's by key
};

// Follows each argument through the graph to the operators that consume it. The last entry is for no
// argument: it is the demand of the model's first layer, for where the trail is lost.
std::deque<Use> traceArguments(const ScriptModel &model, const ScopedGraph &scoped);

} // namespace lscope
