#include "analysis/findings.h"

#include "analysis/blocks.h"
#include "analysis/foldedtable.h"
#include "analysis/load.h"
#include "analysis/ranges.h"
#include "analysis/summary.h"
#include "base/strings.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <numeric>

namespace lscope {
namespace {

using Rows = std::vector<const Row *>;
constexpr std::size_t mostLinks = 5;

double timeOf(const Row &row)
{
    return static_cast<double>(wholeTimeOf(row).value_or(0));
}

double timeOf(const Rows &rows)
{
    return std::accumulate(rows.begin(), rows.end(), 0.0,
                           [](double sum, const Row *row) { return sum + timeOf(*row); });
}

// The rows that took time, by the key, highest first.
template<typename Key>
Rows ranked(const Table &table, Key key)
{
    std::vector<std::pair<double, const Row *>> keyed; // a comparison that reads rows would miss the cache
    for (const Row &row : table.rows) {
        if (timeOf(row) > 0)
            keyed.emplace_back(key(row), &row);
    }
    std::ranges::stable_sort(keyed, std::ranges::greater(), [](const auto &entry) { return entry.first; });
    Rows rows(keyed.size());
    std::ranges::transform(keyed, rows.begin(), [](const auto &entry) { return entry.second; });
    return rows;
}

Rows costliest(const Table &table)
{
    return ranked(table, [](const Row &row) { return timeOf(row); });
}

std::vector<Finding::Link> linksTo(const Rows &rows, std::size_t count)
{
    std::vector<Finding::Link> links;
    for (const Row *row : std::span(rows).first(std::min(count, rows.size())))
        links.push_back({labelOf(*row), row->subject});
    return links;
}

std::size_t layerCountOf(std::span<const Row *const> rows)
{
    return std::accumulate(rows.begin(), rows.end(), std::size_t{0},
                           [](std::size_t sum, const Row *row) { return sum + copiesOf(*row); });
}

// A frozen model is one layer; its steps say more.
const Table &layersOf(const Views &views)
{
    return *views.table(views.profile().modules.size() > 1 ? View::Layers : View::Calls);
}

Finding busyMachine(const Views &views)
{
    const Load load = loadOf(views.profile());
    Rows rows;
    for (const std::int32_t step : load.alwaysDisturbedSteps)
        rows.push_back(&views.table(View::Calls)->rows[step + 1]);
    std::ranges::stable_sort(rows, std::ranges::greater(), &Row::timeNs);
    return {FindingKind::Noise,
            rows.empty()
                ? "The machine was busy, so the times may be too high."
                : std::format("The machine was busy, and disturbed {} in every pass. Those shares are too high.",
                              counted(rows.size(), "step")),
            linksTo(rows, 3)};
}

std::optional<Finding> noise(const Views &views, const Summary &summary)
{
    constexpr double noisyPct = 10;
    constexpr double noisyLayersPct = 15;
    // Whoever records a single stretch has not asked how steady it is.
    if (views.steps() || (views.profile().run.isRecording && !summary.plainPass.spreadPct))
        return std::nullopt;
    if (summary.wasBusy)
        return busyMachine(views);
    if (!summary.plainPass.spreadPct) {
        return Finding{FindingKind::Noise, std::format("With {}, there is no telling how steady the times are.",
                                                       passesText(views.profile()))};
    }
    const auto weightedSpread = [](const Row &row) { return timeOf(row) * row.timeSpreadPct.value_or(0); };
    const Rows rows = ranked(layersOf(views), weightedSpread);
    if (*summary.plainPass.spreadPct < noisyPct) {
        // On a busy machine every pass loses about as much, but each in other layers.
        double spreadPct = 0;
        const double whole = timeOf(rows);
        for (const Row *row : rows)
            spreadPct += weightedSpread(*row) / whole;
        if (spreadPct < noisyLayersPct)
            return std::nullopt;
        return Finding{
            FindingKind::Noise,
            std::format("The layers' times are too noisy to rank: they are typically {:.0f}% off their medians, "
                        "although whole passes are steady.",
                        spreadPct),
            linksTo(rows, 3)};
    }
    const Profile &profile = views.profile();
    const auto [fastest, slowest] =
        std::ranges::minmax(profile.plainPassNs.empty() ? profile.hookedPassNs : profile.plainPassNs);
    return Finding{
        FindingKind::Noise,
        std::format("The times are too noisy to trust: {} took from {} to {}, typically {:.0f}% off their median.",
                    profile.run.isRecording ? "iterations" : "passes", formattedTime(fastest), formattedTime(slowest),
                    *summary.plainPass.spreadPct),
        linksTo(rows, 3)};
}

std::optional<Finding> dataWait(const Views &views, const Summary &summary)
{
    constexpr double leastSharePct = 15;
    const std::int32_t module = moduleOfPhase(views.profile(), Phase::Data);
    if (module < 0)
        return std::nullopt;
    const Table &tree = *views.table(View::Tree);
    const Row &data = tree.rows[tree.treeRowOf(module)];
    const double sharePct = percentOf(data.timeNs, summary.rowsTimeNs).value_or(0);
    if (sharePct < leastSharePct)
        return std::nullopt;
    return Finding{FindingKind::DataWait,
                   std::format("Waiting for the DataLoader takes {:.0f}% of the time ({}). Give it more workers, or "
                               "less to do for each item.",
                               sharePct, formattedTime(data.timeNs.value_or(0))),
                   linksTo({&data}, 1)};
}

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
    const Table &tree = *views.table(View::Tree);
    std::map<const Row *, std::int64_t> keptBytes;
    for (const Block &block : profile.blocks) {
        if (makers.contains(block.step) && block.endMoment > last)
            keptBytes[&tree.rows[tree.treeRowOf(block.module)]] += block.bytes;
    }
    // A cache that is copied into a larger block each time leaves nothing old.
    for (const Block &block : keptBytes.empty() ? std::span(profile.blocks) : std::span<const Block>()) {
        if (iterations.back().contains(block.step) && block.endMoment > last)
            keptBytes[&tree.rows[tree.treeRowOf(block.module)]] += block.bytes;
    }
    Rows rows;
    for (const auto &[row, bytes] : keptBytes)
        rows.push_back(row);
    std::ranges::stable_sort(rows, std::ranges::greater(), [&](const Row *row) { return keptBytes[row]; });
    const std::int64_t rise =
        (liveAfter(iterations.back()) - liveAfter(iterations.front())) / (std::ssize(iterations) - 1);
    return Finding{FindingKind::Growth,
                   std::format("Live memory rises with each iteration, by {} on average{}. Unless that is a cache, "
                               "something keeps tensors of earlier iterations.",
                               formattedBytes(rise),
                               rows.empty() ? "" : ", most of it made by " + labelOf(*rows.front())),
                   linksTo(rows, 3)};
}

std::optional<Finding> launches(const Views &views, const Summary &summary)
{
    if (!summary.waitsForLaunches)
        return std::nullopt;
    const Rows rows =
        ranked(layersOf(views), [](const Row &row) { return row.timeNs.value_or(0) - row.kernelTimeNs.value_or(0); });
    return Finding{FindingKind::Launches,
                   std::format("The GPU waits for launches: its {} fill only {} of a pass of {}.",
                               counted(views.profile().kernels.size(), "kernel"),
                               formattedTime(summary.kernelTimeNs.value_or(0)),
                               formattedTime(summary.plainPass.median.value_or(0))),
                   linksTo(rows, 3)};
}

std::optional<Finding> idle(const Views &views, const Summary &summary)
{
    constexpr double leastSharePct = 15;
    const Rows types = ranked(*views.table(View::Types), [](const Row &row) { return row.idleTimeNs.value_or(0); });
    if (summary.idlePct.value_or(0) < leastSharePct || types.empty())
        return std::nullopt;
    const Rows layers = ranked(layersOf(views), [](const Row &row) { return row.idleTimeNs.value_or(0); });
    // One layer, such as a wait for data, or else the type that adds up to most.
    const Row &type = *types.front();
    const bool isOneLayer = !layers.empty() && (type.layerCount == 1 || type.type.empty());
    const Row &worst = isOneLayer ? *layers.front() : type;
    return Finding{
        FindingKind::Idle,
        std::format("The GPU is idle for {:.0f}% of the time ({}), waiting for the host. {} of that falls in {}.",
                    summary.idlePct.value_or(0), formattedTime(summary.idleTimeNs.value_or(0)),
                    formattedTime(worst.idleTimeNs.value_or(0)),
                    isOneLayer ? labelOf(worst)
                               : std::format("the {} {} layers", type.layerCount.value_or(0), type.type)),
        linksTo(layers, 3)};
}

// A few layers that take most of the time; failing that, one type of layer that does.
std::optional<Finding> hotspot(const Views &views, const Summary & /*summary*/)
{
    const Table &table = layersOf(views);
    const Rows rows = costliest(table);
    const double whole = timeOf(rows);
    double sum = 0;
    for (std::size_t count = 1; count <= std::min(mostLinks, rows.size() / 3); ++count) {
        sum += timeOf(*rows[count - 1]);
        const std::size_t layers = layerCountOf(std::span(rows).first(count));
        if (sum > whole / 2 && layers * 3 <= layerCountOf(rows)) {
            return Finding{FindingKind::Hotspot,
                           std::format("{} of {} take{} {:.0f}% of the time ({}).", layers,
                                       counted(layerCountOf(rows), infoOf(table.view).rowNoun), layers == 1 ? "s" : "",
                                       100 * sum / whole, formatted(Unit::Nanoseconds, sum)),
                           linksTo(rows, count)};
        }
    }
    const Rows types = costliest(*views.table(View::Types));
    const auto count = static_cast<std::size_t>(types.empty() ? 0 : types.front()->layerCount.value_or(0));
    if (types.size() < 2 || timeOf(*types.front()) <= whole / 2 || count * 2 > layerCountOf(rows))
        return std::nullopt;
    Rows members = rows;
    std::erase_if(members, [&](const Row *row) { return row->type != types.front()->type; });
    Finding finding{FindingKind::Hotspot,
                    std::format("The type {} takes {:.0f}% of the time, in {} of {}.", types.front()->type,
                                100 * timeOf(*types.front()) / whole, count, counted(layerCountOf(rows), "layer")),
                    linksTo(types, 1)};
    std::ranges::copy(linksTo(members, 3), std::back_inserter(finding.links));
    return finding;
}

double rateOf(const Row &row)
{
    return 1e9 * static_cast<double>(row.macs.value_or(0)) / static_cast<double>(row.timeNs.value_or(1));
}

std::optional<Finding> slowLayer(const Views &views, const Summary &summary)
{
    constexpr std::size_t fewestPeers = 4;
    constexpr double slowerBy = 4;
    constexpr double leastSharePct = 2;
    constexpr double mostSpreadPct = 25;
    std::map<std::pair<std::string_view, std::string_view>, Rows> groups;
    for (const Row &row : layersOf(views.folded(false)).rows) {
        if (row.macs > 0 && row.timeNs > 0 && !row.hasUncountedMacs)
            groups[{row.type, row.op}].push_back(&row);
    }
    const Row *worst = nullptr;
    double peersRate = 0;
    std::size_t peerCount = 0;
    for (const auto &[kind, peers] : groups) {
        std::vector<double> rates(peers.size());
        std::ranges::transform(peers, rates.begin(), [](const Row *row) { return rateOf(*row); });
        const double typical = medianOf(rates);
        for (const Row *row : peers) {
            if (peers.size() >= fewestPeers && rateOf(*row) * slowerBy < typical && row->timePct >= leastSharePct
                && row->timeSpreadPct.value_or(100) < mostSpreadPct
                && (worst == nullptr || row->timeNs > worst->timeNs)) {
                worst = row;
                peersRate = typical;
                peerCount = peers.size();
            }
        }
    }
    if (worst == nullptr || summary.wasBusy)
        return std::nullopt;
    return Finding{
        FindingKind::SlowLayer,
        std::format("{} runs at {}/s, where the median of {} {} is {}/s. It takes {:.0f}% of the time{}.",
                    labelOf(*worst), macsText(std::llround(rateOf(*worst)), false), peerCount,
                    worst->op.empty() ? std::string(worst->type) + " layers" : std::string(worst->op) + " steps",
                    macsText(std::llround(peersRate), false), worst->timePct.value_or(0),
                    worst->backwardTimeNs ? " outside backward" : ""),
        linksTo({worst}, 1)};
}

// Folding hides the copies, so one that is slower than the rest is named. The largest factor is the deepest module's.
std::optional<Finding> oddCopy(const Views &views, const Summary &summary)
{
    const auto factorOf = [](const Row &row) { return row.copies ? row.copies->oddFactor : 1; };
    const Row &row = *std::ranges::max_element(views.table(View::Tree)->rows, {}, factorOf);
    if (factorOf(row) <= 1 || summary.wasBusy)
        return std::nullopt;
    const Row &odd = views.folded(false).table(View::Tree)->rows[row.copies->oddModule];
    return Finding{FindingKind::OddCopy,
                   std::format("One of {} copies takes {}.", row.copies->count, row.copies->oddText),
                   linksTo({&odd}, 1)};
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
                   linksTo({&step}, 1)};
}

} // namespace

std::vector<Finding> findingsOf(const Views &views)
{
    const Summary summary = summaryOf(views);
    std::vector<Finding> findings;
    for (const auto find : {noise, dataWait, growth, launches, idle, hotspot, slowLayer, oddCopy, scratch}) {
        if (auto finding = find(views, summary))
            findings.push_back(std::move(*finding));
    }
    return findings;
}

} // namespace lscope
