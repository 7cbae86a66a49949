#pragma once

#include "engine/engine.h"
#include "script/graph/program.h"
#include "script/passes/outline.h"
#include "script/passes/processsettings.h"

// The passes that follow the describe pass. Each has one instrument, so that none disturbs another.
namespace lscope {

// What every pass shares.
struct Bench
{
    const Device &device;
    const ScopedGraph &scoped;
    const Outline &outline;
    ModelState &state;
    ProcessSettings &process;
    const Job &job;

    // Puts the model back to where the first pass found it.
    jit::Stack nextArguments() const;
};

// Warm-up, and then hooked and plain passes in turn.
void measureTime(const Bench &bench, const Settings &settings, const std::vector<bool> &slowSites, Profile &profile);

// Passes of the method itself, as TorchScript's own executor runs it.
std::vector<std::int64_t> timeWithOptimiser(const Bench &bench, jit::Function &method, const Settings &settings);

// How each step's time divides among its operators.
void measureOperators(const Bench &bench, Profile &profile);

void measureMemory(const Bench &bench, const Program &observing, Profile &profile);

// On a GPU: the kernels of each step, from Kineto.
void measureKernels(const Bench &bench, const Settings &settings, Profile &profile);

} // namespace lscope
