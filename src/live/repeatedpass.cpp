#include "live/repeatedpass.h"

#include "analysis/figures/load.h"
#include "base/error.h"
#include "base/strings.h"
#include "live/compiledkernels.h"
#include "live/cudagraphs.h"
#include "live/recordedprofile.h"
#include "measure/alignedtimes.h"
#include "measure/kernelmatching.h"
#include "measure/profileof.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

using Times = std::vector<std::int64_t>;

Times identitiesOf(const Timeline &timeline, const Capture &capture)
{
    Times identities;
    identities.reserve(timeline.segments.size());
    for (const Segment &segment : timeline.segments)
        identities.push_back(identityOf(segment, capture));
    return identities;
}

// By column, of rows that have this many. `pick` gets a column's measured times, of which there is at least one.
Times byColumn(const Times &rows, std::size_t columns, std::int64_t (*pick)(Times &))
{
    Times picked;
    Times samples;
    for (std::size_t column = 0; column < columns; ++column) {
        samples.clear();
        for (std::size_t at = column; at < rows.size(); at += columns) {
            if (rows[at] != notMeasured)
                samples.push_back(rows[at]);
        }
        picked.push_back(samples.empty() ? notMeasured : pick(samples));
    }
    return picked;
}

std::int64_t lowerQuartileOf(Times &samples)
{
    const auto quartile = samples.begin() + std::ssize(samples) / 4;
    std::ranges::nth_element(samples, quartile);
    return *quartile;
}

std::vector<std::int32_t> operatorNamesOf(const Timeline &timeline, const Capture &capture)
{
    std::vector<std::int32_t> names;
    names.reserve(timeline.operators.size());
    for (const Timeline::Item &op : timeline.operators)
        names.push_back(capture.events[op.begin].subject);
    return names;
}

std::int64_t lengthOf(const Capture &capture)
{
    return timeBetween(capture, 0, static_cast<std::int32_t>(capture.events.size()) - 1);
}

} // namespace

Repetition::Repetition(Recorder &recorder, Pass &pass, EventLog::Device device)
    : m_recorder(recorder)
    , m_pass(pass)
    , m_device(std::move(device))
{}

Capture &Repetition::record(std::optional<Detail> detail, bool isDescribed, PreemptionWatch *watch)
{
    EventLog &log = m_recorder.log();
    m_pass.prepare(detail);
    log.useDeviceFromNextStart(m_device);
    log.askAboutPreemptions(nullptr);
    if (watch)
        watch->start();
    m_recorder.start(detail, false);
    log.askAboutPreemptions(detail ? watch : nullptr);
    if (isDescribed)
        m_pass.labelBefore();
    log.countMemory();
    m_pass.run();
    if (isDescribed)
        m_gradientBytes = m_pass.labelAfter();
    Capture &capture = m_recorder.stop();
    m_pass.release();
    if (log.isFull()) {
        throw Error(std::format("The model runs more than {} calls, operators and backward nodes in one pass.",
                                withThousands(EventLog::mostWork)),
                    "Give it a shorter input, or profile a part of it.");
    }
    return capture;
}

const Capture &Repetition::runPass(std::optional<Detail> detail, bool isDescribed, PreemptionWatch *watch)
{
    Capture &capture = record(detail, isDescribed, watch);
    m_hasCaptured = unfoldGraphs(capture);
    attributeCompiledKernels(capture, m_recorder.forest());
    return capture;
}

void Repetition::runOnce()
{
    runPass(Detail::Everything);
}

void Repetition::describe(const Run &run, const OutputSample &outputs)
{
    m_described = runPass(Detail::Everything, true);
    if (m_hasCaptured) // as torch.compile does in the second call; the timed passes will be replays
        m_described = runPass(Detail::Everything, true);
    completeRun(m_described, run);
    m_described.run.outputShapes = outputs.shapes;
    m_described.run.gradientBytes = run.mode == Mode::Training ? m_gradientBytes : notMeasured;
    warnOfDevice(m_device, m_described);
    m_pass.addModules(m_described);
    m_timeline = std::make_unique<Timeline>(m_described);
    m_identities = identitiesOf(*m_timeline, m_described);
    m_timed = {.run = m_described.run};
    m_timed.outputSample = outputs.values;
}

Profile Repetition::untimedProfile() const
{
    Profile profile = profileOf(m_described, *m_timeline, Steps(m_described, *m_timeline));
    profile.hookedPassNs.resize(1);
    profile.stepTimes.ns.resize(profile.steps.size());
    dropTimes(profile);
    return profile;
}

std::size_t Repetition::stepCount() const
{
    return std::ranges::count_if(m_timeline->segments,
                                 [](const Segment &one) { return one.kind != Segment::Kind::Gap; });
}

RunPass Repetition::runner()
{
    // The one model's nodes are its modules.
    std::vector<bool> hasOperatorSteps(m_described.modules.size());
    for (const Segment &segment : m_timeline->segments) {
        if (segment.kind == Segment::Kind::Operator)
            hasOperatorSteps[segment.module] = true;
    }
    m_recorder.setOperatorsWanted(std::move(hasOperatorSteps));
    // On a GPU, only the thread that launches can hold the model up.
    PreemptionWatch watch(m_device.name.empty() ? m_pass.threadIds() : std::vector{thisThreadId()});
    return [this, watch](bool isHooked) mutable {
        const Capture &capture = runPass(isHooked ? std::optional(Detail::Boundaries) : std::nullopt, false, &watch);
        const TimedPass pass{lengthOf(capture), watch.waitNs()};
        return isHooked ? timesOfSegments(capture, pass) : pass;
    };
}

TimedPass Repetition::timesOfSegments(const Capture &capture, TimedPass pass) const
{
    const Timeline taken(capture);
    const Times identities = identitiesOf(taken, capture);
    pass.keptToPlan = identities == m_identities;
    const std::vector<std::int32_t> aligned = alignedIndices(m_identities, identities);
    for (std::size_t index = 0; index < aligned.size(); ++index) {
        // On another route, a gap that is missing costs its step nothing.
        const std::int64_t ifMissing = m_timeline->segments[index].kind == Segment::Kind::Gap ? 0 : notMeasured;
        const Segment segment =
            aligned[index] < 0 ? Segment{.timeNs = ifMissing, .hostNs = ifMissing} : taken.segments[aligned[index]];
        pass.deviceNs.push_back(segment.timeNs);
        if (!m_described.deviceNs.empty())
            pass.hostNs.push_back(segment.hostNs);
        if (segment.hostNs > PreemptionWatch::shortestLapNs && isDisturbed(segment.hostNs, pass.waitNs)) {
            const auto next = std::ranges::upper_bound(capture.preemptedAtNs, capture.events[segment.begin].amount);
            if (next != capture.preemptedAtNs.end() && *next <= capture.events[segment.end].amount)
                pass.disturbedSteps.push_back(index);
        }
    }
    return pass;
}

void Repetition::time(const Settings &settings, const OnProgress &onProgress)
{
    m_strayPairs = timePasses(runner(), stepCount(), settings, onProgress, m_timed);
}

std::function<TimedPass()> Repetition::takingTurns(const Settings &settings, const OnProgress &onProgress)
{
    checkSampleCount(stepCount(), settings.iterations);
    m_timed.run.warmup = warmUp(runner(), settings.warmup, onProgress);
    return [this] {
        const RunPass run = runner();
        // On a GPU, the first pass may also make the clock's events.
        if (m_timed.iterations() == 0 || !m_device.name.empty() || needsSettling(m_timed.plainPassNs.back()))
            run(true);
        m_strayPairs += addPassPair(run, m_timed) ? 0 : 1;
        return TimedPass{m_timed.plainPassNs.back(), m_timed.preemptions.plainWaitNs.back()};
    };
}

Profile Repetition::finish()
{
    finishPasses(m_strayPairs, m_timed);
    // Which gaps are steps goes by the quicker passes, so that other work on the machine adds none.
    const std::size_t count = m_identities.size();
    const Times deviceNs = byColumn(m_timed.stepTimes.ns, count, lowerQuartileOf);
    const Times hostNs =
        m_timed.hostTimes.ns.empty() ? deviceNs : byColumn(m_timed.hostTimes.ns, count, lowerQuartileOf);
    for (std::size_t index = 0; Segment &segment : m_timeline->segments) {
        segment.timeNs = deviceNs[index];
        segment.hostNs = hostNs[index++];
    }
    const Steps steps(m_described, *m_timeline);
    m_stepOfSegment = steps.stepOfSegment;
    Profile profile = profileOf(m_described, *m_timeline, steps);
    for (const auto samples : {&Profile::stepTimes, &Profile::hostTimes}) {
        const Times bySegment = std::move((m_timed.*samples).ns);
        for (std::size_t first = 0; first < bySegment.size(); first += count)
            std::ranges::copy(steps.summed(std::span(bySegment).subspan(first, count)),
                              std::back_inserter((profile.*samples).ns));
    }
    profile.run.warmup = m_timed.run.warmup;
    profile.run.warnings = m_timed.run.warnings;
    profile.outputSample = m_timed.outputSample;
    profile.hookedPassNs = m_timed.hookedPassNs;
    profile.plainPassNs = m_timed.plainPassNs;
    profile.preemptions = {m_timed.preemptions.plainWaitNs, m_timed.preemptions.hookedWaitNs};
    for (Times &samples = profile.preemptions.samples; const std::size_t sample : m_timed.preemptions.samples) {
        const std::int32_t step = m_stepOfSegment[sample % count];
        const auto ofStep = static_cast<std::int64_t>(sample / count * profile.steps.size()) + step;
        if (step >= 0 && (samples.empty() || samples.back() != ofStep))
            samples.push_back(ofStep);
    }
    if (profile.run.optimizer == Optimizer::Momentum && profile.modules.back().type == "SGD")
        profile.steps.back().settings = TextPool(profile.texts).add(profile.modules.back().settings = "momentum=0.9");
    timeOperators(profile);
    if (m_recorder.isAbstract())
        markAsAbstract(profile);
    return profile;
}

std::vector<Operator *> Repetition::operatorsOf(Profile &profile) const
{
    std::vector<Operator *> operators;
    auto forward = profile.operators.begin();
    auto backward = profile.backwardOperators.begin();
    for (const Timeline::Item &op : m_timeline->operators)
        operators.push_back(&*(m_timeline->segments[op.segment].phase == Phase::Backward ? backward++ : forward++));
    return operators;
}

// The described pass was still cold, which matters only if it is short.
void Repetition::timeOperators(Profile &profile)
{
    constexpr std::size_t mostPasses = 5;
    constexpr std::int64_t longestNs = 1'000'000'000;
    if (medianOf(m_timed.hookedPassNs) > longestNs)
        return;
    const std::vector<std::int32_t> names = operatorNamesOf(*m_timeline, m_described);
    Times rows;
    std::int64_t spentNs = 0;
    for (std::size_t pass = 0; pass < std::min(mostPasses, profile.iterations()) && spentNs < longestNs; ++pass) {
        const Capture &capture = runPass(Detail::Everything);
        const Timeline taken(capture);
        Times times;
        for (const Timeline::Item &op : taken.operators)
            times.push_back(timeBetween(capture, op.begin, taken.nesting.ends[op.begin]));
        std::ranges::copy(alignedTimes(names, operatorNamesOf(taken, capture), times), std::back_inserter(rows));
        spentNs += lengthOf(capture);
    }
    const Times medians = byColumn(rows, names.size(), [](Times &samples) { return medianOf(samples); });
    for (std::size_t index = 0; Operator *op : operatorsOf(profile))
        op->timeNs = medians[index++];
}

// CUPTI can lose the first kernels of a trace, so only the second pass counts.
Capture Repetition::runForKernels(const std::function<void()> &waitForDevice)
{
    m_device.needsMarks = false;
    record(Detail::Everything);
    waitForDevice();
    Capture capture = record(Detail::Everything);
    waitForDevice();
    return capture;
}

void Repetition::addKernels(Capture capture, const KernelTraces &traces, Profile &profile) const
{
    std::vector<std::string> &warnings = profile.run.warnings;
    capture.run.warnings.clear();
    addDeviceWork(capture, traces, m_recorder.log());
    attributeCompiledKernels(capture, m_recorder.forest());
    const Timeline taken(capture);
    const bool keptToPlan = operatorNamesOf(taken, capture) == operatorNamesOf(*m_timeline, m_described);
    std::ranges::copy(capture.run.warnings, std::back_inserter(warnings));
    if (capture.kernels.empty() || !keptToPlan) {
        if (capture.run.warnings.empty() && !traces.files.empty())
            warnings.push_back(
                std::format("Kernel times were not measured: {}",
                            keptToPlan ? whyNoKernels : "the model took a different code path than before."));
        return;
    }
    const std::vector<Operator *> operators = operatorsOf(profile);
    for (std::size_t index = 0; Operator *op : operators)
        op->kernelNs = capture.events[taken.operators[index++].begin].has(Event::IsUntimed) ? notMeasured : 0;
    // A launch cuts a gap in two, so the gaps are not aligned. One that launches is a step, and follows the one before.
    std::vector<std::int32_t> stepOf = alignedIndices(identitiesOf(taken, capture), m_identities);
    for (std::int32_t index = 0, before = -1; std::int32_t &step : stepOf) {
        const bool isKnown = taken.segments[index++].kind != Segment::Kind::Gap && step >= 0;
        before = isKnown ? step : before;
        step = m_stepOfSegment[std::min<std::size_t>(isKnown ? before : before + 1, m_stepOfSegment.size() - 1)];
    }
    TextPool texts(profile.texts);
    for (std::int32_t step = 0; const Timeline::Launch &launch : taken.launches) {
        const DeviceWork &work = capture.kernels[launch.kernel];
        step = std::max(step, stepOf[launch.segment]);
        profile.kernels.push_back({step, texts.add(capture.texts[work.name]), work.durationNs});
        if (launch.op >= 0)
            addKernelTime(operators[launch.op]->kernelNs, work.durationNs);
    }
}

} // namespace lscope
