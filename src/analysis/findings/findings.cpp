#include "analysis/findings/findings.h"

#include "analysis/figures/load.h"
#include "analysis/figures/ranges.h"
#include "analysis/findings/findingparts.h"
#include "analysis/tables/foldedtable.h"
#include "analysis/tables/lineviews.h"
#include "analysis/tables/links.h"
#include "analysis/tables/query.h"
#include "base/strings.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <set>

namespace lscope {
namespace {

constexpr std::size_t mostLinks = 5;
constexpr const char *fewerLaunches = "Launch fewer, larger kernels: use a larger batch, torch.compile or CUDA graphs.";

double timeOf(const Rows &rows)
{
    return std::accumulate(rows.begin(), rows.end(), 0.0,
                           [](double sum, const Row *row) { return sum + totalNsOf(*row); });
}

// (other), (data) and their like stand for no layer, and nor does the Python between a parent's children.
bool isOutsideLayers(const Row &row)
{
    return isOneOf(row.path, "(other) (optimizer) (communication)") || row.path.starts_with(dataPath);
}

Rows costliest(const Table &table)
{
    return ranked(table, [](const Row &row) { return totalNsOf(row); });
}

std::size_t layerCountOf(std::span<const Row *const> rows)
{
    return std::accumulate(rows.begin(), rows.end(), std::size_t{0},
                           [](std::size_t sum, const Row *row) { return sum + copiesOf(*row); });
}

Finding busyMachine(const Views &views)
{
    const Load load = loadOf(views.profile());
    Rows rows;
    for (const std::int32_t step : load.alwaysDisturbedSteps)
        rows.push_back(&views.table(View::Calls)->rows[step + 1]);
    std::ranges::stable_sort(rows, std::ranges::greater(), &Row::timeNs);
    return {
        FindingKind::Noise,
        rows.empty()
            ? "The machine was busy, so the times may be too high."
            : std::format("The machine was busy and slowed down {} in every pass. Their share of the time is too high.",
                          counted(rows.size(), "call")),
        linksTo(rows, 3)};
}

std::optional<Finding> noise(const Views &views, const Summary &summary)
{
    constexpr double noisyPct = 10;
    constexpr double noisyLayersPct = 15;
    // Whoever records a single stretch has not asked how steady it is.
    if (views.steps() || !summary.plainPass.median || (views.profile().run.isRecording && !summary.plainPass.spreadPct))
        return std::nullopt;
    if (summary.wasBusy)
        return busyMachine(views);
    if (!summary.plainPass.spreadPct) {
        return Finding{FindingKind::Noise, std::format("With only {}, Layerscope cannot tell how stable the times are.",
                                                       passesText(views.profile()))};
    }
    const auto weightedSpread = [](const Row &row) { return totalNsOf(row) * row.timeSpreadPct.value_or(0); };
    const Rows rows = ranked(layersOf(views), weightedSpread);
    if (*summary.plainPass.spreadPct < noisyPct) {
        // On a busy machine every pass loses about as much, but each in other layers.
        double spreadPct = 0;
        const double whole = timeOf(rows);
        for (const Row *row : rows)
            spreadPct += weightedSpread(*row) / whole;
        if (spreadPct < noisyLayersPct)
            return std::nullopt;
        return Finding{FindingKind::Noise,
                       std::format("The layers' times are too noisy to rank: they typically differ from their medians "
                                   "by {:.0f}%, although whole passes are stable.",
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

std::optional<Finding> launches(const Views &views, const Summary &summary)
{
    if (!summary.waitsForLaunches)
        return std::nullopt;
    const Rows rows =
        ranked(layersOf(views), [](const Row &row) { return row.timeNs.value_or(0) - row.kernelTimeNs.value_or(0); });
    const StepSpan steps = views.steps().value_or(views.profile().allSteps());
    const auto kernels = std::ranges::count_if(views.profile().kernels,
                                               [&](const Kernel &kernel) { return steps.contains(kernel.step); });
    return Finding{FindingKind::Launches,
                   std::format("The GPU waits for kernel launches: its {} run for only {} in a pass of {}.",
                               counted(kernels, "kernel"), formattedTime(summary.kernelTimeNs.value_or(0)),
                               formattedTime(summary.plainPass.median.value_or(0))),
                   linksTo(rows, 3), fewerLaunches,
                   summary.plainPass.median.value_or(0) - summary.kernelTimeNs.value_or(0)};
}

std::string actionForIdle(const Views &views, const Row &worst)
{
    if (worst.path.starts_with(dataPath) || worst.type == "DataLoader")
        return "Give the DataLoader more workers, or do less work per sample.";
    if (worst.path == "(optimizer)")
        return "Pass fused=True to the optimiser, which launches far fewer kernels.";
    if (worst.path == "(other)")
        return "The GPU waits for code outside the model. Move that code out of the loop, or overlap it with the GPU's "
               "work.";
    const auto isCompiled = [](const std::string &text) { return text.starts_with(compiledKernelPrefix); };
    return std::ranges::any_of(views.profile().texts, isCompiled)
               ? "The model is already compiled, so try a larger batch, or CUDA graphs (mode=\"reduce-overhead\")."
               : fewerLaunches;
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
        std::format("The GPU is idle for {:.0f}% of the time ({}), waiting for the CPU. {} of the idle time is in {}.",
                    summary.idlePct.value_or(0), formattedTime(summary.idleTimeNs.value_or(0)),
                    formattedTime(worst.idleTimeNs.value_or(0)),
                    isOneLayer ? labelOf(worst)
                               : std::format("the {} {} layers", type.layerCount.value_or(0), type.type)),
        linksTo(layers, 3), actionForIdle(views, worst), summary.idleTimeNs};
}

// A few layers that take most of the time; failing that, and any reason for the time, one type of layer that does.
std::optional<Finding> hotspot(const Views &views, bool knowsWhy)
{
    const Table &table = layersOf(views);
    Rows rows = costliest(table);
    const double whole = timeOf(rows);
    std::erase_if(rows, [](const Row *row) { return isOutsideLayers(*row); });
    double sum = 0;
    for (std::size_t count = 1; count <= std::min(mostLinks, rows.size() / 3); ++count) {
        sum += totalNsOf(*rows[count - 1]);
        const std::size_t layers = layerCountOf(std::span(rows).first(count));
        if (sum > whole / 2 && layers * 3 <= layerCountOf(rows)) {
            return Finding{FindingKind::Hotspot,
                           std::format("{} of {} take{} {:.0f}% of the time ({}).", layers,
                                       counted(layerCountOf(rows), infoOf(table.view).rowNoun), layers == 1 ? "s" : "",
                                       100 * sum / whole, formatted(Unit::Nanoseconds, sum)),
                           linksTo(rows, count), std::format("Speed up {} first.", labelOf(*rows.front()))};
        }
    }
    const Rows types = costliest(*views.table(View::Types));
    const auto count = static_cast<std::size_t>(types.empty() ? 0 : types.front()->layerCount.value_or(0));
    if (knowsWhy || types.size() < 2 || types.front()->type.empty() || totalNsOf(*types.front()) <= whole / 2
        || count * 2 > layerCountOf(rows))
        return std::nullopt;
    Rows members = rows;
    std::erase_if(members, [&](const Row *row) { return row->type != types.front()->type; });
    if (members.empty())
        return std::nullopt;
    Finding finding{FindingKind::Hotspot,
                    std::format("{} layers take {:.0f}% of the time ({} of {}).", types.front()->type,
                                100 * totalNsOf(*types.front()) / whole, count, counted(layerCountOf(rows), "layer")),
                    linksTo(types, 1), "Speeding up these layers would help most."};
    std::ranges::copy(linksTo(members, 3), std::back_inserter(finding.links));
    return finding;
}

double rateOf(const Row &row)
{
    return 1e9 * static_cast<double>(row.macs.value_or(0)) / static_cast<double>(row.timeNs.value_or(1));
}

// A depthwise convolution is no peer of a full one, nor a product with a vector of one with a matrix.
bool doLikeWork(const Row &one, const Row &other)
{
    const auto areWithin = [](double factor, double a, double b) { return std::max(a, b) <= factor * std::min(a, b); };
    const auto macsPer = [](const Row &row, Figure amount) {
        return static_cast<double>(row.macs.value_or(0))
               / static_cast<double>(std::max<std::int64_t>(amount.value_or(0), 1));
    };
    return one.type == other.type && one.op == other.op && other.macs > 0 && other.timeNs > 0 && !other.hasUncountedMacs
           && areWithin(2, macsPer(one, one.macBytes), macsPer(other, other.macBytes))
           && areWithin(10, macsPer(one, one.calls), macsPer(other, other.calls));
}

std::optional<Finding> slowLayer(const Views &views, const Summary &summary)
{
    constexpr std::size_t fewestPeers = 4;
    constexpr double slowerBy = 4;
    constexpr double leastSharePct = 2;
    constexpr double mostSpreadPct = 25;
    const Views unfolded = views.folded(false);
    const Table &layers = layersOf(unfolded);
    for (const Row *row : summary.wasBusy ? Rows() : costliest(layers)) {
        if (row->timePct < leastSharePct || row->timeSpreadPct.value_or(100) >= mostSpreadPct
            || !doLikeWork(*row, *row))
            continue;
        std::vector<double> rates;
        for (const Row &peer : layers.rows) {
            if (doLikeWork(*row, peer))
                rates.push_back(rateOf(peer));
        }
        const double typical = medianOf(rates);
        if (rates.size() < fewestPeers || rateOf(*row) * slowerBy >= typical)
            continue;
        return Finding{
            FindingKind::SlowLayer,
            std::format("{} runs at {}/s, while the median of {} similar {} is {}/s. It takes {:.0f}% of the time.",
                        labelOf(*row), macsText(std::llround(rateOf(*row)), false), rates.size(),
                        row->op.empty() ? std::string(row->type) + " layers" : std::string(row->op) + " calls",
                        macsText(std::llround(typical), false), row->totalPct.value_or(0)),
            linksTo({row}, 1),
            "Check how this layer differs: its settings, its input's memory layout, or denormal values.",
            partOf(row->timeNs, 1 - rateOf(*row) / typical)};
    }
    return std::nullopt;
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
                   std::format("One of {} repeated blocks takes {}.", row.copies->count, row.copies->oddText),
                   linksTo({&odd}, 1),
                   "Unfold the blocks, and compare this block's shapes and operators with another's.",
                   partOf(steadyTimeOf(odd), 1 - 1 / factorOf(row))};
}

std::optional<Finding> compilerFinding(const Views &views, bool isRecompile)
{
    const Table &tree = *views.table(View::Tree);
    Rows rows;
    std::size_t count = 0;
    std::string_view reason;
    for (const CompilerEvent &event : views.profile().run.compilerEvents) {
        const Row *row = &tree.rows[tree.treeRowOf(event.module)];
        if (event.isRecompile != isRecompile)
            continue;
        reason = count++ == 0 ? std::string_view(event.reason) : reason;
        if (std::ranges::find(rows, row) == rows.end())
            rows.push_back(row);
    }
    if (rows.empty())
        return std::nullopt;
    const std::string place = labelOf(*rows.front()) + (rows.size() > 1 ? " and elsewhere" : "");
    if (isRecompile) {
        return Finding{
            FindingKind::Recompile,
            std::format(
                "torch.compile recompiled {} during the recording, in {}: {}. The times exclude the recompilation.",
                counted(count, "time"), place, reason),
            linksTo(rows, 3), "Keep that value constant, or mark the size as dynamic."};
    }
    return Finding{FindingKind::GraphBreak, std::format("torch.compile has a graph break in {}: {}.", place, reason),
                   linksTo(rows, 3),
                   "Move that code out of the compiled region, or rewrite it with tensor operations."};
}

// One that is about layers gets the costliest line of the first.
void addLine(const Views &views, Finding &finding)
{
    const Table &lines = *views.table(View::Lines);
    const bool isOfLayers = finding.source.empty() && !finding.links.empty() && !finding.links.front().subject.isCode();
    if (const std::int32_t row = isOfLayers ? rowOf(lines, finding.links.front().subject) : -1; row >= 0)
        finding.source = lines.rows[row].source;
}

bool haveLikeInputs(const Profile &profile)
{
    std::set<TextId> shapes;
    for (const Range &range : profile.ranges) {
        if (range.kind == RangeKind::Iteration)
            shapes.insert(range.inputShapes);
    }
    return shapes.size() < 2;
}

} // namespace

std::vector<Finding> findingsOf(const Views &views)
{
    const Summary summary = summaryOf(views);
    std::vector<Finding> findings = findingsOfLimits(views, summary);
    const bool knowsWhy = !findings.empty();
    std::ranges::move(findingsOfMemory(views, summary), std::back_inserter(findings));
    std::ranges::move(findingsOfLines(views), std::back_inserter(findings));
    for (auto &finding : std::array{findingOfLoader(views), launches(views, summary), idle(views, summary),
                                    compilerFinding(views, true), compilerFinding(views, false),
                                    slowLayer(views, summary), oddCopy(views, summary), hotspot(views, knowsWhy)}) {
        if (finding)
            findings.push_back(std::move(*finding));
    }
    for (Finding &finding : findings)
        addLine(views, finding);
    const bool lacksMemory = views.profile().run.outcome == Outcome::OutOfMemory;
    std::ranges::stable_sort(findings, std::ranges::greater(), [&](const Finding &finding) {
        return lacksMemory ? std::pair(finding.gainBytes, finding.gainNs)
                           : std::pair(finding.gainNs, finding.gainBytes);
    });
    if (auto doubt = noise(views, summary)) {
        doubt->action = summary.wasBusy ? "Measure again when the machine is idle."
                        : haveLikeInputs(views.profile())
                            ? "Measure again with more iterations."
                            : "The inputs differ in size, so compare iterations of the same size in the ranges view.";
        findings.insert(findings.begin(), std::move(*doubt));
    }
    return findings;
}

std::string fullTextOf(const Finding &finding)
{
    return finding.text + ' ' + finding.action;
}

} // namespace lscope
