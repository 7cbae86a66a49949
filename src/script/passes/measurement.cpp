#include "script/passes/measurement.h"

#include "analysis/blocks.h"
#include "engine/enginethread.h"
#include "profile/inputspec.h"
#include "script/graph/failures.h"
#include "script/graph/placement.h"
#include "script/passes/workloads.h"

#include <ATen/Parallel.h>

namespace lscope {

Measurement::Measurement(const ScriptModel &model, const std::string &method, const Device &device,
                         const Settings &settings, std::optional<std::int64_t> memoryLimit, const Job &job,
                         const Measurement *partner)
    : m_model(model)
    , m_method(method)
    , m_device(device)
    , m_settings(settings)
    , m_memoryLimit(memoryLimit)
    , m_job(job)
    , m_process(device, settings, partner ? &partner->m_process : nullptr)
    , m_scoped(scopedGraphOf(model, method, device.handle()))
    , m_hasDroppedDropout(settings.mode == Mode::Training && letRecurrentLayersTrain(m_scoped, device.handle()))
    , m_observing(Program::observing(m_scoped))
    , m_mode(settings.mode.value_or(Mode::Inference))
{}

Measurement::~Measurement()
{
    m_state.reset();
    try {
        m_device.releaseCache();   // above all after running out of memory
    } catch (const c10::Error &) { // NOLINT(bugprone-empty-catch)
        // Only a lost device gets here, and the run's own error already says so.
    }
}

void Measurement::describe(std::vector<IValue> inputs)
{
    m_context.reset();
    m_state.reset(); // first, so that the next one saves the model as it was
    m_state = std::make_unique<ModelState>(m_model, m_scoped, std::move(inputs), m_mode);
    m_sumGradient = SumGradient::Broadcast;
    addOptimizer();
    try {
        record();
    } catch (const Rejection &rejection) {
        if (m_hasFailedInBackward) {
            m_sumGradient = SumGradient::Dense;
            return record();
        }
        if (!rejection.needsGradients() || m_mode != Mode::Inference)
            throw;
        if (m_settings.mode) {
            throw Error("The model computes gradients itself, which inference mode switches off.",
                        "Profile it in autograd mode.", rejection.problem().details);
        }
        m_mode = Mode::Autograd;
        record();
    }
}

void Measurement::addOptimizer()
{
    if (m_settings.optimizer == Optimizer::None)
        return;
    const MemoryGuard guard(m_device, m_memoryLimit, m_state->bytesOn(m_device));
    try {
        m_state->addOptimizer(m_settings.optimizer);
        guard.checkTensors();
    } catch (...) {
        rethrowRunFailure("in the optimiser's state", 0, &m_device);
    }
}

void Measurement::record()
{
    const at::AutoGradMode gradients(m_mode != Mode::Inference);
    m_process.reseed();
    jit::Stack stack = m_state->nextArguments();
    {
        const MemoryGuard guard(m_device, m_memoryLimit, m_state->bytesOn(m_device));
        DescribeHooks hooks(m_model, m_scoped, *m_state, m_device, guard, m_job.stop);
        try {
            m_observing.run(stack);
            if (m_mode == Mode::Training)
                hooks.recordBackward(stack.back(), m_sumGradient);
            if (OptimizerStep *optimizer = m_state->optimizer())
                hooks.recordOptimizerStep(*optimizer);
            m_device.synchronize();
        } catch (...) {
            m_job.throwIfStopped();
            m_hasFailedInBackward = hooks.isInBackward();
            rethrowRunFailure(hooks.place(), hooks.progress(), &m_device);
        }
        m_description = hooks.take();
    }
    m_outputs = sampleOf(stack.back()); // outside the guard: its copies are not the model's
}

Run Measurement::runDetails() const
{
    Run run{.method = m_method,
            .device = m_device.handle().str(),
            .deviceName = m_device.name(),
            .mode = m_mode,
            .optimizer = m_settings.optimizer,
            .threads = at::get_num_threads(),
            .date =
                std::format("{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())),
            .libraries = libraryVersions(),
            .layerscopeVersion = LAYERSCOPE_VERSION,
            .initialBytes = m_state->bytesOn(m_device),
            .dtype = m_settings.int8Weights ? "int8" : canonicalDtype(m_settings.dtype).value_or(""),
            .channelsLast = m_settings.channelsLast,
            .optimizerBytes = m_state->optimizer() ? m_state->optimizerBytesOn(m_device) : notMeasured,
            .outputShapes = m_outputs.shapes};
    if (m_device.handle().is_cuda())
        ProcessSettings::recordGpuSwitches(run);
    const auto warnIf = [&](bool condition, const char *warning) {
        if (condition)
            run.warnings.emplace_back(warning);
    };
    warnIf(m_mode != m_settings.mode.value_or(Mode::Inference),
           "The model computes gradients itself, so it ran in autograd mode.");
    warnIf(m_mode == Mode::Autograd && !m_description.tracksGradients,
           "Nothing in this model requires gradients, so autograd mode kept no activations.");
    warnIf(m_state->trainables().wereSwitchedOn(), "No parameter required gradients, so all of them were trained.");
    warnIf(m_mode == Mode::Training && (m_description.hasLayersInEval || m_hasDroppedDropout)
               && !m_description.hasLayersInTraining,
           "Dropout or batch norm ran as in eval(): the file was traced or exported that way, which train() cannot "
           "undo. For their cost in training, call train() and save it again.");
    warnIf(m_mode != Mode::Training && m_description.hasLayersInTraining,
           "Dropout or batch norm ran as in training: the file was probably traced or exported in training mode, which "
           "eval() cannot undo. Call eval() and save it again.");
    if (m_settings.device == "auto" && m_device.handle().is_cpu() && at::detail::getCUDAHooks().isBuilt()
        && !at::hasCUDA())
        run.warnings.push_back("It ran on the CPU. " + describeMachine().note);
    warnIf(m_scoped.hasForks, "The model forks. Its branches ran one after another, so that each has its own time; "
                              "side by side they may finish sooner.");
    return run;
}

void Measurement::plan()
{
    m_description.capture.run = runDetails();
    m_description.capture.modules = m_model.modules();
    auto [profile, plan] = planPasses(m_scoped, m_description);
    m_profile = std::move(profile);
    m_plan = std::move(plan);
    m_profile.outputSample = m_outputs.values;
    m_plan.backward.sumGradient = m_sumGradient;
    if (OptimizerStep *optimizer = m_state->optimizer(); optimizer != nullptr && m_plan.backward.stepCount > 0)
        m_plan.backward.optimizerStep = [optimizer] { optimizer->run(); };
    m_context = std::make_unique<PassContext>(PassContext{m_device, m_scoped, m_plan, *m_state, m_process, m_job});
}

void Measurement::onOwnTerms(const std::function<void()> &passes)
{
    m_process.apply();
    const bool isFirst = !m_context;
    if (isFirst)
        plan();
    const at::AutoGradMode gradients(m_mode != Mode::Inference);
    try {
        if (isFirst)
            m_device.releaseCache(); // of earlier runs and failed trials
        passes();
    } catch (...) {
        m_job.throwIfStopped();
        rethrowRunFailure("in a later pass", 0, &m_device);
    }
}

void Measurement::addUntimedFigures()
{
    measureOperators(*m_context, m_profile);
    measureMemory(*m_context, m_observing, m_description, m_profile);
    if (m_device.handle().is_cpu() || m_device.handle().is_cuda()) {
        m_job.report("Measuring the device's peak rates");
        const at::NoGradGuard noGradients;
        m_profile.run.peakRates = measurePeakRates(m_profile, workloadsOn(m_device), m_settings.ratesHalfTypes);
    }
    measureKernels(*m_context, m_settings, m_profile); // last: Kineto slows every later launch
}

Profile Measurement::finish()
{
    onOwnTerms([&] {
        const PassTimer timer(*m_context, m_description.slowSites);
        timePasses(timer.runner(), m_profile.steps.size(), m_settings, timer.reporter(), m_profile);
        m_profile.run.reservedBytes = m_device.mostReservedBytes();
        addUntimedFigures();
    });
    return std::move(m_profile);
}

// Warms up, too.
Contestant Measurement::contestant(bool needsOwnThread)
{
    std::shared_ptr<PassTimer> timer;
    onOwnTerms([&] {
        checkSampleCount(m_profile.steps.size(), m_settings.iterations);
        timer = std::make_shared<PassTimer>(*m_context, m_description.slowSites);
        m_profile.run.warmup = warmUp(timer->runner(), m_settings.warmup, timer->reporter());
    });
    const auto turn = [this, timer] {
        const Scope onDevice = m_device.select();
        const RunPass run = timer->runner();
        // On a GPU, the first pass also makes the clock's events.
        if (m_profile.iterations() == 0 || !m_device.handle().is_cpu() || needsSettling(m_profile.plainPassNs.back()))
            run(true);
        m_strayPairs += addPassPair(run, m_profile) ? 0 : 1;
    };
    const auto takeTurn = [=, this] {
        needsOwnThread ? runOnNewEngineThread([&] { onOwnTerms(turn); }) : onOwnTerms(turn);
        return TimedPass{m_profile.plainPassNs.back(), m_profile.preemptions.plainWaitNs.back()};
    };
    return {takeTurn, m_device.handle().is_cpu() && m_profile.run.threads == 1};
}

Profile Measurement::finishInTurn(Measurement &before, Measurement &after, double seconds)
{
    // A thread keeps cuDNN's plans, whatever the benchmark switch says. This one has those that were searched for.
    const auto needsOwnThread = [](const Measurement &side, const Measurement &other) {
        return other.m_settings.cudnnBenchmark.value_or(false) && !side.m_settings.cudnnBenchmark.value_or(false);
    };
    const Contestant first = before.contestant(needsOwnThread(before, after));
    const Contestant second = after.contestant(needsOwnThread(after, before));
    const std::size_t stepCount = std::max(before.m_profile.steps.size(), after.m_profile.steps.size());
    timeInTurn(first, second, {seconds, after.m_settings.iterations, stepCount},
               [&](const char *stage, double share) { after.m_job.report(stage, share); });
    before.m_profile.run.pairing = after.m_profile.run.pairing =
        std::format("{:x}", std::chrono::system_clock::now().time_since_epoch().count());
    return after.finishAfterTurns();
}

Profile Measurement::finishAfterTurns()
{
    finishPasses(m_strayPairs, m_profile);
    onOwnTerms([&] { addUntimedFigures(); });
    return std::move(m_profile);
}

std::int64_t Measurement::finishWithPeak()
{
    onOwnTerms([&] { measureMemory(*m_context, m_observing, m_description, m_profile); });
    return peakOf(m_profile).bytes.value_or(notMeasured);
}

std::vector<std::int64_t> Measurement::finishWithOptimiser()
{
    // On a GPU the file's own code may not run: see placement.h.
    std::optional<jit::GraphFunction> placed;
    if (!m_device.handle().is_cpu())
        placed.emplace(m_method, withoutBoundaries(m_scoped.graph->copy()), nullptr);
    jit::Function &method = placed ? *placed : m_model.root().get_method(m_method).function();
    std::vector<std::int64_t> passNs;
    onOwnTerms([&] { passNs = timeWithOptimiser(*m_context, method, m_settings); });
    return passNs;
}

} // namespace lscope
