#pragma once

#include "probes/torch.h"

// An asynchronous accelerator under PrivateUse1, in virtual time. A launch costs the host a little,
// and the kernel runs later, in order. Data lives in host memory. It cannot stand in for CUPTI or cuDNN.
namespace lscope::test {

struct Simulation
{
    static constexpr std::int64_t launchNs = 1000;
    static constexpr std::int64_t productNs =
        60'000'000'000; // aten::mm; a recording's real host time is nothing beside it
    static constexpr std::int64_t otherNs = 50'000;
    static constexpr std::int64_t workspaceBytes = 3000; // that each product holds while it runs
    static constexpr std::int64_t capacityBytes = 1 << 20;

    std::int64_t hostNs = 0;
    std::int64_t streamNs = 0; // when all that has been launched will have run
    int waits = 0;
    int eventsCreated = 0;
    int kernels = 0;
    std::int64_t allocatedBytes = 0;
    std::int64_t cachedBytes = 0;
    std::int64_t peakBytes = 0;
    bool reportsBlocks = true;           // cudaMallocAsync does not
    bool isLost = false;                 // as after a device assert: each wait, and the generator, throws
    std::function<void()> beforeProduct; // where a test makes it fail
    std::vector<std::string> operators;  // that fell back on the host
};

// Registers the device at the first call.
Simulation &simulation();

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): index 0 is valid
inline const c10::Device simulatedDevice(c10::kPrivateUse1, 0);

} // namespace lscope::test
