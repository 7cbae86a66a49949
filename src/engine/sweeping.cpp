#include "engine/sweeping.h"

#include "analysis/experiments/throughput.h"
#include "base/error.h"
#include "base/strings.h"
#include "engine/fitsearch.h"
#include "profile/dimension.h"

#include <algorithm>
#include <bit>
#include <format>
#include <map>

namespace lscope {
namespace {

std::shared_ptr<const Profile> endedWell(Profile profile)
{
    const Run &run = profile.run;
    if (run.outcome == Outcome::Done)
        return std::make_shared<const Profile>(std::move(profile));
    const bool isOutOfMemory = run.outcome == Outcome::OutOfMemory;
    const std::string place = run.failedPath.value_or("");
    const std::string line = run.dryRun ? run.dryRun->failedSource : "";
    throw Error({.cause = isOutOfMemory ? Cause::OutOfMemory : Cause::Other,
                 .message = std::format("{}{}{}.", isOutOfMemory ? "Out of memory" : "The script failed",
                                        place.empty() ? "" : " in " + printable(place),
                                        line.empty() ? "" : " at " + printable(line)),
                 .hint = "See the script's output for the cause."});
}

class Sweeper
{
public:
    Sweeper(Workload &workload, const SweepRequest &request, const Job &job,
            const std::function<void(const Sweep &)> &onPoint)
        : m_workload(workload)
        , m_request(request)
        , m_job(job)
        , m_onPoint(onPoint)
    {}

    Sweep overValues()
    {
        Sweep sweep = emptySweep();
        for (const std::int64_t value : m_request.values) {
            measured(value, true);
            const auto done = std::span(m_request.values).first(sweep.points.size() + 1);
            sweep.points.clear();
            for (const std::int64_t earlier : done)
                sweep.points.push_back(m_points.at(earlier));
            dropMeaninglessThroughput(sweep.points);
            if (m_onPoint)
                m_onPoint(sweep);
        }
        const auto isResult = [](const SweepPoint &point) { return point.failure.empty() || point.isOutOfMemory; };
        if (std::ranges::none_of(sweep.points, isResult))
            throw Error(m_firstProblem);
        return sweep;
    }

    Sweep upToBudget()
    {
        std::int64_t best = largestSweptValue;
        // Peaks alone are quick to measure. A time budget then searches only what is left.
        if (m_request.memoryBudget || m_request.dryRun)
            best = largest(false, best);
        if (m_request.timeBudget && best > 0)
            best = largest(true, best);
        if (best > 0 && (m_request.dryRun || !m_request.wantsTimes) && !m_request.timeBudget)
            return resultUpTo(best);
        // The answer need not wait for the timing, which takes minutes on a large model.
        showSoFar(best);
        // On a GPU, many passes can run out of memory where two did not.
        if (best > 0 && !fits(measured(best, true), m_request))
            best = largest(true, best - 1);
        if (best == 0) {
            const SweepPoint &first = m_points.begin()->second;
            if (!first.failure.empty() && !first.isOutOfMemory)
                throw Error(m_firstProblem);
            throw Error(std::format("No value of {} fits. {}", m_request.dimension, whyNot(first, m_request)),
                        m_request.dryRun ? "Try a larger GPU." : "Raise the budget.");
        }
        // Some smaller sizes, to show the trend.
        constexpr int mostSmaller = 4;
        auto smaller = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(best / 2)));
        for (int count = 0; smaller > 0 && count < mostSmaller && !m_request.timeBudget; ++count, smaller /= 2) {
            showSoFar(best);
            measured(smaller, true);
        }
        Sweep sweep = resultUpTo(best);
        std::erase_if(sweep.points, [](const SweepPoint &point) { return !point.profile; });
        return sweep;
    }

private:
    Sweep emptySweep() const { return {.request = m_request, .lacksOptimizer = m_workload.lacksOptimizer()}; }

    void showSoFar(std::int64_t best) const
    {
        if (m_onPoint && best > 0)
            m_onPoint(resultUpTo(best));
    }

    // While the search goes on, nothing is claimed about the value after the last.
    void showProbes() const
    {
        Sweep sweep = resultUpTo(largestSweptValue);
        std::erase_if(sweep.points, [&](const SweepPoint &point) { return m_request.timeBudget && !point.timeNs; });
        if (m_onPoint && !sweep.points.empty())
            m_onPoint(sweep);
    }

    // Some models take only every 2nd or every 32nd size, so a refusal just above a fit need not be the end.
    std::int64_t largest(bool isTimed, std::int64_t highest)
    {
        const std::int64_t found = largestThatFits([&](std::int64_t value) { return probe(value, isTimed); }, highest);
        for (std::int64_t step = 1; step <= std::min(found, highest - found); step *= 2) {
            const auto stepsOn = [&](std::int64_t count) { return probe(found + count * step, isTimed); };
            if (!stepsOn(1).isRefused)
                return found + step * largestThatFits(stepsOn, (highest - found) / step);
        }
        return found;
    }

    Sweep resultUpTo(std::int64_t best) const
    {
        Sweep sweep = emptySweep();
        for (const auto &[value, point] : m_points) {
            if (value <= best && fits(point, m_request))
                sweep.points.push_back(point);
            else if (value == best + 1)
                sweep.beyond = point;
        }
        dropMeaninglessThroughput(sweep.points);
        return sweep;
    }

    Probe probe(std::int64_t value, bool isTimed)
    {
        const SweepPoint &point = measured(value, isTimed);
        if (point.failure.empty() && m_request.memoryBudget && !point.peakBytes)
            throw Error("Peak memory cannot be measured here, so Layerscope cannot search for a size that fits.",
                        "Profile the model once to see why.");
        showProbes();
        const Figure room =
            m_request.dryRun && !m_request.memoryBudget ? m_request.dryRun->capacityBytes : m_request.memoryBudget;
        const auto load = isTimed && m_request.timeBudget ? percentOf(point.timeNs, m_request.timeBudget)
                                                          : percentOf(point.peakBytes, room);
        return {fits(point, m_request), load ? std::optional(*load / 100) : std::nullopt,
                !point.failure.empty() && !point.isOutOfMemory};
    }

    const SweepPoint &measured(std::int64_t value, bool isTimed)
    {
        const auto [entry, isNew] = m_points.try_emplace(value);
        SweepPoint &point = entry->second;
        if (!isNew && (point.profile || !point.failure.empty() || !isTimed))
            return point;
        // Listing kernels slows every later launch of the process, so only a sweep's last point may do it.
        const Variant variant{.size = NamedSize{m_request.dimension, value},
                              .isTimed = isTimed,
                              .listsKernels = !m_request.values.empty() && value == m_request.values.back()};
        const auto onProgress = [&](const Progress &progress) {
            m_job.report(std::format("{}={}: {}", m_request.dimension, value, progress.stage), progress.fraction);
        };
        const Job job{m_job.stop, onProgress, m_job.force};
        try {
            point = SweepPoint::of(value, endedWell(m_workload.run(variant, job)));
            if (!isTimed && !point.timeNs && !m_request.dryRun)
                point.profile.reset();
        } catch (const Error &error) {
            const Problem &problem = error.problem();
            if (problem.kind != ProblemKind::Failed || problem.cause == Cause::DeviceLost
                || problem.cause == Cause::FixedByExport)
                throw;
            if (m_firstProblem.message.empty())
                m_firstProblem = problem;
            point = {.value = value, .isOutOfMemory = problem.cause == Cause::OutOfMemory, .failure = problem.message};
        }
        return point;
    }

    Workload &m_workload;
    const SweepRequest &m_request;
    const Job &m_job;
    const std::function<void(const Sweep &)> &m_onPoint;
    std::map<std::int64_t, SweepPoint> m_points;
    Problem m_firstProblem;
};

} // namespace

void checkSweep(const SweepRequest &request)
{
    const std::string &name = request.dimension;
    if (!isDimensionName(name))
        throw Error::usage(std::format("{} is not a valid name for a dimension.", inQuotes(name)),
                           "Use a letter or a word, such as N.");
    if (request.dryRun && request.timeBudget)
        throw Error::usage("A dry run measures no time.",
                           "Search for the largest value that fits the GPU's memory instead.");
    const bool hasBudget = request.memoryBudget || request.timeBudget;
    if (request.values.empty() ? !hasBudget && !request.dryRun : hasBudget) {
        throw Error::usage(
            "A sweep takes either values or a budget.",
            std::format(
                "Give --vary {0}=1,2,4,8, or --vary {0} with --fit-memory SIZE, --fit-time MS or --dry-run GPU.",
                name));
    }
}

Sweep runSweep(Workload &workload, const SweepRequest &request, const Job &job,
               const std::function<void(const Sweep &)> &onPoint)
{
    checkSweep(request);
    Sweeper sweeper(workload, request, job, onPoint);
    return request.values.empty() ? sweeper.upToBudget() : sweeper.overValues();
}

} // namespace lscope
