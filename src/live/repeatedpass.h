#pragma once

#include "live/recorder.h"

namespace lscope {

// One call of a live model, as its program makes it. Any of these may throw.
struct LivePass
{
    std::function<void()> prepare;     // puts everything back to where the first pass found it
    std::function<void()> labelBefore; // weights and inputs
    std::function<void()> run;
    std::function<void()> labelAfter; // gradients
};

// Measures the recorder's one model as a file's is measured: many passes, each with one instrument.
Profile profileRepeatedly(Recorder &recorder, const LivePass &pass, const Settings &settings, const Run &run);

} // namespace lscope
