#pragma once

#include "analysis/tables/cell.h"
#include "analysis/tables/views.h"

#include <string>
#include <vector>

namespace lscope {

// The headline figures.
struct Summary
{
    Figure timeNs; // the median pass, or a recording's mean iteration
    std::optional<std::pair<std::int64_t, std::int64_t>> iterationNs; // the least and the most, if it is a mean
    Statistic plainPass;
    Statistic hookedPass;
    std::optional<double> overheadPct; // what the hooks add to a pass; noise can make it negative
    bool isOverheadNoise = true;       // it cannot be told from zero
    Figure peakBytes;
    std::int32_t peakStep = -1; // -1 if no step rises above the start
    Figure macs;
    Figure totalMacs; // with backward
    bool hasUncountedMacs = false;
    Figure kernelTimeNs; // on a GPU, over both phases
    Figure idleTimeNs;   // in a recording: while the GPU ran nothing
    std::optional<double> idlePct;
    std::optional<double> compiledOwnedPct; // of the time in compiled kernels: in those whose modules are known
    bool waitsForLaunches = false;
    bool wasBusy = false;      // other work took the processor from the model
    Figure leastTimeNs;        // of a dry run: the ideal time of all phases
    Figure rowsTimeNs;         // what the rows' times add up to, over all phases
    std::string whyRowsDiffer; // from a repeated pass without hooks; empty if they agree
    std::vector<std::string> warnings;
};

Summary summaryOf(const Views &views);

struct HeadlineMacs
{
    std::string amount;     // "5.44 GMAC"
    std::string_view scope; // in training: whether that includes backward
};

std::optional<HeadlineMacs> headlineMacsOf(const Views &views, const Summary &summary);

// Over a recording's iterations. People are shown means, which add up. Most of the summary's keys are medians.
enum class Average : std::uint8_t { Mean, Median };

// The means add up to the rows' time. A phase that does not occur has none.
struct PhaseTimes
{
    Figure forwardNs, backwardNs, optimizerNs, dataNs, otherNs, communicationNs;
};

PhaseTimes phaseTimesOf(const Views &views, Average average = Average::Mean);

// What an optimiser's state would add to a training step. Calculated from the gradients' sizes, not measured.
struct OptimiserState
{
    Figure sgdMomentumBytes; // plain SGD keeps nothing
    Figure adamBytes;
};

OptimiserState optimiserStateOf(const Run &run);

// The phases, the gradients and the optimiser's state. Empty outside training.
std::string trainingText(const Views &views);

// One line of the summary view.
struct Fact
{
    std::string_view key; // never changes
    std::string_view title;
    Unit unit = Unit::Text;
    std::variant<std::monostate, std::int64_t, double, std::string> value;

    Cell cell() const;
};

std::vector<Fact> factsOf(const Views &views);

} // namespace lscope
