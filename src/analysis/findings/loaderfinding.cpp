#include "analysis/figures/ranges.h"
#include "analysis/findings/findingparts.h"
#include "analysis/tables/lineviews.h"
#include "base/strings.h"

#include <format>

namespace lscope {
namespace {

struct LoaderPart
{
    std::string_view source; // the user's line that best stands for it
    std::string_view name;
    LocationId location = 0; // the costliest
    double locationNs = 0;
    double ns = 0;
};

LoaderPart partAt(const Run &run, const Location &location)
{
    if (location.line == location.source)
        return {location.line, location.lineFunction.starts_with('<') ? "" : std::string_view(location.lineFunction)};
    const std::string_view made = lineThatMakes(run, location);
    return {made.empty() ? location.line : made, location.transform.empty() ? location.function : location.transform};
}

std::optional<LoaderPart> costliestPartOf(const Views &views)
{
    const Profile &profile = views.profile();
    const LineCosts &costs = lineCostsOf(*views.table(View::Lines));
    std::vector<double> ofLocation(profile.locations.size());
    for (const LineTime &time : lineTimesIn(profile, costs.covered.steps)) {
        if (profile.steps[time.step].phase == Phase::Data)
            ofLocation[time.location] += costs.timesNs[&time - profile.lineTimes.data()];
    }
    std::map<std::pair<std::string_view, std::string_view>, LoaderPart> parts;
    for (LocationId id = 1; id < std::ssize(ofLocation); ++id) {
        const Location &location = profile.locations[id];
        const LoaderPart one =
            profile.run.origin == Origin::Trace ? LoaderPart{{}, location.function} : partAt(profile.run, location);
        LoaderPart &part = parts.try_emplace({one.source, one.name}, one).first->second;
        part.ns += ofLocation[id];
        if (ofLocation[id] > part.locationNs)
            std::tie(part.location, part.locationNs) = std::pair(id, ofLocation[id]);
    }
    const auto most = std::ranges::max_element(parts, {}, [](const auto &entry) { return entry.second.ns; });
    return most == parts.end() || most->second.ns <= 0 ? std::nullopt : std::optional(most->second);
}

// Workers that are waited for are busy all the time, so together they need that many iterations for a batch.
std::string actionFor(const Run &run, double waitNs, double wholeNs)
{
    constexpr double mostWorkers = 64;
    if (run.loaderWorkers == notMeasured)
        return "Raise num_workers, or do less work per sample.";
    const double loadNs = run.loaderWorkers == 0 ? waitNs : static_cast<double>(run.loaderWorkers) * wholeNs;
    const std::int64_t needed =
        std::max<std::int64_t>(std::llround(std::min(std::ceil(loadNs / std::max(wholeNs - waitNs, 1.0)), mostWorkers)),
                               run.loaderWorkers + 1);
    const std::string action =
        std::format("Set num_workers={}, which would save at most {}.", needed, formatted(Unit::Nanoseconds, waitNs));
    // The model needs one too, or on the CPU as many as it has threads.
    const std::int64_t wanted = needed + (run.device == "cpu" ? std::max(run.threads, 1) : 1);
    return run.processors == notMeasured || wanted <= run.processors
               ? action
               : std::format("{} With only {}, also do less work per sample.", action, counted(run.processors, "core"));
}

} // namespace

std::optional<Finding> findingOfLoader(const Views &views)
{
    constexpr double leastSharePct = 15;
    const Run &run = views.profile().run;
    const std::int32_t module = moduleOfPhase(views.profile(), Phase::Data);
    const Table &tree = *views.table(View::Tree);
    const auto data = std::ranges::find(tree.rows, dataPath, &Row::path);
    if (module < 0 || data == tree.rows.end() || data->totalPct < leastSharePct)
        return std::nullopt;
    // The first batch also waits for the workers to start.
    const StepSpan later{warmupOf(views).end, lineCostsOf(*views.table(View::Lines)).covered.steps.end};
    Figure laterWaitNs;
    for (std::int32_t step = later.first; step < later.end && later.first > 0; ++step)
        add(laterWaitNs,
            views.profile().steps[step].phase == Phase::Data ? figure(views.profile().stepTimes.ns[step]) : 0);
    if (later.first > 0 && percentOf(laterWaitNs, recordedTimeOf(views.profile(), {later})) < leastSharePct)
        return std::nullopt;
    const auto waitNs = static_cast<double>(data->totalTimeNs.value_or(0));
    const auto wholeNs = static_cast<double>(tree.wholeNs.value_or(0));
    const std::string workers =
        run.loaderWorkers == notMeasured ? "" : std::format(", with num_workers={}", run.loaderWorkers);
    Finding finding{FindingKind::DataWait,
                    std::format("Waiting for the DataLoader takes {:.0f}% of the time ({}){}.",
                                data->totalPct.value_or(0), formatted(Unit::Nanoseconds, waitNs), workers),
                    linksTo({&*data}, 1), actionFor(run, waitNs, wholeNs), data->totalTimeNs};
    if (run.loaderWorkers != 0 && !run.hasWorkerSamples) {
        if (run.origin == Origin::Python)
            finding.text += " Its workers started before the recording, so their work was not measured.";
    } else if (const std::optional<LoaderPart> part = costliestPartOf(views)) {
        const std::string line = shortSource(part->source);
        finding.source = part->source;
        finding.text += std::format(" The costliest part is {}{}{}: {:.0f}% of the wait.", part->name,
                                    part->name.empty() || line.empty() ? "" : " at ", line, 100 * part->ns / waitNs);
        finding.links.push_back({line.empty() ? std::string(part->name) : line,
                                 {.kind = Subject::Kind::Function, .location = part->location}});
    }
    return finding;
}

} // namespace lscope
