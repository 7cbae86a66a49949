#pragma once

#include "launch/remoteengine.h"

namespace lscope {

// A Python script, and how to record it. Paths are those of the machine that it runs on.
struct ScriptRun
{
    std::string folder; // that it runs in
    std::string file;   // these two may be relative to that
    std::string python;
    std::vector<std::string> arguments;
    std::optional<int> warmup;
    std::optional<int> iterations;
    std::optional<std::int64_t> memoryLimit;
    bool keepsLast = false; // it runs to its end; otherwise it is ended once it is recorded
    std::string dryRun;     // a GPU's name, or empty
    std::optional<int> worldSize;
    std::string trial;       // JSON for _trial.py or _turns.py, or empty
    bool isInSeries = false; // of runs, so it repeats no notice, and running out of memory needs no traceback
};

// Called on the caller's thread.
struct ScriptListener
{
    std::function<void(std::string bytes)> onOutput; // standard output and error, in pieces that may end anywhere
    std::function<void(Profile profile)> onSaved;    // may be empty; for a script that goes on once it is recorded
};

// Runs `python -m layerscope` on this machine. A script that fails gives its profile all the same, if it has one.
Profile recordScript(const ScriptRun &script, const Job &job, const ScriptListener &listener);

// The same wherever the target's launcher leads.
Profile recordScript(const ScriptRun &script, const Target &target, const Job &job, const ScriptListener &listener);

// The likeliest first: environments beside the script and above it, relative to its folder, then the active one,
// then the PATH's. It runs none of them.
std::vector<std::string> pythonsFor(const std::string &script);

} // namespace lscope
