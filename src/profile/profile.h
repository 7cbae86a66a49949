#pragma once

#include "profile/location.h"
#include "profile/modeldescription.h"
#include "profile/peakrates.h"
#include "profile/settings.h"

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace lscope {

// Stands in for any figure below. Views turn it into an empty cell.
inline constexpr std::int64_t notMeasured = -1;

// An index into Profile::texts. 0 is the empty text.
using TextId = std::int32_t;

// The tensors that went into and came out of a call or an operator.
struct Tensors
{
    TextId inputShapes = 0;
    TextId outputShapes = 0;
    std::int64_t inputBytes = 0; // a trace has few of these
    std::int64_t outputBytes = 0;
};

struct Memory
{
    std::int64_t layerBytes = notMeasured;   // allocated within, and alive at the end
    std::int64_t scratchBytes = notMeasured; // the most that was allocated and freed within, at one time
    std::int64_t liveBytes = notMeasured;    // everything alive at the end
    std::int64_t peakBytes = notMeasured;
};

// One call of a module, parents and the root included, in the order of their starts.
struct Call
{
    std::int32_t module = 0;
    std::int32_t firstStep = 0;
    std::int32_t endStep = 0; // one past the last
    Tensors tensors;
};

enum class Phase : std::uint8_t { Forward, Backward, Optimizer, Data, Other };

template<>
struct Names<Phase>
{
    static constexpr std::array all{"forward", "backward", "optimizer", "data", "other"};
};

// A call of a layer that calls no other, or an operator that a parent runs itself. A backward step is what autograd
// does for one of them. Work outside the model's modules has modules of its own, such as `(optimizer)`.
// Steps stand in time order, so phases can interleave.
struct Step
{
    std::int32_t module = 0;
    TextId op = 0; // empty for a layer's call
    TextId settings = 0;
    TextId source = 0; // "file:line"
    Tensors tensors;
    Memory memory;
    Phase phase = Phase::Forward;
    std::int64_t startNs = notMeasured; // in a recording: on the host's clock, since the first step's start
    std::int64_t idleNs = notMeasured;  // the part of its time in which a GPU ran nothing at all
};

// Stands for an operator's name where time passes outside any: mostly in Python.
inline constexpr std::string_view betweenOperators = "(between operators)";

// The module that stands for the wait for a DataLoader.
inline constexpr std::string_view dataPath = "(data)";

// The module that stands for collectives and the waits for them, in whichever phase they happen.
inline constexpr std::string_view communicationPath = "(communication)";

// Indices of steps.
struct StepSpan
{
    std::int32_t first = 0;
    std::int32_t end = 0; // one past the last

    bool contains(std::int32_t step) const { return first <= step && step < end; }
    bool operator==(const StepSpan &) const = default;
};

enum class RangeKind : std::uint8_t { Iteration, Call, Backward, Optimizer, Data, User };

template<>
struct Names<RangeKind>
{
    static constexpr std::array all{"iteration", "call", "backward", "optimizer", "data", "user"};
};

// A stretch of a recording that its steps' phases do not tell. Iterations come in order, and do not overlap.
struct Range
{
    RangeKind kind = RangeKind::Iteration;
    TextId name = 0;
    StepSpan steps;
    TextId inputShapes = 0;
};

enum class BlockKind : std::uint8_t { Weights, Input, Activation, Scratch, Gradient, Optimizer, Other };

template<>
struct Names<BlockKind>
{
    static constexpr std::array all{"weights", "input", "activation", "scratch", "gradient", "optimizer", "other"};
};

// Memory is itemised twice for each step: at its peak, and at its end. Step number 0 is the state before the first.
struct Moment
{
    std::int32_t number = 0;
    bool isEnd = false;

    std::int32_t index() const { return 2 * number + (isEnd ? 1 : 0); }
    bool operator==(const Moment &) const = default;
};

// cuBLASLt's, and cuBLAS's before Hopper and since.
inline bool isCublasWorkspace(std::int64_t bytes)
{
    constexpr std::int64_t kib = 1024;
    return bytes == 1024 * kib || bytes == 8320 * kib || bytes == 32768 * kib;
}

// One allocation that is alive at some moment.
struct Block
{
    std::int64_t bytes = 0;
    BlockKind kind = BlockKind::Activation;
    TextId content = 0;            // "weight 64×3×7×7"; empty if no hook saw it
    std::int32_t module = 0;       // that made or owns it
    std::int32_t step = -1;        // that made it; -1 if it was there before
    std::int32_t lastUseStep = -1; // -1 if no step took it
    std::int32_t firstMoment = 0;  // indices of moments
    std::int32_t endMoment = 0;    // one past the last
    LocationId location = 0;       // that made it
};

// An operator as the model's code calls it. Sorted by step.
struct Operator
{
    std::int32_t step = 0;
    TextId name = 0;
    std::int64_t macs = 0;             // notMeasured: it seems to multiply matrices, but has no formula
    std::int64_t macBytes = 0;         // operands and results of the products that `macs` counts
    std::int64_t timeNs = notMeasured; // for a file, only its share of the step is used
    Tensors tensors;
    Memory memory;
    std::int64_t kernelNs = notMeasured; // of the kernels that it launched
    TextId macType = 0;                  // "bfloat16": the narrowest that its products take
    std::int64_t maskedMacs = 0;         // of `macs`: those that a mask lets a kernel skip
    LocationId location = 0;             // in backward: of the forward work that has caused it
};

// The part of a step that was spent at one location. Sorted by step.
struct LineTime
{
    std::int32_t step = 0;
    LocationId location = 0;
    std::int64_t timeNs = 0; // only its share of the step is used
};

// One wait of the host for the GPU. Sorted by step.
struct Sync
{
    std::int32_t step = 0;
    LocationId location = 0;
    TextId op = 0;                     // empty for a call such as torch.cuda.synchronize()
    std::int64_t waitNs = notMeasured; // how far the host was ahead of the GPU
    std::int64_t idleNs = notMeasured; // of the GPU, from then until it got more work
};

// A kernel, copy or fill that a step ran on a GPU. Sorted by step.
struct Kernel
{
    std::int32_t step = 0;
    TextId name = 0;
    std::int64_t timeNs = 0; // notMeasured if only its launch has a record
};

// A sum of kernels' times is not measured once a part of it is not.
inline void addKernelTime(std::int64_t &sumNs, std::int64_t ns)
{
    sumNs = sumNs == notMeasured || ns == notMeasured ? notMeasured : sumNs + ns;
}

// One figure for each step of each timed pass.
struct Samples
{
    std::vector<std::int64_t> ns; // [pass * step count + step]; empty if none were taken
};

// When the system took the processor from the model's threads. All empty where it does not say.
struct Preemptions
{
    std::vector<std::int64_t> plainWaitNs; // by pass: how long they were ready to run, but had to wait
    std::vector<std::int64_t> hookedWaitNs;
    std::vector<std::int64_t> samples; // the indices into Samples that a wait fell into, ascending
};

enum class Origin : std::uint8_t { File, Python, Trace };

template<>
struct Names<Origin>
{
    static constexpr std::array all{"file", "python", "trace"};
};

enum class Outcome : std::uint8_t { Done, OutOfMemory, Failed, Interrupted };

template<>
struct Names<Outcome>
{
    static constexpr std::array all{"done", "out_of_memory", "failed", "interrupted"};
};

// Where torch.compile did not give one graph, once.
struct CompilerEvent
{
    bool isRecompile = false; // or else a graph break
    std::int32_t module = 0;
    std::string reason;
};

// Begins the name of a step that is one kernel of a compiled graph. Its settings are the paths of its modules.
inline constexpr std::string_view compiledKernelPrefix = "inductor::";

// How much of a script a dry run has seen.
enum class Coverage : std::uint8_t { Whole, Training, Inference, CutShort };

template<>
struct Names<Coverage>
{
    static constexpr std::array all{"whole", "training", "inference", "cut_short"};
};

// What the views give as the origin of a dry run, whatever ran in it.
inline constexpr std::string_view dryRunOrigin = "dry_run";

// A run on the virtual GPU. It predicts memory, and has no times.
struct DryRun
{
    std::string gpu;                // its name in the table of GPUs
    std::int64_t capacityBytes = 0; // that PyTorch can have
    std::int64_t contextBytes = 0;  // assumed for CUDA and NCCL; 0 if the user gave the capacity
    Coverage coverage = Coverage::Whole;
    bool isExact = true;      // no warning says that something was guessed
    std::string failedSource; // "file:line"
};

// How a profile was measured, with every choice resolved.
struct Run
{
    std::string modelFile;
    std::string method;
    std::vector<Input> inputs;
    std::string device;     // "cpu", "cuda:0"
    std::string deviceName; // the processor's or the GPU's
    Mode mode = Mode::Inference;
    Optimizer optimizer = Optimizer::None;
    int threads = 0;
    int warmup = 0;
    std::string date; // UTC, ISO 8601
    std::string libraries;
    std::string layerscopeVersion;
    std::int64_t initialBytes = notMeasured;  // weights, buffers, inputs and an optimiser's state
    std::int64_t reservedBytes = notMeasured; // the most that a GPU's allocator held, its cache included
    std::string tf32;                         // on a GPU: "on", "off", or what it was on for
    std::string cudnnBenchmark;               // on a GPU: "on" or "off"
    std::string dtype;                        // that weights and inputs were converted to; empty: as saved
    bool channelsLast = false;
    std::int64_t gradientBytes = notMeasured;  // in training: of the parameters that got a gradient
    std::int64_t optimizerBytes = notMeasured; // the state of the optimiser, if one ran
    std::string outputShapes;                  // of the tensors in Profile::outputSample
    std::vector<std::string> warnings;

    Origin origin = Origin::File;
    bool isRecording = false; // what ran once, rather than one pass that was repeated
    Outcome outcome = Outcome::Done;
    std::optional<std::string> failedPath;     // of the module that was running; the root's is empty
    std::int64_t requestedBytes = notMeasured; // that could not be had
    std::int64_t rank = notMeasured;           // in a distributed job
    std::int64_t worldSize = notMeasured;      // the same
    std::int64_t processSeconds = notMeasured; // for how long the rank had run at `date`
    bool hasShapes = true;                     // without those, no MACs were counted
    std::vector<std::string> devices;          // in a trace: all that it could be shown for
    PeakRates peakRates;
    std::string pairing; // two profiles with the same one were measured in turn, pass by pass
    std::vector<CompilerEvent> compilerEvents;
    // Two parts of reservedBytes, at the highest point of the whole run, warm-up included. The rest is cache.
    std::int64_t allocatedBytes = notMeasured;
    std::int64_t fragmentedBytes = notMeasured; // free, but in segments that hold a tensor too
    std::optional<DryRun> dryRun;

    bool hasSyncs = false;                             // the host's waits for a GPU were counted
    std::int64_t loaderWorkers = notMeasured;          // the DataLoader's num_workers
    bool hasWorkerSamples = false;                     // a wait for workers is divided among what they did
    std::int64_t processors = notMeasured;             // that the process may use
    std::vector<SourceFile> sourceFiles;               // the user's own, and those of the locations' functions
    std::map<std::string, std::string> transformLines; // by class: the one line of the user's that makes it

    // Of a script that was also timed against another, without a recording: an iteration's time in each turn.
    std::vector<std::int64_t> turnsNs;
    int turnStarts = 0;             // how many of its processes gave those turns
    bool tookTurnsTogether = false; // otherwise one process ran after the other
};

// Stands for the shapes of a script's output sample, where that holds its first losses.
inline constexpr std::string_view lossesAsOutputs = "losses";

// Everything that was measured. Immutable once made; views are derived from it.
struct Profile
{
    Run run;
    std::vector<std::string> texts{""};
    std::vector<Module> modules;
    std::vector<Call> calls;
    std::vector<Step> steps;
    std::vector<Operator> operators;         // of all but the backward steps
    std::vector<Operator> backwardOperators; // none if they were not measured; never with memory
    std::vector<Range> ranges;
    std::vector<Kernel> kernels; // none if they were not measured
    std::vector<Block> blocks;   // the same
    std::vector<Location> locations{1};
    std::vector<LineTime> lineTimes; // none if no location and no sync is known
    std::vector<Sync> syncs;
    Samples stepTimes;
    Samples hostTimes;                      // on a GPU only
    std::vector<std::int64_t> hookedPassNs; // in a recording: of each iteration
    std::vector<std::int64_t> plainPassNs;  // as many, or none
    Preemptions preemptions;
    std::vector<std::int64_t> optimizedPassNs; // none unless asked for
    std::vector<double> outputSample;          // the same elements for the same shapes, to compare runs by

    std::size_t iterations() const { return hookedPassNs.size(); }
    std::string_view text(TextId id) const { return texts[id]; }
    // How often the steps were timed. A recording's steps hold all of its iterations.
    std::size_t passCount() const { return run.isRecording ? 1 : iterations(); }
    StepSpan allSteps() const { return {0, static_cast<std::int32_t>(steps.size())}; }
};

// "training with AdamW on cpu, bfloat16, channels-last"
std::string conditionsOf(const Run &run);

// "5 timed passes", "1 iteration"
std::string passesText(const Profile &profile);

void dropTimes(Profile &profile);

// Whether every index and length fits. A profile from outside the process is used only if so.
bool isConsistent(const Profile &profile);

// Gives equal texts one id while a profile is being made.
class TextPool
{
public:
    explicit TextPool(std::vector<std::string> &texts);
    TextId add(std::string_view text);

private:
    struct Hash : std::hash<std::string_view>
    {
        using is_transparent = void; // NOLINT(readability-identifier-naming)
    };

    std::vector<std::string> &m_texts;
    std::unordered_map<std::string, TextId, Hash, std::equal_to<>> m_ids;
};

} // namespace lscope
