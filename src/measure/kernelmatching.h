#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lscope {

// One event of a Kineto trace.
struct TraceEvent
{
    enum class Kind : std::uint8_t {
        Operator, // or a named range
        Launch,   // any call of the GPU's runtime or driver; its id is that of the work that it starts
        Kernel,   // or a copy, or a fill
    };

    std::string name;
    Kind kind = Kind::Operator;
    std::int64_t startNs = 0;
    std::int64_t durationNs = 0;
    std::uint64_t id = 0;
    std::uint64_t launcherId = 0; // of the innermost operator that launched it; 0 if there is none
};

// The host events that start the pass, once the device is idle, and that end each of its steps.
inline constexpr const char *passStartName = "layerscope::pass_start";
inline constexpr const char *stepEndName = "layerscope::step_end";

struct MatchedKernel
{
    std::int32_t step = 0;
    std::string name;
    std::int64_t timeNs = 0;
};

struct KernelMatch
{
    std::vector<MatchedKernel> kernels; // by step, then by start
    std::int64_t unmatchedNs = 0;       // in kernels that no known operator launched
    std::size_t lostKernels = 0;        // launched, but missing from the trace
};

// A kernel belongs to the step that launched it, however much later it ran. Nothing if the trace does
// not have a start, and one end for each step.
std::optional<KernelMatch> matchKernels(std::vector<TraceEvent> events, std::size_t stepCount);

} // namespace lscope
