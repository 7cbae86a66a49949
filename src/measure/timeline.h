#pragma once

#include "measure/nesting.h"

namespace lscope {

// A stretch of a capture in which one thing was running.
struct Segment
{
    enum class Kind : std::uint8_t {
        Layer,    // a call that calls no other
        Operator, // that a parent runs itself
        Backward, // autograd's nodes that one layer, operator or gap has caused
        Range,    // the optimiser, or a wait for data
        Gap,      // between a parent's steps, or outside any module
    };

    Kind kind = Kind::Gap;
    Phase phase = Phase::Other;
    std::int32_t module = otherModule;
    // The event that begins the call, operator or range; in a gap that of the call around it, or -1.
    // In a backward segment, those of its cause.
    std::int32_t origin = -1;
    Kind originKind = Kind::Gap;

    std::int32_t begin = 0; // indices of events
    std::int32_t end = 0;
    std::int64_t timeNs = notMeasured; // on the model's device
    std::int64_t hostNs = notMeasured;
    bool endsIteration = false;
    bool beginsRange = false; // of the user's
    bool endsRange = false;
};

// A capture, cut wherever the running thing changes. The segments follow each other without holes, on whichever
// threads they ran. Where there are no times, there are no gaps either.
struct Timeline
{
    struct Item
    {
        std::int32_t begin = 0; // an index of an event
        std::int32_t segment = 0;
        bool isOutermost = false;
    };

    struct Launch
    {
        std::int32_t kernel = 0; // of the capture's
        std::int32_t segment = 0;
        std::int32_t op = -1; // of the operators below
    };

    explicit Timeline(const Capture &capture);

    Nesting nesting;
    std::vector<Segment> segments;
    std::vector<Item> operators; // as the code calls them
    std::vector<Item> calls;     // but not those that checkpointing repeats
    std::vector<Launch> launches;
    std::vector<std::int32_t> userRanges;
};

// Tells a segment from those of other work, in any pass of the same code.
std::int64_t identityOf(const Segment &segment, const Capture &capture);

// Between two events, on the model's device.
std::int64_t timeBetween(const Capture &capture, std::int32_t begin, std::int32_t end);

} // namespace lscope
