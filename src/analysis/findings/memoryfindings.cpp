#include "analysis/figures/blocks.h"
#include "analysis/figures/ranges.h"
#include "analysis/figures/reserved.h"
#include "analysis/figures/rowsums.h"
#include "analysis/figures/totals.h"
#include "analysis/findings/findingparts.h"
#include "base/strings.h"

#include <charconv>
#include <format>
#include <map>
#include <numeric>
#include <set>

namespace lscope {
namespace {

// Memory that rises from the end of each iteration to the end of the next.
std::optional<Finding> growth(const Views &views, const Summary & /*summary*/)
{
    constexpr std::size_t fewestIterations = 3;
    constexpr std::int64_t leastRiseBytes = 1024; // a list of losses is no leak worth a word
    const Profile &profile = views.profile();
    const std::vector<StepSpan> iterations = iterationsOf(profile);
    if (iterations.size() < fewestIterations || views.steps())
        return std::nullopt;
    const auto liveAfter = [&](StepSpan steps) { return profile.steps[steps.end - 1].memory.liveBytes; };
    const auto staysLevel = [&](StepSpan one, StepSpan next) {
        return liveAfter(next) - liveAfter(one) < leastRiseBytes;
    };
    if (std::ranges::adjacent_find(iterations, staysLevel) != iterations.end())
        return std::nullopt;

    // Net, since a cache that is copied into a larger block each time leaves nothing old. The first iteration has
    // no results of an earlier one to hold, so it is no measure.
    std::map<std::int32_t, double> keptBytes;
    std::map<std::string_view, std::int64_t> keptOfLine;
    for (const Block &block : profile.blocks) {
        const auto bytesAfter = [&](StepSpan steps) {
            const std::int32_t moment = Moment{steps.end, true}.index();
            return block.firstMoment <= moment && moment < block.endMoment ? block.bytes : 0;
        };
        const std::int64_t bytes = bytesAfter(iterations.back()) - bytesAfter(iterations[1]);
        keptBytes[block.module] += static_cast<double>(bytes);
        keptOfLine[profile.locations[block.location].line] += bytes;
    }
    const auto most = std::ranges::max_element(keptOfLine, {}, [](const auto &entry) { return entry.second; });
    const std::string line(most == keptOfLine.end() ? "" : most->first);
    std::erase_if(keptBytes, [](const auto &entry) { return entry.second <= 0; });
    const std::int64_t rise =
        (liveAfter(iterations.back()) - liveAfter(iterations.front())) / (std::ssize(iterations) - 1);
    // Unless one module has most of it, the copies of a block count together, as for a transformer's cache.
    const auto hasMost = [&](const auto &entry) {
        return 2 * entry.second > static_cast<double>(liveAfter(iterations.back()) - liveAfter(iterations[1]));
    };
    const Rows rows = rankedTreeRows(std::ranges::any_of(keptBytes, hasMost) ? views : views.folded(), keptBytes);
    return Finding{FindingKind::Growth,
                   std::format("Live memory rises with each iteration, by {} on average{}{}.", formattedBytes(rise),
                               rows.empty() ? "" : ", with the largest part allocated by " + labelOf(*rows.front()),
                               rows.empty() || line.empty() ? "" : " at " + shortSource(line)),
                   linksTo(rows, 3),
                   "Unless this is a cache, find what keeps tensors from earlier iterations, such as a loss stored "
                   "without item().",
                   {},
                   rise * (std::ssize(iterations) - 1),
                   line};
}

std::string actionForScratch(const Profile &profile, std::int32_t step)
{
    const auto runs = [&](std::string_view parts) {
        return std::ranges::any_of(
            std::array{&profile.operators, &profile.backwardOperators}, [&](const auto *operators) {
                return std::ranges::any_of(operatorsIn(*operators, {step, step + 1}), [&](const Operator &op) {
                    return std::ranges::any_of(split(parts, ' '), [&](std::string_view part) {
                        return contains(profile.text(op.name), part);
                    });
                });
            });
    };
    if (profile.steps[step].phase == Phase::Optimizer)
        return "Pass fused=True to the optimiser, which needs no temporary copies of the parameters.";
    if (profile.steps[step].phase == Phase::Data)
        return "Load a smaller batch, or build it in place.";
    if (runs("cross_entropy log_softmax nll_loss"))
        return "Compute the loss in chunks of rows.";
    if (runs("conv"))
        return profile.run.channelsLast ? "Run that call on smaller chunks of the batch."
                                        : "Run that call on smaller chunks of the batch, or try channels-last.";
    return "Run that call on smaller chunks of its input.";
}

// Only if the peak would be clearly lower without any scratch.
std::optional<Finding> scratch(const Views &views, const Summary &summary)
{
    constexpr double leastSharePct = 5;
    if (summary.peakStep < 0 || views.profile().run.outcome == Outcome::OutOfMemory)
        return std::nullopt;
    std::int64_t scratchBytes = 0;
    for (const Row &row : views.table(View::Peak)->rows)
        scratchBytes += row.block->kind == BlockKind::Scratch ? row.block->bytes : 0;
    if (views.profile().run.device != "cpu" && isCublasWorkspace(scratchBytes)) // which no batch changes
        return std::nullopt;
    std::int64_t mostLive = 0;
    const auto [first, end] = views.steps().value_or(views.profile().allSteps());
    for (std::int32_t step = first; step < end; ++step)
        mostLive = std::max(mostLive, views.profile().steps[step].memory.liveBytes);
    const std::int64_t peak = summary.peakBytes.value_or(0);
    if (percentOf(std::min(scratchBytes, peak - mostLive), peak) < leastSharePct)
        return std::nullopt;
    const Row &step = views.table(View::Calls)->rows[summary.peakStep + 1];
    return Finding{
        FindingKind::Scratch,
        std::format(
            "Scratch memory sets the peak: {} allocates {} of temporary memory. Between layers, at most {} is in use.",
            labelOf(step), formattedBytes(scratchBytes), formattedBytes(mostLive)),
        linksTo({&step}, 1),
        actionForScratch(views.profile(), summary.peakStep),
        {},
        std::min(scratchBytes, peak - mostLive)};
}

// The first size of the first input, if every call of the model has the same. 0 otherwise.
std::int64_t batchOf(const Profile &profile)
{
    std::set<std::int64_t> sizes;
    for (const Range &range : profile.ranges) {
        if (range.kind != RangeKind::Call)
            continue;
        const std::string_view shapes = profile.text(range.inputShapes);
        std::int64_t size = 0;
        std::from_chars(shapes.data(), shapes.data() + shapes.size(), size);
        sizes.insert(size);
    }
    return sizes.size() == 1 ? *sizes.begin() : 0;
}

// The most that is alive at any moment beside the weights, their gradients and the optimiser. Backward's gradients and
// scratch grow with the batch too, and can move the peak to another step.
std::int64_t mostGrowingBytes(const Profile &profile)
{
    std::vector<std::int64_t> changes(2 * profile.steps.size() + 3);
    for (const Block &block : profile.blocks) {
        if (block.kind == BlockKind::Weights || block.kind == BlockKind::Optimizer
            || (block.kind == BlockKind::Other && block.step < 0) || contains(profile.text(block.content), ".grad")
            || (block.step >= 0 && profile.steps[block.step].phase == Phase::Optimizer))
            continue;
        changes[block.firstMoment] += block.bytes;
        changes[block.endMoment] -= block.bytes;
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    return std::ranges::max(changes);
}

// What forward keeps for backward.
std::optional<Finding> activations(const Views &views, const Summary &summary)
{
    constexpr double leastSharePct = 33;
    if (views.profile().run.mode == Mode::Inference)
        return std::nullopt;
    Rows owners;
    Figure bytes;
    Figure heldBytes;
    const Table &table = *views.table(View::Owners);
    for (const std::int32_t id : selectRows(table, {})) {
        const Row &row = table.rows[id];
        add(heldBytes, row.block->bytes);
        if (row.block->kind == BlockKind::Activation) {
            add(bytes, row.block->bytes);
            owners.push_back(&row);
        }
    }
    const double sharePct = percentOf(bytes, heldBytes).value_or(0);
    if (sharePct < leastSharePct || !summary.peakBytes)
        return std::nullopt;
    std::ranges::stable_sort(owners, std::ranges::greater(), [](const Row *row) { return row->block->bytes; });
    // A forward pass that broke off has made only some of them.
    const bool isWhole = views.profile().run.outcome != Outcome::OutOfMemory;
    const std::int64_t batch = isWhole ? batchOf(views.profile()) : 0;
    const std::string each = batch > 1 ? std::format(" With everything else that grows with the batch, that is at most "
                                                     "{} for each of the input's {} rows.",
                                                     formattedBytes(mostGrowingBytes(views.profile()) / batch), batch)
                                       : "";
    // A run that broke off in its first forward pass never got to its backward pass.
    const bool mayTrain = views.profile().run.mode == Mode::Training
                          || views.profile().run.optimizerBytes != notMeasured
                          || (views.profile().run.outcome != Outcome::Done && views.profile().iterations() < 2);
    const char *action = !mayTrain ? "If no backward pass follows, run the model under torch.no_grad()."
                         : isWhole ? "Reduce the batch size and accumulate gradients, or use activation checkpointing."
                                   : "Reduce the batch size, or use activation checkpointing. Profile a batch that "
                                     "fits to see the memory per sample.";
    return Finding{FindingKind::Activations,
                   std::format("Activations hold {:.0f}% of the memory ({}), and {} allocates the largest part ({}).{}",
                               sharePct, formattedBytes(bytes.value_or(0)), labelOf(*owners.front()),
                               formattedBytes(owners.front()->block->bytes), each),
                   linksTo(owners, 3),
                   action,
                   {},
                   bytes};
}

// The scores for every class or token, and the copies of them that the loss and its backward pass make.
std::optional<Finding> logits(const Views &views, const Summary &summary)
{
    constexpr double leastSharePct = 25;
    constexpr std::int64_t leastBytes = 1 << 20;
    const Profile &profile = views.profile();
    const Operator *loss = nullptr;
    for (const Operator &op : operatorsIn(profile.operators, {0, summary.peakStep + 1})) {
        if (isOneOf(unqualified(profile.text(op.name)), "cross_entropy_loss log_softmax")
            && (loss == nullptr || op.tensors.inputBytes >= loss->tensors.inputBytes))
            loss = &op;
    }
    if (loss == nullptr || loss->tensors.inputBytes < leastBytes)
        return std::nullopt;
    std::int32_t headStep = loss->step;
    for (const Operator &op : operatorsIn(profile.operators, {0, loss->step + 1}))
        headStep = op.macs > 0 ? op.step : headStep;
    // In any precision. A gradient of the head's weights can be as large.
    std::int64_t bytes = 0;
    for (const Block *block : blocksAtPeak(profile, views.steps())) {
        const double ratio = static_cast<double>(block->bytes) / static_cast<double>(loss->tensors.inputBytes);
        const bool isOfLoss =
            block->step >= headStep && (block->step <= loss->step || block->module == profile.steps[loss->step].module);
        const bool isAsLarge = std::ranges::any_of(std::array{0.5, 1.0, 2.0},
                                                   [&](double factor) { return std::abs(ratio / factor - 1) < 0.05; });
        bytes += isOfLoss && isAsLarge && !contains(profile.text(block->content), ".grad") ? block->bytes : 0;
    }
    const double sharePct = percentOf(bytes, summary.peakBytes).value_or(0);
    if (sharePct < leastSharePct)
        return std::nullopt;
    const std::string &line = profile.locations[loss->location].line;
    const std::string_view shapes = profile.text(loss->tensors.inputShapes);
    return Finding{FindingKind::Logits,
                   std::format("The logits ({}) and their copies in the loss{} hold {:.0f}% of the peak ({}).",
                               shapes.substr(0, shapes.find(',')), line.empty() ? "" : " at " + shortSource(line),
                               sharePct, formattedBytes(bytes)),
                   linksTo({&views.table(View::Calls)->rows[loss->step + 1]}, 1),
                   "Run the head and the loss in chunks of rows under torch.utils.checkpoint, or reduce the batch size "
                   "and accumulate gradients.",
                   {},
                   bytes,
                   line};
}

// As in fine-tuning with adapters. Only the weights that are trained need the precision.
std::optional<Finding> frozenWeights(const Views &views, const Summary &summary)
{
    constexpr double leastSharePct = 25;
    constexpr std::int64_t float32Bytes = 4;
    constexpr std::int64_t leastBytes = 16 << 20;
    const Run &run = views.profile().run;
    const Module &root = views.profile().modules.front();
    const std::int64_t bytes = root.paramBytes - run.gradientBytes;
    if (run.mode != Mode::Training || run.outcome != Outcome::Done || run.gradientBytes <= 0 || run.worldSize > 1
        || root.paramBytes != float32Bytes * root.params || bytes < leastBytes || bytes > summary.peakBytes
        || percentOf(bytes, summary.peakBytes) < leastSharePct)
        return std::nullopt;
    return Finding{FindingKind::FrozenWeights,
                   std::format("Frozen float32 weights hold {:.0f}% of the peak ({}).",
                               percentOf(bytes, summary.peakBytes).value_or(0), formattedBytes(bytes)),
                   {},
                   "Load the frozen weights in bfloat16, which halves their size, and run under torch.autocast.",
                   {},
                   bytes / 2};
}

// After running out of memory, it matters if it would have held what was asked for.
std::optional<Finding> fragmentation(const Views &views, const Summary & /*summary*/)
{
    constexpr double leastSharePct = 10;
    constexpr std::int64_t leastBytes = 256 << 20;
    const Run &run = views.profile().run;
    const ReservedMemory reserved = reservedMemoryOf(run);
    const bool wouldHaveHeld = run.requestedBytes != notMeasured && reserved.fragmentedBytes > run.requestedBytes;
    if (views.steps() || reserved.fragmentedBytes < leastBytes
        || (!wouldHaveHeld && percentOf(reserved.fragmentedBytes, reserved.bytes) < leastSharePct))
        return std::nullopt;
    return Finding{FindingKind::Fragmentation,
                   std::format("Fragmentation takes {} of the {} that PyTorch reserves: this memory is free, but lies "
                               "in gaps between tensors.",
                               formattedBytes(reserved.fragmentedBytes.value_or(0)), formattedBytes(run.reservedBytes)),
                   {},
                   "Set PYTORCH_ALLOC_CONF=expandable_segments:True.",
                   {},
                   reserved.fragmentedBytes};
}

} // namespace

std::vector<Finding> findingsOfMemory(const Views &views, const Summary &summary)
{
    std::vector<Finding> findings;
    for (const auto find : {growth, scratch, activations, logits, frozenWeights, fragmentation}) {
        if (auto finding = find(views, summary))
            findings.push_back(std::move(*finding));
    }
    return findings;
}

} // namespace lscope
