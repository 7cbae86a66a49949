#include "analysis/experiments/tuning.h"

#include "analysis/figures/blocks.h"
#include "analysis/figures/load.h"
#include "analysis/figures/roofline.h"
#include "analysis/figures/totals.h"
#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"

#include <format>
#include <map>

namespace lscope {
namespace {

constexpr double mostErrorPct = 10;

// Emulated products would use up the budget, so the device's rate answers where it can.
std::string whyNotToTry(const Changes &changes, const Profile &original)
{
    constexpr double farSlower = 2;
    const PeakRates &rates = original.run.peakRates;
    const std::string reason =
        isOneOf(changes.front(), "bfloat16 float16") ? whyTypeIsSlow(rates, changes.front()) : "";
    if (reason.empty())
        return {};
    // A product with a vector has a kernel of its own, which the rate says nothing of.
    const Roofline roofline(original);
    double macs = 0;
    for (const auto *operators : {&original.operators, &original.backwardOperators}) {
        for (const Operator &op : *operators) {
            Row row;
            roofline.addTo(row, op);
            macs += row.computeLimitedNs > 0 ? static_cast<double>(op.macs) : 0;
        }
    }
    const double ns =
        1e9 * macs / static_cast<double>(original.run.isRecording ? std::max<std::size_t>(original.iterations(), 1) : 1)
        / rates.rateOf(changes.front())->matrixMacsPerSecond;
    return ns > farSlower * static_cast<double>(timeOf(original).value_or(0)) ? reason : "";
}

bool isWinner(const TuningRow &row)
{
    return row.verdict == Verdict::Faster && !row.spoilsOutputs;
}

// The best single change of each family.
Changes winnersOf(const Tuning &tuning)
{
    std::map<std::string_view, const TuningRow *> best;
    for (const TuningRow &row : tuning.rows) {
        if (row.changes.size() != 1 || !isWinner(row))
            continue;
        const TuningRow *&rival = best[familyOf(row.name)];
        rival = rival != nullptr && rival->speedup > row.speedup ? rival : &row;
    }
    Changes winners;
    for (const TuningRow &row : tuning.rows) {
        if (row.changes.size() == 1 && best[familyOf(row.name)] == &row)
            winners.push_back(row.name);
    }
    return inTableOrder(winners);
}

class Tuner
{
public:
    explicit Tuner(const TuningRequest &request)
        : m_request(request)
        , m_originalNs(timeOf(request.original))
    {
        const bool hasOutputs = !request.original.outputSample.empty();
        add({.name = "none",
             .timeNs = m_originalNs,
             .speedup = 1,
             .peakBytes = peakOf(request.original).bytes,
             .outputErrorPct = hasOutputs ? std::optional(0.0) : std::nullopt,
             .reservedBytes = figure(request.original.run.reservedBytes)});
    }

    Tuning run()
    {
        const ScriptFacts *script = m_request.script;
        const Views views({std::shared_ptr<void>(), &m_request.original});
        const Changes candidates = script ? scriptCandidatesFor(views, *script, m_request.cores)
                                          : candidatesFor(m_request.original, m_request.cores);
        const bool compiles = script ? isWorthCompiling(views, *script) : m_request.canCompile;
        // Compiling takes most of a minute, so the others leave it more than one share.
        const std::size_t laterShares = !compiles ? 1 : script ? 3 : 8;
        for (std::size_t left = candidates.size(); const std::string &change : candidates)
            attempt({change}, left-- + laterShares);
        if (const Changes winners = winnersOf(m_tuning); winners.size() > 1)
            attempt(winners, laterShares);
        // Each compilation is slow, so the one that may win goes first.
        if (Changes winners = winnersOf(m_tuning); compiles && !winners.empty()) {
            winners.emplace_back("compile");
            attempt(winners, 2);
        }
        if (compiles)
            attempt({"compile"}, 1);
        m_tuning.isFinished = true;
        return std::move(m_tuning);
    }

private:
    void attempt(const Changes &changes, std::size_t shares)
    {
        const double mostSeconds = m_request.script ? 30 : 6;
        const Run &original = m_request.original.run;
        const Edit edit =
            m_request.script ? editFor(changes, *m_request.script, original) : Edit{codeFor(changes, original)};
        TuningRow row{.changes = changes, .name = joined(changes, "+"), .code = edit.code, .source = edit.source};
        const double left = m_request.secondsLeft();
        row.outcome = left <= 0 ? timeIsUp : whyNotToTry(changes, m_request.original);
        try {
            // Half of a share is for loading, warming up and the other passes.
            if (row.outcome.empty())
                fillIn(row, m_request.attempt(changes, std::min(left / static_cast<double>(2 * shares), mostSeconds)),
                       m_originalNs);
        } catch (const Error &error) {
            if (error.problem().kind != ProblemKind::Failed || error.problem().cause == Cause::DeviceLost)
                throw;
            row.outcome = error.problem().message;
        }
        if (row.verdict == Verdict::Slower && row.outcome.empty())
            row.outcome = whyTypeIsSlow(m_request.original.run.peakRates, changes.front());
        add(std::move(row));
    }

    void add(TuningRow row)
    {
        m_tuning.rows.push_back(std::move(row));
        if (m_request.onRow)
            m_request.onRow(m_tuning);
    }

    const TuningRequest &m_request;
    Figure m_originalNs;
    Tuning m_tuning;
};

// What a row costs, for ranking those that fit. A dry run has no time, but checkpointing repeats MACs.
auto costOf(const TuningRow &row)
{
    const bool changesNumbers = std::ranges::count(row.changes, "bfloat16") > 0;
    return std::tuple(!row.changes.empty(), row.timeNs.value_or(0), std::round(row.macsChangePct.value_or(0) * 100),
                      changesNumbers, row.changes.size());
}

Figure neededBytesOf(const TuningRow &row)
{
    return row.reservedBytes ? row.reservedBytes : row.peakBytes;
}

std::string conclusionOfFitting(const Tuning &tuning, const FitGoal &goal)
{
    const std::vector<TuningRow> rows = rankedRows(tuning);
    if (rows.empty())
        return {};
    const TuningRow &first = rows.front();
    const std::string need = formattedBytes(neededBytesOf(first).value_or(0));
    if (first.fits == true && first.changes.empty())
        return std::format("It fits {} as it is, and needs {}.", goal.name, need);
    if (first.fits == true && !first.spoilsOutputs) {
        const std::string cost = first.speedup ? std::format(" It then runs {:.2f} times as fast.", *first.speedup)
                                 : first.macsChangePct > 0.05
                                     ? std::format(" That costs {:.0f}% more MACs.", first.macsChangePct.value_or(0))
                                     : "";
        return std::format("{}{} makes it fit {}, using {}.{}", tuning.isFinished ? "" : "So far, ", first.name,
                           goal.name, need, cost);
    }
    if (!tuning.isFinished || !neededBytesOf(first) || !goal.limitBytes)
        return std::format("{} made it fit {}.", tuning.isFinished ? "None of these changes" : "So far, nothing has",
                           goal.name);
    return std::format("None of these changes makes it fit {}. The closest, {}, needs {}, which is {} too much. {}",
                       goal.name, first.name, need, formattedBytes(neededBytesOf(first).value_or(0) - *goal.limitBytes),
                       goal.holders);
}

std::string conclusionOfTiming(const Tuning &tuning)
{
    const TuningRow *best = bestOf(tuning);
    if (!best && !tuning.isFinished)
        return "Nothing has made it clearly faster so far.";
    if (!best) {
        return tuning.original && tuning.original->run.isRecording
                   ? "None of these changes made the script clearly faster. The findings name its most expensive lines."
                   : "None of these changes made the model clearly faster.";
    }
    const bool hasLosses = tuning.original && tuning.original->run.outputShapes == lossesAsOutputs;
    return std::format("{}{} makes it {:.2f} times as fast{}.", tuning.isFinished ? "" : "So far, ", best->name,
                       best->speedup.value_or(1),
                       best->outputErrorPct > 0
                           ? std::format(", and changes the {} by ", hasLosses ? "losses" : "outputs")
                                 + errorText(best->outputErrorPct.value_or(0))
                           : "");
}

} // namespace

void fillIn(TuningRow &row, const Attempt &attempt, Figure originalNs)
{
    const auto speedupFor = [](double changePct) { return 100 / (100 + changePct); };
    row.speedup = speedupFor(attempt.time.pct);
    row.timeNs = std::llround(static_cast<double>(originalNs.value_or(0)) / speedupFor(attempt.time.pct));
    if (attempt.time.lowPct && attempt.time.highPct) {
        row.lowSpeedup = speedupFor(*attempt.time.highPct);
        row.highSpeedup = speedupFor(*attempt.time.lowPct);
    }
    row.verdict = attempt.time.verdict();
    row.peakBytes = attempt.peakBytes;
    row.outputErrorPct = attempt.outputError.relativePct;
    row.outcome = row.outputErrorPct > mostErrorPct
                      ? std::format("This change alters the {} too much.", attempt.outputError.subject)
                      : attempt.outputError.whyNone;
    row.spoilsOutputs = !row.outcome.empty();
    row.before = attempt.before;
    row.after = attempt.after;
    if (attempt.after)
        row.reservedBytes = figure(attempt.after->run.reservedBytes);
    if (!attempt.after || !attempt.after->run.isRecording || row.lowSpeedup || !row.outcome.empty())
        return;
    if (isFarSlower(*attempt.before, *attempt.after)) {
        row.verdict = Verdict::Slower;
        row.outcome = "This change was far slower in its recording, so it was not timed against the original.";
    } else {
        row.outcome =
            "The script ended too soon for interleaved timing, so there is no confidence interval. Let it run longer.";
    }
}

Figure timeOf(const Profile &profile)
{
    return profile.run.isRecording ? recordedTimeOf(profile, coveredBy(profile, {}, Values::Pass))
                                   : plainPassOf(profile).median;
}

Tuning tune(const TuningRequest &request)
{
    return Tuner(request).run();
}

std::vector<TuningRow> rankedRows(const Tuning &tuning)
{
    std::vector<TuningRow> rows = tuning.rows;
    if (!tuning.goal) {
        std::ranges::stable_sort(rows, std::ranges::greater(), [](const TuningRow &row) {
            return std::tuple(row.speedup && !row.spoilsOutputs, row.speedup);
        });
        return rows;
    }
    std::ranges::stable_sort(rows, {}, [](const TuningRow &row) {
        const bool fits = row.fits.value_or(false);
        return std::tuple(row.spoilsOutputs, !fits, fits ? costOf(row) : costOf({}),
                          neededBytesOf(row).value_or(std::numeric_limits<std::int64_t>::max()));
    });
    return rows;
}

const TuningRow *bestOf(const Tuning &tuning)
{
    for (const TuningRow &row : rankedRows(tuning)) {
        if (tuning.goal ? row.fits == true && !row.spoilsOutputs : isWinner(row))
            return row.changes.empty() ? nullptr : &*std::ranges::find(tuning.rows, row.name, &TuningRow::name);
    }
    return nullptr;
}

std::string resultText(const TuningRow &row)
{
    if (const Figure bytes = neededBytesOf(row); row.fits && bytes)
        return printable(std::format("{}: it needs {}, and {}", row.name, formattedBytes(*bytes),
                                     *row.fits ? "fits" : "does not fit"));
    return printable(row.speedup ? std::format("{}: {:.2f} times as fast", row.name, *row.speedup)
                                 : row.name + ": " + row.outcome);
}

std::string conclusionOf(const Tuning &tuning)
{
    if (tuning.goal)
        return conclusionOfFitting(tuning, *tuning.goal);
    if (tuning.isFinished && tuning.rows.size() == 1)
        return "None of the changes that Layerscope can try would matter here. The findings show where the time goes.";
    const auto wasMeasured = [](const TuningRow &row) { return !row.changes.empty() && row.speedup.has_value(); };
    if (tuning.isFinished && std::ranges::none_of(tuning.rows, wasMeasured))
        return "No change could be measured. Each row's outcome gives the reason.";
    // Only the original tells of other programs, since a change may add workers of its own.
    const bool wasBusy = tuning.original && tuning.original->run.isRecording && loadOf(*tuning.original).isBusy;
    return wasBusy ? busyTurnsNote + (' ' + conclusionOfTiming(tuning)) : conclusionOfTiming(tuning);
}

} // namespace lscope
