#include "analysis/load.h"
#include "measure/passbudget.h"
#include "measure/preemptionwatch.h"
#include "script/passes/passes.h"

namespace lscope {
namespace {

// Shares of the progress bar.
constexpr double warmupStart = 0.1;
constexpr double timingEnd = 0.92;

std::int64_t sumOf(const std::vector<std::int64_t> &laps)
{
    return std::accumulate(laps.begin(), laps.end(), std::int64_t{0});
}

// The hooks of a timed pass: one clock reading at each boundary, into buffers made beforehand.
class Stopwatch final : public Hooks
{
public:
    Stopwatch(const PassContext &context, const SiteSequence &expected, const BackwardPlan &backward)
        : Hooks(context.job.stop)
        , m_context(context)
        , m_expected(expected)
        , m_backward(backward)
        , m_clock(context.device.makeClock())
        , m_taken(expected.size())
    {
        m_clock->reserve(expected.size() + backward.stepCount);
    }

    void mark(std::int32_t site) override
    {
        endLap();
        m_taken.push_back(site);
    }

    // The result is freed after the clock has stopped: that is the caller's work, not the model's.
    Laps run(const Program &program, bool isHooked)
    {
        m_context.job.throwIfStopped();
        jit::Stack stack = m_context.nextArguments();
        m_taken.clear();
        jit::InterpreterState interpreter = program.interpreter();
        PlannedBackward backward(m_backward, isHooked ? [this] { endLap(); } : std::function<void()>());
        m_lapCount = 0;
        m_preemptedLaps.clear();
        m_watch.start();
        m_clock->start();
        interpreter.run(stack);
        backward.run(stack, m_context.job.stop);
        Laps laps = m_clock->stop();
        if (m_watch.wasPreempted())
            m_preemptedLaps.push_back(m_lapCount);
        m_waitNs = m_watch.waitNs();
        m_keptToPlan = backward.keptToPlan();
        return laps;
    }

    bool keptToPlan() const { return m_taken == m_expected && m_keptToPlan; }

    // Of the last run: how long its threads waited for a processor, and the steps that this has lengthened.
    std::int64_t waitNs() const { return m_waitNs; }
    std::vector<std::size_t> disturbedSteps(const Laps &laps) const
    {
        const std::vector<std::int64_t> &hostNs = laps.hostNs.empty() ? laps.deviceNs : laps.hostNs;
        std::vector<std::int64_t> flags(hostNs.size());
        for (const std::size_t lap : m_preemptedLaps)
            flags[lap] = hostNs[lap] > PreemptionWatch::shortestLapNs && isDisturbed(hostNs[lap], m_waitNs) ? 1 : 0;
        flags = bySteps(std::move(flags));
        std::vector<std::size_t> steps;
        for (std::size_t step = 0; step < flags.size(); ++step) {
            if (flags[step] > 0)
                steps.push_back(step);
        }
        return steps;
    }

    // The last run's laps, by expected step. The bookkeeping at the very end goes to the last one.
    std::vector<std::int64_t> bySteps(std::vector<std::int64_t> laps) const
    {
        if (laps.empty())
            return {};
        if (m_backward.stepCount > 0) {
            std::vector<std::int64_t> times = alignedTimes(m_expected, m_taken, std::span(laps).first(m_taken.size()));
            if (keptToPlan())
                times.insert(times.end(), laps.begin() + std::ssize(m_taken), laps.end());
            times.resize(m_expected.size() + m_backward.stepCount, notMeasured);
            return times;
        }
        const std::int64_t rest = laps.back();
        laps.pop_back();
        if (!laps.empty())
            laps.back() += rest;
        return alignedTimes(m_expected, m_taken, laps);
    }

private:
    void endLap()
    {
        if (m_clock->mark() && m_watch.wasPreempted()) [[unlikely]]
            m_preemptedLaps.push_back(m_lapCount);
        ++m_lapCount;
    }

    const PassContext &m_context;
    const SiteSequence &m_expected;
    const BackwardPlan &m_backward;
    std::unique_ptr<Clock> m_clock;
    SiteSequence m_taken;
    bool m_keptToPlan = true;
    PreemptionWatch m_watch{m_context.device.handle().is_cpu() ? operatorThreadIds() : std::vector{thisThreadId()}};
    std::size_t m_lapCount = 0;
    std::vector<std::size_t> m_preemptedLaps;
    std::int64_t m_waitNs = 0;
};

} // namespace

jit::Stack PassContext::nextArguments() const
{
    process.reseed();
    return state.nextArguments();
}

PassTimer::PassTimer(const PassContext &context, const std::vector<bool> &slowSites)
    : m_context(context)
    , m_hooked(Program::marking(context.scoped, context.plan.steps.markedSites))
    , m_plain(Program::plain(context.scoped, slowSites))
{}

RunPass PassTimer::runner() const
{
    const auto stopwatch = std::make_shared<Stopwatch>(m_context, m_context.plan.steps.sites, m_context.plan.backward);
    return [this, stopwatch](bool isHooked) -> TimedPass {
        const Laps laps = stopwatch->run(isHooked ? m_hooked : m_plain, isHooked);
        if (!isHooked)
            return {sumOf(laps.deviceNs), stopwatch->waitNs()};
        return {sumOf(laps.deviceNs),
                stopwatch->waitNs(),
                stopwatch->bySteps(laps.deviceNs),
                stopwatch->bySteps(laps.hostNs),
                stopwatch->disturbedSteps(laps),
                stopwatch->keptToPlan()};
    };
}

OnProgress PassTimer::reporter() const
{
    return [this](const char *stage, double share) {
        m_context.job.report(stage, std::lerp(warmupStart, timingEnd, share));
    };
}

void measureOperators(const PassContext &context, Profile &profile)
{
    std::vector<Operator> &operators = profile.operators;
    if (std::ranges::adjacent_find(operators, {}, &Operator::step) == operators.end())
        return; // no step has two operators to divide its time among
    context.job.report("Timing operators", timingEnd);
    const Program program = Program::marking(context.scoped, context.plan.operators.markedSites);
    const BackwardPlan forwardOnly;
    Stopwatch stopwatch(context, context.plan.operators.sites, forwardOnly);
    constexpr std::size_t mostPasses = 5;
    std::vector<std::vector<std::int64_t>> passes;
    std::vector<std::vector<std::size_t>> disturbedPasses(operators.size());
    for (const std::int64_t start = hostNowNs();
         passes.empty() || (passes.size() < std::min(mostPasses, profile.iterations()) && secondsSince(start) < 1);) {
        const Laps laps = stopwatch.run(program, true);
        for (const std::size_t op : stopwatch.disturbedSteps(laps))
            disturbedPasses[op].push_back(passes.size());
        passes.push_back(stopwatch.bySteps(laps.deviceNs));
    }
    std::vector<std::int64_t> samples(passes.size());
    for (std::size_t op = 0; op < operators.size(); ++op) {
        std::ranges::transform(passes, samples.begin(), [&](const auto &pass) { return pass[op]; });
        operators[op].timeNs = statisticWithout(samples, disturbedPasses[op]).median.value_or(notMeasured);
    }
}

std::vector<std::int64_t> timeWithOptimiser(const PassContext &context, jit::Function &method, const Settings &settings)
{
    const auto clock = context.device.makeClock();
    clock->reserve(0);
    const auto runPasses = [&](const std::function<double(std::span<const std::int64_t>, double)> &done) {
        std::vector<std::int64_t> passNs;
        for (const std::int64_t start = hostNowNs(); done(passNs, secondsSince(start)) < 1;) {
            context.job.throwIfStopped();
            jit::Stack stack = context.nextArguments();
            PlannedBackward backward(context.plan.backward, {});
            clock->start();
            method.run(stack);
            backward.run(stack, context.job.stop);
            passNs.push_back(sumOf(clock->stop().deviceNs));
        }
        return passNs;
    };
    const auto soMany = [](int count) {
        return [count](std::span<const std::int64_t> passNs, double) { return std::ssize(passNs) < count ? 0.0 : 1.0; };
    };
    context.job.report("Timing with the optimiser on");
    runPasses(soMany(3)); // in which the optimiser observes and compiles
    settings.warmup ? runPasses(soMany(*settings.warmup)) : runPasses(warmupDone);
    if (settings.iterations)
        return runPasses(soMany(*settings.iterations));
    return runPasses(
        [](std::span<const std::int64_t> passNs, double seconds) { return timingDone(passNs, seconds, 1); });
}

} // namespace lscope
