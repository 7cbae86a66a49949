#pragma once

#include "measure/timeline.h"

namespace lscope {

// Which segments are steps. Every one is, but for the gaps that are too short to matter: their time goes to a
// neighbour.
struct Steps
{
    Steps(const Capture &capture, const Timeline &timeline);

    // The sums of one time for each segment. A step that lacks a part has none.
    std::vector<std::int64_t> summed(std::span<const std::int64_t> timesOfSegments) const;

    std::vector<Segment> segments;           // that are steps
    std::vector<std::int32_t> stepOfSegment; // -1 for a short gap after the last iteration
};

} // namespace lscope
