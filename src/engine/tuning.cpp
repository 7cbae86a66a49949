#include "engine/tuning.h"

#include "analysis/experiments/fitting.h"
#include "analysis/figures/blocks.h"
#include "base/error.h"
#include "base/strings.h"

#include <condition_variable>
#include <format>
#include <thread>

namespace lscope {
namespace {

using Seconds = std::chrono::duration<double>;
using SteadyClock = std::chrono::steady_clock;

// Runs the trials of one workload, each until the budget ends, or until it is plain that it hangs.
class Trials
{
public:
    Trials(Workload &workload, double seconds, const Job &job)
        : m_workload(workload)
        , m_job(job)
        , m_seconds(seconds)
        , m_original(std::make_shared<const Profile>(
              workload.run({.listsKernels = false, .ratesHalfTypes = true, .isTrial = true}, job)))
        , m_originalSeconds(Seconds(SteadyClock::now() - m_start).count())
    {}

    const std::shared_ptr<const Profile> &original() const { return m_original; }
    double secondsLeft() const { return m_seconds - Seconds(SteadyClock::now() - m_start).count(); }

    Error failureOf(const Profile &profile) const
    {
        const ScriptFacts *facts = m_workload.scriptFacts();
        return {profile.run.outcome == Outcome::OutOfMemory
                    ? "It ran out of memory."
                    : "The script failed. " + printable(facts ? facts->error : ""),
                "See the script's output for the cause."};
    }

    std::shared_ptr<const Profile> record(const Changes &changes, bool isLimited) const
    {
        std::shared_ptr<const Profile> profile;
        guarded(changes, 0, [&](const Job &job) {
            profile = std::make_shared<const Profile>(m_workload.run(variantOf(changes, !isLimited), job));
        });
        if (profile->run.outcome != Outcome::Done && profile->run.outcome != Outcome::OutOfMemory)
            throw failureOf(*profile);
        return profile;
    }

    Attempt attempt(const Changes &changes, double seconds, bool isUnlimited) const
    {
        ProfilePair pair;
        guarded(changes, seconds, [&](const Job &job) {
            pair = m_workload.runInTurn(variantOf({}, isUnlimited), variantOf(changes, isUnlimited), seconds, job);
        });
        const auto before = std::make_shared<const Profile>(std::move(pair.before));
        const auto after = std::make_shared<const Profile>(std::move(pair.after));
        if (after->run.outcome != Outcome::Done)
            throw failureOf(*after);
        PairedChange time = pairedChange(*before, *after);
        if (time.pairCount == 0) // it was only recorded
            time.pct = percentOf(timeOf(*after), timeOf(*before)).value_or(100) - 100;
        return {
            time, peakOf(*after).bytes,
            outputErrorOf(before->outputSample, before->run.outputShapes, after->outputSample, after->run.outputShapes),
            before, after};
    }

private:
    static Variant variantOf(const Changes &changes, bool isUnlimited)
    {
        return {.changes = changes, .listsKernels = false, .isTrial = true, .isUnlimited = isUnlimited};
    }

    void guarded(const Changes &changes, double timedSeconds, const std::function<void(const Job &)> &run) const
    {
        // A compiler may take any time, and a failed original says nothing of how long a whole run takes.
        const bool hasCap = std::ranges::count(changes, "compile") == 0 && m_original->run.outcome == Outcome::Done;
        const double left = secondsLeft();
        const double seconds = hasCap ? std::min(left, 15 + 6 * m_originalSeconds + 3 * timedSeconds) : left;
        if (seconds <= 0)
            throw Error(timeIsUp, "");
        const std::stop_source stop;
        const std::stop_callback forward(m_job.stop, [source = stop]() mutable { source.request_stop(); });
        const std::jthread timer([seconds, source = stop](const std::stop_token &isDone) mutable {
            std::mutex mutex;
            std::unique_lock lock(mutex);
            std::condition_variable_any().wait_for(lock, isDone, Seconds(seconds), [] { return false; });
            source.request_stop();
        });
        const std::string what =
            changes.empty() ? "Measuring the original" : "Trying " + printable(joined(changes, "+"));
        try {
            run({stop.get_token(), [&](const Progress &progress) { m_job.report(what, progress.fraction); }});
        } catch (const Error &error) {
            m_job.throwIfStopped();
            if (error.problem().kind != ProblemKind::Cancelled)
                throw;
            throw Error(
                seconds < left
                    ? std::format("The trial hung or was many times slower, and was stopped after {:.0f} s.", seconds)
                    : timeIsUp,
                "");
        }
    }

    Workload &m_workload;
    const Job &m_job;
    double m_seconds;
    SteadyClock::time_point m_start = SteadyClock::now();
    std::shared_ptr<const Profile> m_original;
    double m_originalSeconds;
};

} // namespace

Tuning tune(Workload &workload, std::optional<double> seconds, const Job &job,
            const std::function<void(const Tuning &)> &onRow)
{
    const bool isScript = workload.scriptFacts() != nullptr;
    const Trials trials(workload, seconds.value_or(isScript ? defaultScriptTuningSeconds : defaultTuningSeconds), job);
    const Run &run = trials.original()->run;
    if (run.outcome != Outcome::Done && run.outcome != Outcome::OutOfMemory)
        throw trials.failureOf(*trials.original());
    const ScriptFacts facts = isScript ? *workload.scriptFacts() : ScriptFacts();
    const auto withOriginal = [&](Tuning tuning) {
        tuning.original = trials.original();
        return tuning;
    };
    const auto showSoFar = [&](const Tuning &soFar) { onRow(withOriginal(soFar)); };
    if (isScript && (run.dryRun || workload.memoryLimit() || run.outcome == Outcome::OutOfMemory)) {
        constexpr double timedSeconds = 8;
        FittingRequest request{.original = trials.original(),
                               .script = facts,
                               .limitBytes = run.dryRun ? run.dryRun->capacityBytes : workload.memoryLimit(),
                               .record = std::bind_front(&Trials::record, &trials),
                               .onRow = showSoFar};
        if (!run.dryRun)
            request.attempt = [&](const Changes &changes) { return trials.attempt(changes, timedSeconds, true); };
        return withOriginal(makeItFit(request));
    }
    return withOriginal(
        tune({*trials.original(), workload.cores(job), workload.canCompile(), [&] { return trials.secondsLeft(); },
              [&](const Changes &changes, double timed) { return trials.attempt(changes, timed, false); }, showSoFar,
              isScript ? &facts : nullptr}));
}

} // namespace lscope
