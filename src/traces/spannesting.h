#pragma once

#include "traces/rawtrace.h"

namespace lscope {

// What a span is to its capture, once the spans nest.
struct SpanRole
{
    bool isDissolved = false; // an operator that only holds other work, which counts in its place
    std::int32_t module = -1; // of a call
};

// Sorts the spans by their starts, each before those within it.
void sortSpans(RawTrace &trace);

// Shortens the spans that overlap without nesting, and gives the capture its modules. Returns a role for each span.
// `launchesCollective` tells by a launch's detail.
std::vector<SpanRole> nestSpans(RawTrace &trace, const std::function<bool(std::int32_t)> &launchesCollective,
                                Capture &capture);

} // namespace lscope
