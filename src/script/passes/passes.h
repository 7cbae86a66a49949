#pragma once

#include "engine/engine.h"
#include "measure/timedpasses.h"
#include "script/graph/program.h"
#include "script/passes/passplan.h"
#include "script/passes/processsettings.h"

// The passes that follow the describe pass. Each has one instrument, so that none disturbs another.
namespace lscope {

// What every pass shares.
struct PassContext
{
    const Device &device;
    const ScopedGraph &scoped;
    const PassPlan &plan;
    ModelState &state;
    ProcessSettings &process;
    const Job &job;

    // Puts the model back to where the first pass found it.
    jit::Stack nextArguments() const;
};

// A model's hooked and plain passes.
class PassTimer
{
public:
    PassTimer(const PassContext &context, const std::vector<bool> &slowSites);

    // Its hooks are the process's for as long as the result lives.
    RunPass runner() const;
    OnProgress reporter() const;

private:
    const PassContext &m_context;
    Program m_hooked, m_plain;
};

// Passes of the method itself, as TorchScript's own executor runs it.
std::vector<std::int64_t> timeWithOptimiser(const PassContext &context, jit::Function &method,
                                            const Settings &settings);

// How each step's time divides among its operators.
void measureOperators(const PassContext &context, Profile &profile);

void measureMemory(const PassContext &context, const Program &observing, const Description &description,
                   Profile &profile);

// On a GPU: the kernels of each step, from Kineto.
void measureKernels(const PassContext &context, const Settings &settings, Profile &profile);

} // namespace lscope
