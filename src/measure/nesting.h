#pragma once

#include "measure/capture.h"

namespace lscope {

// How the begins and ends of a capture belong together.
struct Nesting
{
    explicit Nesting(const std::vector<Event> &events);

    // These are all by event.
    std::vector<std::int32_t> ends; // of a begin: its end, or the last event if it has none
    std::vector<bool> isHidden;     // within an operator or a wait for data, fake, or an end of nothing
    std::vector<bool> isParent;     // of a call: its operators are steps
    // Of an optimiser's range: it counts only after this event. Before that it runs a closure, which is the user's
    // code.
    std::map<std::int32_t, std::int32_t> closureEnds;
};

} // namespace lscope
