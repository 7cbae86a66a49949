#include "analysis/figures/ranges.h"
#include "analysis/figures/rowsums.h"
#include "analysis/findings/findingparts.h"
#include "analysis/tables/lineviews.h"
#include "base/strings.h"

#include <format>
#include <set>
#include <utility>

namespace lscope {
namespace {

constexpr std::size_t mostHotLines = 3;
constexpr std::size_t mostSyncLines = 2;

// The work of one line within one module. The figures are for one iteration.
struct Spot
{
    LocationId location = 0; // the costliest
    double locationNs = -1;
    std::int32_t module = 0;
    double ns = 0;
    double backwardNs = 0;
    double warmupNs = 0;
    double operatorNs = 0;
    double bareWorkNs = 0;     // in kernels that no operator runs
    double hostOperatorNs = 0; // on a GPU: in operators that launched nothing
    double operatorCount = 0;
    std::map<std::string_view, double> counts; // by the operator's name, without its namespace

    double shareOf(std::string_view names) const
    {
        double count = 0;
        for (const auto &[name, ofName] : counts)
            count += isOneOf(name, names) ? ofName : 0;
        return count / std::max(operatorCount, 1.0);
    }
};

struct SyncSpot
{
    LocationId location = 0;
    double count = 0;
    double waitNs = 0;
    double idleNs = 0;
    std::map<TextId, std::int64_t> counts; // by operator

    // Without the waits, the GPU would still have had the work that the host was ahead by.
    double gainNs() const { return std::min(waitNs, idleNs); }
};

std::string actionForLoop(const Spot &spot, const std::set<std::string_view> &ofFunction)
{
    const auto functionRuns = [&](std::string_view names) {
        return std::ranges::any_of(ofFunction, [&](std::string_view name) { return isOneOf(name, names); });
    };
    const bool averages = functionRuns("lerp_") || (functionRuns("mul mul_") && functionRuns("add_ copy_"));
    if (spot.shareOf("detach") > 0.8) {
        return std::format(
            "If the line calls state_dict(), which detaches every tensor, call it once, outside the loop.{}",
            averages ? " Then update all tensors at once with torch._foreach_lerp_." : "");
    }
    if (spot.shareOf("item _local_scalar_dense is_nonzero") > 0.4)
        return "Compute on the whole tensor and read only the result, or read all values with one tolist().";
    if (spot.shareOf("select slice index") > 0.15 || spot.shareOf("unbind") > 0) // a loop over a tensor unbinds it once
        return "Apply the operators to the whole batch at once, or use torch.vmap.";
    if (averages && spot.shareOf("lerp_ mul mul_ add_ copy_") > 0.5)
        return "For a moving average of parameters, use torch._foreach_lerp_ on lists of them.";
    if (spot.shareOf("norm linalg_vector_norm pow square") > 0.15)
        return "For a norm of many tensors, use torch.nn.utils.get_total_norm or torch._foreach_norm.";
    const auto commonest = std::ranges::max_element(spot.counts, {}, [](const auto &entry) { return entry.second; });
    if (isOneOf(commonest->first, "add_ sub_ mul_ div_ copy_ zero_ addcmul_ addcdiv_ sqrt_"))
        return std::format("Use torch._foreach_{} on lists of the tensors.", commonest->first);
    return "Work on one larger tensor, use the torch._foreach_ functions, or fuse the loop with torch.compile.";
}

std::string_view actionForSync(std::string_view op)
{
    if (op.empty())
        return "Remove that synchronisation, unless you need it for timing.";
    if (isOneOf(op, "item _local_scalar_dense"))
        return "Keep the values in a tensor on the GPU, and read them only every N iterations.";
    if (isOneOf(op, "is_nonzero equal allclose"))
        return "Do not branch on a tensor's value: use torch.where, or check only every N iterations.";
    if (isOneOf(op, "to _to_copy copy_ cpu cuda"))
        return "Copy to the GPU from pinned memory with non_blocking=True, and copy back only every N iterations.";
    return "An output with a data-dependent shape makes the CPU wait. Keep the shape fixed, with a mask or "
           "torch.where.";
}

class LineFinder
{
public:
    explicit LineFinder(const Views &views)
        : m_profile(views.profile())
        , m_lines(*views.table(View::Lines))
        , m_modules(*views.folded(false).table(View::Tree))
        , m_costs(lineCostsOf(m_lines))
        , m_warmup(warmupOf(views))
        , m_wholeNs(static_cast<double>(m_lines.wholeNs.value_or(0)))
        , m_each(1 / static_cast<double>(m_costs.covered.iterations))
    {
        findWholePrograms();
    }

    std::vector<Finding> hotLines()
    {
        std::vector<Finding> findings;
        if (m_wholeNs > 0 && m_profile.run.origin == Origin::Python) {
            gatherSpots();
            findBareWork();
        }
        for (const auto &[key, spot] : m_spots) {
            if (std::optional<Finding> finding = findingOf(spot))
                findings.push_back(std::move(*finding));
        }
        std::ranges::stable_sort(findings, std::ranges::greater(), &Finding::gainNs);
        std::set<std::string> named; // the copies of a block share their lines
        std::erase_if(findings, [&](const Finding &finding) { return !named.insert(finding.links[0].label).second; });
        findings.resize(std::min(findings.size(), mostHotLines));
        return findings;
    }

    std::vector<Finding> syncs() const
    {
        constexpr double leastShare = 0.02;
        constexpr double manySyncs = 4;
        std::map<std::pair<Key, TextId>, SyncSpot> byLine;
        for (const Sync &sync : m_profile.syncs) {
            if (!m_costs.covered.steps.contains(sync.step))
                continue;
            SyncSpot &spot = byLine[{keyOf(sync.location), sync.location == 0 ? sync.op : 0}];
            spot.location = sync.location;
            spot.count += m_each;
            spot.waitNs += m_each * static_cast<double>(figure(sync.waitNs).value_or(0));
            spot.idleNs += m_each * static_cast<double>(figure(sync.idleNs).value_or(0));
            ++spot.counts[sync.op];
        }
        std::vector<const SyncSpot *> spots;
        for (const auto &[key, spot] : byLine) {
            if (spot.count >= manySyncs - m_each / 2 || (m_wholeNs > 0 && spot.gainNs() >= leastShare * m_wholeNs))
                spots.push_back(&spot);
        }
        std::ranges::stable_sort(spots, std::ranges::greater(),
                                 [](const SyncSpot *spot) { return std::pair(spot->gainNs(), spot->count); });
        std::vector<Finding> findings;
        for (const SyncSpot *spot : std::span(spots).first(std::min(spots.size(), mostSyncLines)))
            findings.push_back(findingOf(*spot));
        return findings;
    }

private:
    using Key = std::pair<std::string_view, std::string_view>; // a line, and perhaps a function within it

    // A line such as trainer.train() runs everything, so its functions say more.
    void findWholePrograms()
    {
        std::map<std::string_view, std::set<Phase>> phases;
        std::vector<unsigned> seen(m_profile.locations.size());
        for (const LineTime &time : m_profile.lineTimes) {
            const Phase phase = m_profile.steps[time.step].phase;
            const Location &location = m_profile.locations[time.location];
            const unsigned bit = 1U << static_cast<unsigned>(phase);
            if ((std::exchange(seen[time.location], seen[time.location] | bit) & bit) == 0
                && location.line != location.source)
                phases[location.line].insert(phase);
        }
        for (const auto &[line, ofLine] : phases) {
            if (ofLine.contains(Phase::Forward) && ofLine.contains(Phase::Other))
                m_wholePrograms.insert(line);
        }
    }

    bool isWithinProgram(const Location &location) const
    {
        return location.line.empty() || m_wholePrograms.contains(location.line);
    }

    Key keyOf(LocationId id) const
    {
        const Location &location = m_profile.locations[id];
        return {location.line, isWithinProgram(location) ? std::string_view(location.definition) : ""};
    }

    // "train.py:41", or with a library's function: "train.py:90, in Trainer.log,"
    std::string nameOf(LocationId id) const
    {
        const Location &location = m_profile.locations[id];
        if (location.line.empty())
            return location.function.empty() ? "The program" : location.function;
        const bool isWithin = isWithinProgram(location) && location.line != location.source;
        return shortSource(location.line) + (isWithin ? std::format(", in {},", location.function) : "");
    }

    std::string_view eachIteration() const { return m_each < 1 ? " in each iteration" : ""; }

    // Null for the loader's work and for collectives, which have findings of their own.
    Spot *spotFor(std::int32_t step, LocationId location)
    {
        const Step &info = m_profile.steps[step];
        if (location == 0 || info.phase == Phase::Data || m_profile.modules[info.module].path == communicationPath)
            return nullptr;
        if (m_lastSpot == nullptr || m_lastPlace != std::pair(location, info.module))
            m_lastSpot = &m_spots[{keyOf(location), info.module}];
        m_lastPlace = {location, m_lastSpot->module = info.module};
        return m_lastSpot;
    }

    void gatherSpots()
    {
        std::map<std::pair<Spot *, LocationId>, double> ofLocation;
        for (const LineTime &time : lineTimesIn(m_profile, m_costs.covered.steps)) {
            if (Spot *spot = spotFor(time.step, time.location)) {
                const double ns = m_costs.timesNs[&time - m_profile.lineTimes.data()];
                (m_profile.steps[time.step].phase == Phase::Backward ? spot->backwardNs : spot->ns) += ns;
                spot->warmupNs += m_warmup.contains(time.step) ? ns : 0;
                if (const double sum = ofLocation[{spot, time.location}] += ns; sum > spot->locationNs)
                    std::tie(spot->location, spot->locationNs) = std::pair(time.location, sum);
            }
        }
        for (const Operator &op : operatorsIn(m_profile.operators, m_costs.covered.steps)) {
            if (Spot *spot = spotFor(op.step, op.location)) {
                const double ns = m_each * static_cast<double>(figure(op.timeNs).value_or(0));
                const std::string_view name = unqualified(m_profile.text(op.name));
                spot->operatorCount += m_each;
                spot->operatorNs += ns;
                spot->hostOperatorNs += op.kernelNs == 0 ? ns : 0;
                spot->counts[name] += m_each;
                if (m_profile.steps[op.step].phase != Phase::Optimizer) // Adam keeps moving averages too
                    m_ofFunction[m_profile.locations[op.location].definition].insert(name);
            }
        }
    }

    // A layer that is called often runs many operators too, and an optimiser's loop is PyTorch's.
    bool isLoop(const Spot &spot) const
    {
        constexpr double fewestOperators = 100;
        constexpr double fewestInEachCall = 50;
        constexpr double longestSmallNs = 100'000;
        const Row &module = m_modules.rows[spot.module];
        return spot.operatorCount >= fewestOperators && spot.ns < longestSmallNs * spot.operatorCount
               && spot.operatorCount >= fewestInEachCall * static_cast<double>(module.calls.value_or(0))
               && (module.path != "(optimizer)" || m_profile.locations[spot.location].function.ends_with(".step"));
    }

    std::optional<Finding> findingOf(const Spot &spot)
    {
        constexpr double leastLoopShare = 0.02;
        constexpr double leastShare = 0.08;
        constexpr double leastNs = 1e6;
        const Location &location = m_profile.locations[spot.location];
        const double ns = spot.ns + spot.backwardNs;
        const bool isInLoop = isLoop(spot);
        if (ns < leastNs || spot.warmupNs > 0.8 * ns || ns < (isInLoop ? leastLoopShare : leastShare) * m_wholeNs
            || spot.location == 0)
            return std::nullopt;
        const std::string name = nameOf(spot.location);
        const std::string cost =
            std::format("{}, {:.0f}% of the time", formatted(Unit::Nanoseconds, ns), 100 * ns / m_wholeNs);
        const bool isOutside = m_modules.rows[spot.module].path == "(other)";
        Finding finding{FindingKind::HotLine, {}, linkToCode(m_profile, spot.location), {}, std::llround(ns), {},
                        location.line};
        if (isWithinProgram(location) && location.line != location.source)
            finding.links = {{location.function, {.kind = Subject::Kind::Function, .location = spot.location}}};
        if (isInLoop) {
            finding.text =
                std::format("{} runs {}{} ({}).", name, counted(std::llround(spot.operatorCount), "small operator"),
                            eachIteration(), cost);
            finding.action = actionForLoop(spot, m_ofFunction[location.definition]);
        } else if (m_profile.run.isRecording && isOutside && 2 * spot.hostOperatorNs > ns) {
            finding.text = std::format("{} builds tensors on the CPU while the GPU waits ({}).", name, cost);
            finding.action = "Create the tensors on the GPU, or in a DataLoader worker.";
        } else if (m_profile.run.isRecording && 2 * (spot.operatorNs + spot.bareWorkNs + spot.backwardNs) < ns) {
            const bool namesFunction = location.line != location.source && !isWithinProgram(location);
            finding.text = std::format("{} spends its time outside PyTorch's operators{} ({}).", name,
                                       namesFunction ? ", most of all in " + location.function : "", cost);
            finding.action = isOutside
                                 ? "Run that code less often, on another thread, or in a DataLoader worker."
                                 : "Move that code out of the forward pass, or rewrite it with tensor operations.";
        } else {
            return std::nullopt;
        }
        return finding.links.empty() ? std::nullopt : std::optional(finding);
    }

    // Compiled code and a library's own kernels compute with no operator running, but they allocate or launch.
    void findBareWork()
    {
        const auto mark = [&](std::int32_t step) {
            for (const LineTime &time : lineTimesIn(m_profile, {step, step + 1})) {
                if (Spot *spot = m_costs.timesNs[&time - m_profile.lineTimes.data()] > 0 ? spotFor(step, time.location)
                                                                                         : nullptr)
                    spot->bareWorkNs += m_costs.timesNs[&time - m_profile.lineTimes.data()];
            }
        };
        constexpr std::int64_t fewestBytes = 1024;
        for (std::int32_t step = m_costs.covered.steps.first; step < m_costs.covered.steps.end; ++step) {
            const Step &info = m_profile.steps[step];
            const bool hasOperators = !operatorsIn(m_profile.operators, {step, step + 1}).empty();
            const bool works = std::max(info.memory.layerBytes, info.memory.scratchBytes) >= fewestBytes
                               || std::ranges::binary_search(m_profile.kernels, step, {}, &Kernel::step);
            if (m_profile.text(info.op).starts_with(compiledKernelPrefix)
                || (works && info.phase != Phase::Backward && !hasOperators))
                mark(step);
        }
    }

    Finding findingOf(const SyncSpot &spot) const
    {
        const TextId op =
            std::ranges::max_element(spot.counts, {}, [](const auto &entry) { return entry.second; })->first;
        const std::string times = spot.count < 1 - m_each / 2 ? "in some iterations"
                                  : spot.count < 1.5
                                      ? "once" + std::string(eachIteration())
                                      : counted(std::llround(spot.count), "time") + std::string(eachIteration());
        const std::string idle =
            m_wholeNs > 0 ? std::format(" The GPU is then idle for {}.", formatted(Unit::Nanoseconds, spot.idleNs))
                          : "";
        return {FindingKind::Sync,
                std::format("{} makes the CPU wait for the GPU {}{}.{}", nameOf(spot.location), times,
                            op == 0 ? "" : std::format(", in {}", m_profile.text(op)), idle),
                linkToCode(m_profile, spot.location),
                std::string(actionForSync(unqualified(m_profile.text(op)))),
                m_wholeNs > 0 ? Figure(std::llround(spot.gainNs())) : Figure(),
                {},
                m_profile.locations[spot.location].line};
    }

    const Profile &m_profile;
    const Table &m_lines;
    const Table &m_modules;
    const LineCosts &m_costs;
    StepSpan m_warmup;
    double m_wholeNs;
    double m_each; // one iteration's share of the covered steps
    std::set<std::string_view> m_wholePrograms;
    std::map<std::pair<Key, std::int32_t>, Spot> m_spots;
    std::map<std::string_view, std::set<std::string_view>> m_ofFunction; // the operators that it runs
    Spot *m_lastSpot = nullptr;
    std::pair<LocationId, std::int32_t> m_lastPlace;
};

} // namespace

StepSpan warmupOf(const Views &views)
{
    const std::vector<StepSpan> iterations = iterationsOf(views.profile());
    return views.steps() || views.profile().run.warmup > 0 || iterations.size() < 3 ? StepSpan() : iterations.front();
}

std::vector<Finding::Link> linkToCode(const Profile &profile, LocationId location)
{
    const Location &code = profile.locations[location];
    if (!code.line.empty())
        return {{shortSource(code.line), {.kind = Subject::Kind::Line, .location = location}}};
    if (!code.function.empty())
        return {{code.function, {.kind = Subject::Kind::Function, .location = location}}};
    return {};
}

std::vector<Finding> findingsOfLines(const Views &views)
{
    if (views.profile().run.origin == Origin::File)
        return {};
    LineFinder finder(views);
    std::vector<Finding> findings = finder.hotLines();
    std::ranges::move(finder.syncs(), std::back_inserter(findings));
    return findings;
}

} // namespace lscope
