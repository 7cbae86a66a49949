#include "analysis/blocks.h"
#include "analysis/findingparts.h"
#include "analysis/ranges.h"

#include <format>
#include <map>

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

    // The first iteration makes what all will use, and the last one's results have had no time to go.
    const StepSpan makers{iterations.front().end, iterations.back().first};
    const std::int32_t last = Moment{iterations.back().end, true}.index();
    std::map<std::int32_t, double> keptBytes;
    for (const Block &block : profile.blocks) {
        if (makers.contains(block.step) && block.endMoment > last)
            keptBytes[block.module] += static_cast<double>(block.bytes);
    }
    // A cache that is copied into a larger block each time leaves nothing old.
    for (const Block &block : keptBytes.empty() ? std::span(profile.blocks) : std::span<const Block>()) {
        if (iterations.back().contains(block.step) && block.endMoment > last)
            keptBytes[block.module] += static_cast<double>(block.bytes);
    }
    const Rows rows = rankedTreeRows(views, keptBytes);
    const std::int64_t rise =
        (liveAfter(iterations.back()) - liveAfter(iterations.front())) / (std::ssize(iterations) - 1);
    return Finding{
        FindingKind::Growth,
        std::format("Live memory rises with each iteration, by {} on average{}.", formattedBytes(rise),
                    rows.empty() ? "" : ", most of it made by " + labelOf(*rows.front())),
        linksTo(rows, 3),
        "Unless that is a cache, find what keeps tensors of earlier iterations, such as a loss without item().",
        {},
        rise * (std::ssize(iterations) - 1)};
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
    std::int64_t mostLive = 0;
    const auto [first, end] = views.steps().value_or(views.profile().allSteps());
    for (std::int32_t step = first; step < end; ++step)
        mostLive = std::max(mostLive, views.profile().steps[step].memory.liveBytes);
    const std::int64_t peak = summary.peakBytes.value_or(0);
    if (percentOf(std::min(scratchBytes, peak - mostLive), peak) < leastSharePct)
        return std::nullopt;
    const Row &step = views.table(View::Calls)->rows[summary.peakStep + 1];
    return Finding{FindingKind::Scratch,
                   std::format("Scratch memory sets the peak: {} takes {} for itself and frees it again. Between "
                               "steps, {} at most is alive.",
                               labelOf(step), formattedBytes(scratchBytes), formattedBytes(mostLive)),
                   linksTo({&step}, 1),
                   "Give that step less at a time, or try another memory format.",
                   {},
                   std::min(scratchBytes, peak - mostLive)};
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
    return Finding{FindingKind::Activations,
                   std::format("Activations hold {:.0f}% of the memory ({}), and {} makes the largest part ({}).",
                               sharePct, formattedBytes(bytes.value_or(0)), labelOf(*owners.front()),
                               formattedBytes(owners.front()->block->bytes)),
                   linksTo(owners, 3),
                   views.profile().run.mode == Mode::Training
                       ? "They grow with the batch: lower it, or checkpoint the blocks."
                       : "If no backward pass follows, run it under torch.no_grad().",
                   {},
                   bytes};
}

} // namespace

std::vector<Finding> findingsOfMemory(const Views &views, const Summary &summary)
{
    std::vector<Finding> findings;
    for (const auto find : {growth, scratch, activations}) {
        if (auto finding = find(views, summary))
            findings.push_back(std::move(*finding));
    }
    return findings;
}

} // namespace lscope
