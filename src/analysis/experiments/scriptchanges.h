#pragma once

#include "analysis/experiments/changes.h"
#include "analysis/tables/views.h"

// The ways to run a script otherwise. Each is one row of the table in scriptchanges.cpp, and _changes.py makes it.
namespace lscope {

// What _trial.py has seen of a script. Each source is "file:line", or empty.
struct ScriptFacts
{
    std::string framework; // "trainer", "lightning", or empty
    std::string loaderSource, optimizerSource;
    std::string callSource;  // of the model
    std::string loopSource;  // under a framework: the line that starts its training
    std::string modelSource; // a line before the loop at which the model has its name
    std::string modelName = "model";
    std::string fusable; // the optimiser's class, if it could be fused and is not
    int workers = 0;
    int batchSize = 1;
    bool isPinned = false;
    bool isIterable = false; // its data set is
    bool isCompiled = false;
    std::string ownCheckpointing; // what a model of Hugging Face's calls it, which depends on the version
    bool hasExpandableSegments = false;
    std::string error; // that ended it
};

// Those that could make it faster, with the one that could gain most first.
Changes scriptCandidatesFor(const Views &original, const ScriptFacts &facts, int cores);
bool isWorthCompiling(const Views &original, const ScriptFacts &facts);

// Those that could lower its peak and repeat no work.
Changes memoryCandidatesFor(const Views &original, const ScriptFacts &facts);

// The repeated blocks that keep activations for backward, in the order in which to checkpoint them.
class CheckpointPlan
{
public:
    explicit CheckpointPlan(const Views &original);

    int blockCount() const;
    Changes changesFor(int blocks) const; // "checkpoint=layers.0-3"

private:
    struct Group
    {
        std::string path; // folded
        int firstNumber = 0;
        int count = 0;
        double bytes = 0;
    };

    std::vector<Group> m_groups;
};

struct Edit
{
    std::string code;   // valid Python, whose comments say where each part belongs
    std::string source; // of the first part
};

Edit editFor(const Changes &changes, const ScriptFacts &facts, const Run &original);

} // namespace lscope
