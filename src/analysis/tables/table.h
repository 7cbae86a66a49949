#pragma once

#include "analysis/figures/statistics.h"
#include "profile/profile.h"

#include <memory>
#include <string_view>
#include <vector>

namespace lscope {

enum class View : std::uint8_t {
    Calls,
    Tree,
    Layers,
    Types,
    Operators,
    Mixed,
    Peak,
    Owners,
    Ranges,
    Lines,
    Functions,
    Loader,
    Compare
};

template<>
struct Names<View>
{
    static constexpr std::array all{"calls",  "tree",   "layers", "types",     "ops",    "mixed",  "peak",
                                    "owners", "ranges", "lines",  "functions", "loader", "compare"};
};

// The first views list a profile's work, and can give it for each call.
inline constexpr std::size_t mainViewCount = 6;

struct ViewInfo
{
    std::string_view title;
    std::string_view rowNoun;
    std::string_view help;
};

ViewInfo infoOf(View view);

// What a row stands for. Views are linked by this, never by row number.
struct Subject
{
    enum class Kind : std::uint8_t {
        Nothing,
        Start,    // the state before the first step
        Step,     // step, and its module
        Module,   // module, with its children
        Layer,    // module, without its children
        Type,     // every module of the same type as module
        Operator, // op; within module if that is set
        Line,     // every location with the same line as location
        Function, // the same, with its function
    };

    Kind kind = Kind::Nothing;
    std::int32_t module = -1;
    std::int32_t step = -1;
    TextId op = 0;
    bool isFolded = false; // the module stands for all of its copies
    LocationId location = 0;

    bool isCode() const { return kind == Kind::Line || kind == Kind::Function; }
    bool operator==(const Subject &) const = default;
};

struct BlockFigures; // analysis/figures/blocks.h
struct RangeFigures; // analysis/figures/ranges.h
struct LineFigures;  // analysis/tables/lineviews.h
struct Change;       // analysis/experiments/comparison.h
struct Copies;       // analysis/tables/foldedtable.h
struct Folding;      // analysis/tables/folding.h

// The texts point into the table's source.
struct Row
{
    Subject subject;
    std::string_view path, type, op, settings, inputShapes, outputShapes, source, phase;
    Figure no, depth, calls, backwardCalls, layerCount;
    Figure startNs, timeNs, selfTimeNs, backwardTimeNs, hostTimeNs, kernelTimeNs, backwardKernelTimeNs, idleTimeNs;
    Figure layerBytes, selfLayerBytes, scratchBytes, liveBytes, peakBytes;
    Figure params, paramBytes, inputBytes, outputBytes;
    Figure macs, selfMacs, backwardMacs, macBytes;
    Figure computeLimitedNs, memoryLimitedNs, movedBytes; // the first two add up to the ideal time
    Figure totalTimeNs, totalMacs, heldBytes;             // over all phases; of a recording, means
    Figure totalBackwardNs;                               // the part of the total time that is backward
    std::optional<double> totalPct, heldPct, timePct, selfTimePct, timeSpreadPct, memoryPct, withChildrenPct;
    Phase mainPhase = Phase::Forward; // of the rest of the total time
    bool leavesOutChildren = false;   // it has a parent's name, but only that parent's own figures
    bool hasUncountedMacs = false;
    bool hasUncountedBackwardMacs = false;
    bool hasLostKernels = false;         // so it has no kernel times
    bool hasUnratedWork = false;         // so it has no ideal time
    const BlockFigures *block = nullptr; // in the peak and owners views
    const RangeFigures *range = nullptr; // in the ranges view
    const LineFigures *line = nullptr;   // in the views of code
    const Change *change = nullptr;      // in the compare view
    const Copies *copies = nullptr;      // in a folded view
};

// One view's rows in their natural order. Immutable once made.
struct Table
{
    View view = View::Tree;
    Values values = Values::Pass;
    std::shared_ptr<const Profile> profile;             // none for a model that has not been profiled
    std::shared_ptr<const std::vector<Module>> modules; // folded, if the table is
    std::vector<Row> rows;
    // The row that counts each step or, in the views by operator, each operator, from firstItem on.
    std::vector<std::int32_t> rowOfItem;
    std::int32_t firstItem = 0;
    std::vector<Figure> operatorTimes;   // in the views by operator: each one's part of its step's time
    Moment moment;                       // in the views of blocks: when they are alive
    std::shared_ptr<const void> details; // what the rows' pointers point into

    // If it sums only some steps. The calls view then has blank rows for the others.
    std::optional<StepSpan> steps;

    // All tables of a profile share these two. The second is what a selection scans, since the steps are far larger.
    std::shared_ptr<const Folding> folding;
    std::shared_ptr<const std::vector<std::int32_t>> moduleOfStep;
    bool isFolded = false;
    Figure wholeNs;   // of an iteration or a pass, or of the steps that it sums: what the totals are shares of
    Figure peakBytes; // what the held bytes are shares of

    Table withoutRows() const;

    // Row n is modules[n], with its children's figures. Removed modules follow, in the compare view.
    bool isTree() const { return view == View::Tree || view == View::Compare; }
    std::int32_t treeRowOf(std::int32_t module) const; // takes the model's own, unfolded module
    bool isDryRun() const { return profile && profile->run.dryRun; }
    bool isOfBlocks() const { return view == View::Peak || view == View::Owners; }
    bool isOfCode() const { return view == View::Lines || view == View::Functions || view == View::Loader; }
    bool isByOperator() const { return view == View::Operators || view == View::Mixed; }
};

// Forward and backward together. Of a recording it is a sum of medians, which one slow iteration does not move. So it
// serves to judge, and the total serves to show.
Figure steadyTimeOf(const Row &row);

inline double totalNsOf(const Row &row)
{
    return static_cast<double>(row.totalTimeNs.value_or(0));
}

// By row of a tree: the steps of it and its children.
std::vector<std::int64_t> stepCountsOf(const Table &tree);

// A row's name for people: the root's path is empty, and a parent's own step needs its operator.
std::string labelOf(const Row &row);
std::string pathLabelOf(const Row &row);

// What the paths of all layers begin with, such as "base_model.model." under a wrapper. People can do without it.
std::string_view sharedPrefixOf(const std::vector<Module> &modules);

} // namespace lscope
