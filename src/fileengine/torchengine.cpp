// The Engine on libtorch.
#include "base/hostclock.h"
#include "base/strings.h"
#include "engine/enginethread.h"
#include "engine/inputsearch.h"
#include "engine/openedfiles.h"
#include "fileengine/loader.h"
#include "script/graph/conversion.h"
#include "script/graph/failures.h"
#include "script/graph/memoryguard.h"
#include "script/graph/placement.h"
#include "script/inputs/inputvalues.h"
#include "script/inputs/proposals.h"
#include "script/passes/measurement.h"
#include "script/passes/selfcheck.h"

namespace lscope {
namespace {

constexpr std::int64_t longestSearchNs = 30'000'000'000;

Error withHint(const Rejection &rejection, const std::vector<ChosenInput> &inputs, const Conversion &conversion)
{
    std::vector<std::string> guesses;
    for (const ChosenInput &input : inputs) {
        if (input.source == InputSource::Guessed || input.source == InputSource::Inferred)
            guesses.push_back(std::format("{}={}", input.name, toText(input.spec)));
    }
    Problem problem = rejection.problem();
    if (!conversion.isNone()) {
        problem.hint = "If the model runs without conversion, its code hard-codes a dtype or a memory format. In that "
                       "case convert the model in Python, save it again, and compare the two files.";
    } else if (!guesses.empty()) {
        problem.hint = std::format("The file does not record its inputs, and neither {} nor similar inputs worked. "
                                   "Give the input that the model expects.",
                                   printable(shortened(joined(guesses, ", "), 200)));
    }
    return Error(problem);
}

// cuDNN's plans are cached for each thread, by everything but the benchmark switch. So a run with it on gets a
// thread of its own: it finds no plan of an earlier run, and leaves none to a later one.
void onThreadFor(const Settings &settings, const std::function<void()> &run)
{
    settings.cudnnBenchmark.value_or(false) ? runOnNewEngineThread(run) : run();
}

// A dry run's process has one engine.
class Guesses final : public GuessListener
{
public:
    static Guesses &instance()
    {
        static auto *const one = new Guesses;
        return *one;
    }

    // A graph reads a number only to go on with it.
    void guessed(Guess /*guess*/) noexcept override { m_hasAny = true; }
    bool take() { return m_hasAny.exchange(false); }

private:
    std::atomic<bool> m_hasAny = false;
};

void refuseSaving(const ScopedGraph &scoped)
{
    forEachNode(scoped.graph->block(), [](const jit::Node *node) {
        if (node->kind() == c10::Symbol::aten("save"))
            throw Error("The model calls torch.save, which would save made-up values in a dry run.",
                        "Remove the torch.save call.");
    });
}

class TorchEngine final : public Engine
{
public:
    Machine machine(const Job & /*job*/) override { return describeMachine(); }

    std::vector<Check> check(const std::string &device, const Job &job) override
    {
        return checkDevice(Device(device), job);
    }

    ModelDescription open(const ModelSource &source, const Job &job) override
    {
        const OpenedFiles opened(source);
        LoadedFile file = loadModel(source, c10::kCPU, job);
        ModelDescription description{.file = std::filesystem::absolute(source.file).lexically_normal()};
        try {
            description.modules = file.model->modules();
            description.methods = describeMethods(file);
        } catch (...) {
            rethrowLoadFailure(source.file);
        }
        job.throwIfStopped();
        m_source = source;
        m_source.file = description.file;
        m_methods = description.methods;
        m_inputWarnings = description.warnings = file.warnings;
        m_model = std::move(file.model);
        m_modelDevice = c10::kCPU;
        m_conversion = {};
        m_hasConvertedCasts = false;
        m_opened = opened;
        m_whyOnlyOnCpu.reset();
        return description;
    }

    Profile profile(const Settings &settings, const Job &job) override
    {
        Profile profile;
        describeThen(settings, job, [&](Measurement &measurement, const std::vector<ChosenInput> &chosen) {
            profile = measurement.finish();
            addOwnDetails(profile, settings, chosen);
        });
        return profile;
    }

    ProfilePair profileInTurn(const InTurn &request, const Job &job) override
    {
        checkSettings(request.after);
        checkIsOpen();
        TorchEngine later;
        if (request.laterFile.empty())
            m_opened.checkUnchanged();
        later.open(
            {request.laterFile.empty() ? m_source.file : request.laterFile, m_source.libraries, m_source.memoryLimit},
            job);
        ProfilePair pair;
        describeThen(request.before, job, [&](Measurement &before, const std::vector<ChosenInput> &inputsBefore) {
            const auto takeTurns = [&](Measurement &after, const std::vector<ChosenInput> &inputsAfter) {
                pair.after = Measurement::finishInTurn(before, after, request.seconds);
                later.addOwnDetails(pair.after, request.after, inputsAfter);
            };
            later.describeThen(request.after, job, takeTurns, &before);
            later.close();
            pair.before = before.finishAfterTurns();
            addOwnDetails(pair.before, request.before, inputsBefore);
        });
        return pair;
    }

    void close() override
    {
        m_model.reset();
        m_source = {};
    }

private:
    void checkIsOpen() const
    {
        if (m_source.file.empty())
            throw Error("No model is open.", "Open one first.");
    }

    void addOwnDetails(Profile &profile, const Settings &settings, const std::vector<ChosenInput> &chosen) const
    {
        profile.run.modelFile = m_source.file;
        for (const ChosenInput &input : chosen)
            profile.run.inputs.push_back({input.name, toText(input.spec), input.source});
        if (std::ranges::any_of(chosen, [](const ChosenInput &input) { return input.source != InputSource::Given; }))
            std::ranges::copy(m_inputWarnings, std::back_inserter(profile.run.warnings));
        if (settings.device == "auto" && profile.run.device == "cpu" && !m_whyOnlyOnCpu.value_or("").empty())
            profile.run.warnings.push_back(
                std::format("The model ran on the CPU, because {}.", m_whyOnlyOnCpu.value_or("")));
        if (!m_conversion.isNone()) {
            std::vector<Module> own(profile.modules.begin(), profile.modules.begin() + std::ssize(m_model->modules()));
            Conversion::recount(*m_model, own); // without the optimiser's row
            std::ranges::move(own, profile.modules.begin());
        }
        if (settings.isDryRun && Guesses::instance().take()) {
            profile.run.dryRun = DryRun{.isExact = false};
            profile.run.warnings.emplace_back(
                "A size or a branch of the model depends on values that a dry run does not "
                "compute, so a real run may differ.");
        }
        if (m_hasConvertedCasts) {
            profile.run.warnings.push_back(
                std::format("The file hard-codes float32, as traced models often do, and ran only after those casts "
                            "were changed to {}. If the model's Python code keeps a part in float32 on purpose, "
                            "convert the model in Python instead.",
                            profile.run.dtype));
        }
    }

    Device deviceFor(const Settings &settings)
    {
        if (settings.device == "cpu" || !at::hasCUDA())
            return Device(settings.device);
        if (!m_whyOnlyOnCpu && m_model)
            m_whyOnlyOnCpu = whyOnlyOnCpu(*m_model);
        const std::string reason = m_whyOnlyOnCpu.value_or("");
        if (!reason.empty() && settings.device != "auto") {
            throw Error(std::format("The model cannot run on a GPU, because {}.", reason),
                        "Profile it on the CPU, or save it as it was before quantising or optimising it.");
        }
        return reason.empty() ? Device(settings.device) : Device();
    }

    // Loading anew is the one way to move everything: weights, attributes and the code's constants.
    // It is also the one way to undo a conversion.
    void prepareModel(const std::string &method, const Device &device, const Conversion &conversion, const Job &job)
    {
        if (!m_model || m_modelDevice != device.handle() || (!m_conversion.isNone() && m_conversion != conversion)) {
            m_opened.checkUnchanged();
            m_model.reset();
            m_model = loadModel(m_source, device.handle(), job).model;
            m_modelDevice = device.handle();
            m_hasConvertedCasts = false;
        }
        m_conversion = conversion;
        try {
            if (!conversion.isNone())
                conversion.apply(*m_model, scopedGraphOf(*m_model, method, device.handle()));
        } catch (...) {
            rethrowRunFailure("while it was converted", 0);
        }
    }

    using Continuation = std::function<void(Measurement &, const std::vector<ChosenInput> &)>;

    void describeThen(const Settings &settings, const Job &job, const Continuation &goOn,
                      const Measurement *partner = nullptr)
    {
        checkSettings(settings);
        checkIsOpen();
        const Method &method = chooseMethod(m_methods, settings.method);
        const std::vector<ChosenInput> proposed = chooseInputs(method, settings.inputs);
        onThreadFor(settings, [&] {
            Device device;
            try {
                device = deviceFor(settings);
                describeOn(device, method, proposed, settings, job, goOn, partner);
            } catch (const c10::Error &) { // of the device, outside any pass
                rethrowRunFailure("", 0, &device);
            }
        });
    }

    void describeOn(const Device &device, const Method &method, const std::vector<ChosenInput> &proposed,
                    const Settings &settings, const Job &job, const Continuation &goOn, const Measurement *partner)
    {
        if (settings.isDryRun && !graphRecorder().probe().computeValues(Guesses::instance()))
            throw Error("A dry run needs the virtual GPU.", "Start it with --dry-run.");
        Guesses::instance().take();
        prepareModel(method.name, device, Conversion(settings), job);
        if (settings.isDryRun)
            refuseSaving(scopedGraphOf(*m_model, method.name, device.handle()));

        job.report("Identifying the layers", 0);
        std::optional<Measurement> measurement;
        const auto findInputs = [&] {
            Measurement &fresh =
                measurement.emplace(*m_model, method.name, device, settings, m_source.memoryLimit, job, partner);
            const auto describe = [&](const std::vector<ChosenInput> &inputs) {
                std::vector<IValue> values = makeInputs(inputs, *m_model, method.name, device, m_source.memoryLimit);
                m_conversion.apply(values);
                fresh.describe(std::move(values));
            };
            return std::pair(&fresh, findWorkingInputs(proposed, describe, job));
        };
        const auto [described, inputs] = withCastsIfNeeded(findInputs, [&] { measurement.reset(); });
        goOn(*described, inputs);
    }

    // A cast in a file may be the model's own or only the trace's, so it changes only if nothing else works.
    template<typename Attempt>
    std::invoke_result_t<Attempt> withCastsIfNeeded(const Attempt &attempt, const std::function<void()> &letGo)
    {
        try {
            return attempt();
        } catch (const Error &error) {
            const bool isRefusal = error.problem().kind == ProblemKind::Failed && error.problem().cause == Cause::Other;
            if (!isRefusal || !m_conversion.convertCasts(*m_model))
                throw;
        }
        try {
            m_hasConvertedCasts = true;
            return attempt();
        } catch (...) {
            letGo();
            m_model.reset(); // the next run loads it as it was saved
            throw;
        }
    }

    std::vector<ChosenInput> findWorkingInputs(const std::vector<ChosenInput> &proposed,
                                               const std::function<void(const std::vector<ChosenInput> &)> &describe,
                                               const Job &job) const
    {
        try {
            describe(proposed);
            return proposed;
        } catch (const Rejection &first) {
            const std::int64_t deadline = hostNowNs() + longestSearchNs;
            const auto found =
                searchInputs(proposed, first.trial(), [&](const std::vector<ChosenInput> &inputs) -> Trial {
                    if (hostNowNs() > deadline)
                        return {};
                    job.report("Looking for inputs that work");
                    try {
                        describe(inputs);
                        return {.succeeded = true};
                    } catch (const Rejection &rejection) {
                        return rejection.trial();
                    } catch (const Error &error) {
                        if (error.problem().cause != Cause::OutOfMemory)
                            throw;
                        return {};
                    }
                });
            if (!found)
                throw withHint(first, proposed, m_conversion);
            return *found;
        }
    }

    ModelSource m_source;
    std::vector<Method> m_methods;
    std::vector<std::string> m_inputWarnings;
    std::unique_ptr<ScriptModel> m_model;
    c10::Device m_modelDevice = c10::kCPU;
    Conversion m_conversion; // that the model has been through
    bool m_hasConvertedCasts = false;
    OpenedFiles m_opened;
    std::optional<std::string> m_whyOnlyOnCpu; // found when a GPU is first asked for
};

} // namespace
} // namespace lscope

// The one function that the programs look up. See makeLocalEngine().
extern "C" __attribute__((visibility("default"))) lscope::Engine *layerscopeCreateEngine()
{
    return new lscope::TorchEngine;
}
