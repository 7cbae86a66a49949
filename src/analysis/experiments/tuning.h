#pragma once

#include "analysis/experiments/outputerror.h"
#include "analysis/experiments/pairs.h"
#include "analysis/experiments/scriptchanges.h"

#include <functional>

// Which changes may make a model faster, in which order to try them, and what came of it.
namespace lscope {

// What running some changes in turn with the original gave.
struct Attempt
{
    PairedChange time;
    Figure peakBytes;
    OutputError outputError;
    std::shared_ptr<const Profile> before, after;
};

struct TuningRow
{
    Changes changes;
    std::string name; // "none", "channels-last+bfloat16"
    std::string code;
    std::string outcome; // why it has no figures, or what is wrong with its outputs
    Figure timeNs;       // the original's, divided by the speed-up
    std::optional<double> speedup, lowSpeedup, highSpeedup;
    Verdict verdict = Verdict::Same;
    Figure peakBytes;
    std::optional<double> outputErrorPct;
    bool spoilsOutputs = false;
    std::shared_ptr<const Profile> before, after;
    std::string source; // in a script: the line where the code belongs
    std::optional<bool> fits;
    Figure reservedBytes;
    std::optional<double> macsChangePct;
};

// For a script that is to fit a limit, or that ran out of memory.
struct FitGoal
{
    Figure limitBytes;   // none: whatever the device has
    std::string name;    // "the L4", "8.00 GiB"
    std::string holders; // of the least peak that was reached: "weights 15.0 GiB, activations 1.2 GiB"
};

struct Tuning
{
    std::vector<TuningRow> rows; // in the order of their trials, from the original's on
    bool isFinished = false;
    std::shared_ptr<const Profile> original;
    std::optional<FitGoal> goal; // none if it is to be faster
};

struct TuningRequest
{
    const Profile &original;
    int cores = 0;
    bool canCompile = false;
    std::function<double()> secondsLeft;
    // It times for `seconds` at most, and gives up once none are left. Throws Error if the changes cannot run.
    std::function<Attempt(const Changes &, double seconds)> attempt;
    std::function<void(const Tuning &)> onRow;
    const ScriptFacts *script = nullptr; // if it is one
};

inline constexpr double defaultTuningSeconds = 60;
inline constexpr double defaultScriptTuningSeconds = 300;
inline constexpr const char *timeIsUp = "The time was up. Give the search a larger budget to try this.";

Tuning tune(const TuningRequest &request);

// Sets the row's speed-up, peak and output error.
void fillIn(TuningRow &row, const Attempt &attempt, Figure originalNs);
// One iteration of a recording, or one pass.
Figure timeOf(const Profile &profile);

// The fastest first, or under a goal the cheapest that fits. Those that spoil the outputs, or have no figures, go last.
std::vector<TuningRow> rankedRows(const Tuning &tuning);
// The first that keeps the outputs, and is clearly faster or makes it fit. Null if there is none.
const TuningRow *bestOf(const Tuning &tuning);
std::string conclusionOf(const Tuning &tuning);
// "int8: 1.82 times as fast"
std::string resultText(const TuningRow &row);

} // namespace lscope
