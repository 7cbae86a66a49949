#pragma once

#include "analysis/experiments/outputerror.h"
#include "analysis/experiments/pairs.h"
#include "analysis/tables/views.h"

#include <string>

namespace lscope {

// One row of the compare view: a module's tree rows in the two profiles.
struct Change
{
    const Row *before = nullptr; // null if it was added
    const Row *after = nullptr;  // null if it was removed
    Verdict verdict = Verdict::Same;
    std::optional<double> thresholdPct; // what a change of time must exceed
    std::optional<PairedChange> paired; // if the two were measured in turn
    bool isPairedApart = false;         // in other runs than those that the row's times are from
};

struct Comparison
{
    Views before, after;
    std::shared_ptr<const Table> table;

    // As in the headline: a pass without hooks, or the mean iteration of a recording.
    Figure beforeTimeNs, afterTimeNs;
    Verdict verdict = Verdict::Same;
    double thresholdPct = 0;
    std::optional<PairedChange> paired;   // if the two were measured in turn
    std::optional<double> commonDriftPct; // how far the layers whose work is the same moved together
    bool wasBusyBefore = false;
    bool wasBusyAfter = false;
    Figure beforePeakBytes, afterPeakBytes;

    std::vector<std::string> differences; // in how the two were measured: "threads 1 → 2"
    OutputError outputError;
    std::string whySlower; // if the device lacks the later side's type

    // For each row of the later calls view, the same step's row in the baseline's, or null.
    std::vector<const Row *> stepsBefore;
};

Comparison compare(const Views &before, const Views &after);

// The stretch of the baseline that holds these steps of the later profile. None if it has none of them.
std::optional<Views> sameStepsBefore(const Comparison &whole, const Views &before, StepSpan steps);

std::optional<double> changePct(Figure before, Figure after);

// "Time 51.2 ms → 30.1 ms (−41.2%): faster. Peak memory 109 MiB → 55.0 MiB (−49.5%)."
std::string resultText(const Comparison &comparison);

// What a reader must know beside the result, as whole sentences.
std::vector<std::string> notesOf(const Comparison &comparison);

} // namespace lscope
