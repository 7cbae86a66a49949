#pragma once

#include "analysis/experiments/pairs.h"
#include "analysis/experiments/scriptchanges.h"
#include "engine/engine.h"

namespace lscope {

// One way to run a workload.
struct Variant
{
    Changes changes;
    std::optional<NamedSize> size; // in place of that name, in the inputs or a script's arguments
    std::string file;              // another model file or script in the workload's place
    bool isTimed = true;           // a model file is much quicker without times
    bool listsKernels = true;      // which slows every later launch of the process
    bool ratesHalfTypes = false;
    bool isTrial = false;     // a script then starts from a fixed seed, and cannot change the user's files
    bool isUnlimited = false; // a script's trial then goes without its limit of memory
};

// Something to measure: a model file, a live module or a script. Sweeps, tuning and comparisons are written on this.
// Every call throws Error on failure. A script that fails gives its profile instead, if it has one.
class Workload
{
public:
    virtual ~Workload() = default;

    virtual Profile run(const Variant &variant, const Job &job) = 0;
    // Alternates their passes for `seconds` at most, where it can. Otherwise one runs after the other.
    virtual ProfilePair runInTurn(const Variant &before, const Variant &after, double /*seconds*/, const Job &job)
    {
        return {run(before, job), run(after, job)};
    }

    virtual int cores(const Job &job) = 0; // of the machine that it runs on
    virtual bool canCompile() const { return false; }
    virtual const ScriptFacts *scriptFacts() const { return nullptr; } // of the last trial; null unless it is a script
    virtual Figure memoryLimit() const { return {}; }                  // that a script is to fit
    virtual bool lacksOptimizer() const { return false; }              // it trains, but takes no optimiser's step
};

} // namespace lscope
