#include "script/passes/measurement.h"

#include "engine/enginethread.h"
#include "measure/passbudget.h"
#include "measure/ratemeasuring.h"
#include "profile/inputspec.h"
#include "script/graph/failures.h"
#include "script/graph/placement.h"
#include "script/passes/kernelpass.h"

#include <ATen/Parallel.h>

namespace lscope {
namespace {

EventLog::Device loggedAs(const Device &device)
{
    const auto selectsAsync = [](const char *variable) {
        const char *settings = std::getenv(variable); // NOLINT(concurrency-mt-unsafe): nothing sets a variable
        return settings != nullptr && contains(settings, "cudaMallocAsync");
    };
    const bool reportsBlocks = !selectsAsync("PYTORCH_ALLOC_CONF") && !selectsAsync("PYTORCH_CUDA_ALLOC_CONF");
    return device.isHost() ? EventLog::Device() : EventLog::Device{device.handle().str(), reportsBlocks, true};
}

} // namespace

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
{
    graphRecorder();
}

Measurement::~Measurement()
{
    Recorder::instance().reset();
    m_pass.reset();
    m_state.reset();
    try {
        m_device.releaseCache();   // above all after running out of memory
    } catch (const c10::Error &) { // NOLINT(bugprone-empty-catch)
        // Only a lost device gets here, and the run's own error already says so.
    }
}

void Measurement::describe(std::vector<IValue> inputs)
{
    m_repetition.reset();
    m_pass.reset();
    m_state.reset(); // first, so that the next one saves the model as it was
    m_state = std::make_unique<ModelState>(m_model, m_scoped, std::move(inputs), m_mode);
    addOptimizer();
    try {
        runTrial(SumGradient::Broadcast);
    } catch (const Rejection &rejection) {
        if (m_hasFailedInBackward)
            return runTrial(SumGradient::Dense);
        if (!rejection.needsGradients() || m_mode != Mode::Inference)
            throw;
        if (m_settings.mode) {
            throw Error("The model computes gradients itself, which inference mode switches off.",
                        "Profile it in autograd mode.", rejection.problem().details);
        }
        m_mode = Mode::Autograd;
        runTrial(SumGradient::Broadcast);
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

void Measurement::runTrial(SumGradient sumGradient)
{
    const at::AutoGradMode gradients(m_mode != Mode::Inference);
    m_process.reseed();
    jit::Stack stack = m_state->nextArguments();
    {
        const MemoryGuard guard(m_device, m_memoryLimit, m_state->bytesOn(m_device));
        TrialHooks hooks(m_model, m_scoped, *m_state, m_device, guard, m_job.stop);
        try {
            m_observing.run(stack);
            if (m_mode == Mode::Training)
                hooks.tryBackward(stack.back(), sumGradient);
            if (OptimizerStep *optimizer = m_state->optimizer())
                hooks.tryOptimizerStep(*optimizer);
            m_device.synchronize();
        } catch (...) {
            m_job.throwIfStopped();
            m_hasFailedInBackward = hooks.isInBackward();
            rethrowRunFailure(hooks.place(), hooks.progress(), &m_device);
        }
        m_trial = hooks.take();
    }
    if (m_settings.isDryRun) // its outputs are made up
        return;
    std::vector<void *> outputs;
    forEachTensor(stack.back(), [&](const at::Tensor &output) { outputs.push_back(output.unsafeGetTensorImpl()); });
    m_outputs = sampleOf(graphRecorder().probe(), outputs); // outside the guard: its copies are not the model's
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
            .optimizerBytes = m_state->optimizer() ? m_state->optimizerBytesOn(m_device) : notMeasured};
    if (m_device.handle().is_cuda())
        ProcessSettings::recordGpuSwitches(run);
    const auto warnIf = [&](bool condition, const char *warning) {
        if (condition)
            run.warnings.emplace_back(warning);
    };
    warnIf(m_mode != m_settings.mode.value_or(Mode::Inference),
           "The model computes gradients itself, so it ran in autograd mode.");
    warnIf(m_mode == Mode::Autograd && !m_trial.tracksGradients,
           "Nothing in this model requires gradients, so autograd mode kept no activations.");
    warnIf(m_state->trainables().wereSwitchedOn(), "No parameter required gradients, so all of them were trained.");
    warnIf(m_mode == Mode::Training && (m_trial.hasLayersInEval || m_hasDroppedDropout) && !m_trial.hasLayersInTraining,
           "Dropout or batch norm ran as in eval(): the file was traced or exported that way, which train() cannot "
           "undo. For their cost in training, call train() and save it again.");
    warnIf(m_mode != Mode::Training && m_trial.hasLayersInTraining,
           "Dropout or batch norm ran as in training: the file was probably traced or exported in training mode, which "
           "eval() cannot undo. Call eval() and save it again.");
    if (m_settings.device == "auto" && m_device.handle().is_cpu() && at::detail::getCUDAHooks().isBuilt()
        && !at::hasCUDA())
        run.warnings.push_back("The model ran on the CPU. " + describeMachine().note);
    warnIf(m_scoped.hasForks, "The model forks. Its branches ran one after another so that each could be timed. In "
                              "parallel they may finish sooner.");
    return run;
}

void Measurement::onOwnTerms(const std::function<void()> &passes)
{
    m_process.apply();
    const at::AutoGradMode gradients(m_mode != Mode::Inference);
    try {
        if (!m_repetition) {
            m_device.releaseCache(); // of earlier runs and failed trials
            graphRecorder().reset();
            m_pass = std::make_unique<GraphPass>(GraphPass::Parts{m_model, m_scoped, m_observing, m_trial, m_device,
                                                                  *m_state, m_process, m_mode == Mode::Training,
                                                                  m_job.stop});
            m_repetition = std::make_unique<Repetition>(graphRecorder(), *m_pass, loggedAs(m_device));
            m_job.report("Measuring memory", 0.05);
            m_repetition->describe(runDetails(), m_outputs);
        }
        passes();
    } catch (...) {
        m_job.throwIfStopped();
        rethrowRunFailure("in a later pass", 0, &m_device);
    }
}

OnProgress Measurement::reporter() const
{
    return [this](const char *stage, double share) { m_job.report(stage, std::lerp(0.1, 0.92, share)); };
}

Profile Measurement::finishTimed()
{
    const std::int64_t reservedBytes = m_device.mostReservedBytes();
    m_job.report("Timing operators", 0.92);
    Profile profile = m_repetition->finish();
    profile.run.pairing = m_pairing;
    profile.run.reservedBytes = m_pairing.empty() ? reservedBytes : notMeasured; // or it has the other side's too
    m_job.report("Measuring the device's peak rates");
    profile.run.peakRates = measurePeakRates(profile, graphRecorder().probe(), m_settings.ratesHalfTypes);
    if (!m_device.isHost() && !profile.steps.empty()) {
        m_job.report("Listing kernels", 0.98);
        measureKernels(*m_repetition, m_device, m_settings.kernels, profile);
    }
    return profile;
}

Profile Measurement::finish()
{
    if (!m_settings.isTimed || m_settings.optimized) {
        onOwnTerms([] {});
        Profile profile = m_repetition->untimedProfile();
        if (m_settings.optimized)
            profile.optimizedPassNs = timeWithOptimiser();
        return profile;
    }
    onOwnTerms([&] { m_repetition->time(m_settings, reporter()); });
    return finishAfterTurns();
}

// Warms up, too.
TimedSide Measurement::timedSide(bool needsOwnThread)
{
    std::function<TimedPass()> takeTurn;
    onOwnTerms([&] { takeTurn = m_repetition->takingTurns(m_settings, reporter()); });
    const auto takeTurnOnOwnTerms = [=, this] {
        TimedPass pass;
        const auto turn = [&] {
            const Scope onDevice = m_device.select();
            onOwnTerms([&] { pass = takeTurn(); });
        };
        needsOwnThread ? runOnNewEngineThread(turn) : turn();
        return pass;
    };
    return {takeTurnOnOwnTerms, m_device.isHost() && at::get_num_threads() == 1};
}

Profile Measurement::finishInTurn(Measurement &before, Measurement &after, double seconds)
{
    // A thread keeps cuDNN's plans, whatever the benchmark switch says. This one has those that were searched for.
    const auto needsOwnThread = [](const Measurement &side, const Measurement &other) {
        return other.m_settings.cudnnBenchmark.value_or(false) && !side.m_settings.cudnnBenchmark.value_or(false);
    };
    const TimedSide first = before.timedSide(needsOwnThread(before, after));
    const TimedSide second = after.timedSide(needsOwnThread(after, before));
    const std::size_t stepCount = std::max(before.m_repetition->stepCount(), after.m_repetition->stepCount());
    timeInTurn(first, second, {seconds, after.m_settings.iterations, stepCount},
               [&](const char *stage, double share) { after.m_job.report(stage, share); });
    before.m_pairing = after.m_pairing =
        std::format("{:x}", std::chrono::system_clock::now().time_since_epoch().count());
    return after.finishAfterTurns();
}

Profile Measurement::finishAfterTurns()
{
    Profile profile;
    onOwnTerms([&] { profile = finishTimed(); });
    return profile;
}

std::vector<std::int64_t> Measurement::timeWithOptimiser()
{
    // On a GPU the file's own code may not run: see placement.h.
    std::optional<jit::GraphFunction> placed;
    if (!m_device.handle().is_cpu())
        placed.emplace(m_method, withoutBoundaries(m_scoped.graph->copy()), nullptr);
    jit::Function &method = placed ? *placed : m_model.root().get_method(m_method).function();
    std::vector<std::int64_t> passNs;
    onOwnTerms([&] {
        m_job.report("Timing with TorchScript's optimiser on");
        m_pass->useOptimiser(method);
        const RunPass run = [any = m_repetition->runner()](bool /*isHooked*/) { return any(false); };
        for (const std::optional<int> count :
             {std::optional(3), m_settings.warmup}) // in three, it observes and compiles
            warmUp(run, count, [](const char *, double) {});
        for (const std::int64_t start = hostNowNs(); m_settings.iterations
                                                         ? std::ssize(passNs) < *m_settings.iterations
                                                         : timingDone(passNs, secondsSince(start), 1) < 1;)
            passNs.push_back(run(false).timeNs);
    });
    return passNs;
}

} // namespace lscope
