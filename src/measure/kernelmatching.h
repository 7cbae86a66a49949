#pragma once

#include "measure/capture.h"

namespace lscope {

// What Kineto tells of a GPU's work, whether in a trace or in this process. An id of 0 is none.
struct GpuActivity
{
    struct Operator
    {
        std::int64_t id = 0;
        std::int64_t startNs = 0;
        std::int64_t endNs = 0;
        std::int32_t thread = 0;
    };

    // Any call of the GPU's runtime or driver.
    struct Launch
    {
        std::int64_t id = 0;
        std::int64_t operatorId = 0; // the innermost around it
        std::int64_t startNs = 0;
        std::int32_t thread = 0;
        TextId name = 0;
        bool startsKernel = false;
    };

    struct Work : DeviceWork
    {
        std::int64_t launchId = 0;
        std::int64_t operatorId = 0;
        std::int32_t device = 0;
    };

    std::vector<Operator> operators;
    std::vector<Launch> launches;
    std::vector<Work> work;
};

struct KernelMatch
{
    struct Launched
    {
        GpuActivity::Work work;
        GpuActivity::Launch launch;
    };

    std::vector<Launched> launched;           // by their launches, and then by their own starts
    std::vector<GpuActivity::Work> earlier;   // launched before the first launch that is known
    std::vector<GpuActivity::Work> unmatched; // by nothing that is known
    std::vector<std::int64_t> lostAtNs;       // the launches of kernels that have no record

    void keepOnly(std::int32_t device);
    // What was launched before that becomes earlier work.
    void keepFrom(std::int64_t startNs);
};

// Finds when and where each piece of work was launched, however much later it ran and on whichever stream.
KernelMatch matchKernels(GpuActivity activity);

// For a session in this process: why its kernel times would be wrong, or nothing.
std::string whyIncomplete(const KernelMatch &match);
std::string unmatchedWarning(const KernelMatch &match);

// Of a call of the runtime or the driver.
bool startsKernel(std::string_view name);

} // namespace lscope
