#include "engine/filetuning.h"

#include "analysis/blocks.h"
#include "base/error.h"
#include "base/strings.h"

#include <condition_variable>
#include <thread>

namespace lscope {
namespace {

using TimePoint = std::chrono::steady_clock::time_point;

// Stopped by the job, and at the deadline.
ProfilePair profileUntil(TimePoint deadline, Engine &engine, const InTurn &request, const std::string &name,
                         const Job &job)
{
    const std::stop_source stop;
    const std::stop_callback forward(job.stop, [source = stop]() mutable { source.request_stop(); });
    const std::jthread timer([deadline, source = stop](const std::stop_token &isDone) mutable {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_until(lock, isDone, deadline, [] { return false; });
        source.request_stop();
    });
    try {
        return engine.profileInTurn(request, {stop.get_token(), [&](const Progress &progress) {
                                                  job.report("Trying " + name, progress.fraction);
                                              }});
    } catch (const Error &error) {
        job.throwIfStopped();
        if (error.problem().kind == ProblemKind::Cancelled)
            throw Error(timeIsUp, "");
        throw;
    }
}

} // namespace

Tuning tuneFile(Engine &engine, Settings settings, double seconds, const Job &job,
                const std::function<void(const Tuning &)> &onRow)
{
    using Seconds = std::chrono::duration<double>;
    const TimePoint deadline =
        TimePoint::clock::now() + std::chrono::duration_cast<TimePoint::duration>(Seconds(seconds));
    settings.optimized = false;
    settings.kernels = false; // Kineto would slow every later launch
    settings.ratesHalfTypes = true;
    const auto kept = std::make_shared<const Profile>(engine.profile(settings, job));
    const Profile &original = *kept;
    settings.ratesHalfTypes = false;
    // So that no trial searches for them again, or finds others.
    settings.inputs.clear();
    for (const Input &input : original.run.inputs)
        settings.inputs.push_back(input.name + '=' + input.text);

    const auto attempt = [&](const Changes &changes, double timedSeconds) {
        ProfilePair pair = profileUntil(deadline, engine, {settings, withChanges(settings, changes), {}, timedSeconds},
                                        joined(changes, "+"), job);
        const auto before = std::make_shared<const Profile>(std::move(pair.before));
        const auto after = std::make_shared<const Profile>(std::move(pair.after));
        return Attempt{
            pairedChange(*before, *after), peakOf(*after).bytes,
            outputErrorOf(before->outputSample, before->run.outputShapes, after->outputSample, after->run.outputShapes),
            before, after};
    };
    const auto withOriginal = [&](Tuning tuning) {
        tuning.original = kept;
        return tuning;
    };
    return withOriginal(tune({original, engine.machine(job).cores, false,
                              [&] { return Seconds(deadline - TimePoint::clock::now()).count(); }, attempt,
                              [&](const Tuning &soFar) { onRow(withOriginal(soFar)); }}));
}

} // namespace lscope
