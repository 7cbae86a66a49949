// The Engine on libtorch.
#include "engine/inputsearch.h"
#include "profile/strings.h"
#include "runtime/failures.h"
#include "runtime/inputvalues.h"
#include "runtime/measurement.h"
#include "runtime/proposals.h"
#include "runtime/selfcheck.h"

namespace lscope {
namespace {

constexpr std::int64_t longestSearchNs = 30'000'000'000;

std::vector<Input> asTexts(const std::vector<ChosenInput> &chosen)
{
    std::vector<Input> inputs;
    inputs.reserve(chosen.size());
    for (const ChosenInput &input : chosen)
        inputs.push_back({input.name, toText(input.spec), input.source});
    return inputs;
}

Error withGuessesNamed(const Rejection &rejection, const std::vector<ChosenInput> &inputs)
{
    std::vector<std::string> guesses;
    for (const ChosenInput &input : inputs) {
        if (input.source == InputSource::Guessed || input.source == InputSource::Inferred)
            guesses.push_back(std::format("{}={}", input.name, toText(input.spec)));
    }
    Problem problem = rejection.problem();
    if (!guesses.empty()) {
        problem.hint = std::format("The file does not record its inputs, and neither {} nor others like it worked. "
                                   "Give the input that the model expects.",
                                   printable(shortened(joined(guesses, ", "), 200)));
    }
    return Error(problem);
}

class TorchEngine final : public Engine
{
public:
    Machine machine(const Job & /*job*/) override { return describeMachine(); }

    std::vector<Check> check(const std::string &device, const Job &job) override
    {
        return checkDevice(*openDevice(device), job);
    }

    ModelDescription open(const ModelSource &source, const Job &job) override
    {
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
        m_model = std::move(file.model);
        m_modelDevice = c10::kCPU;
        return description;
    }

    std::vector<Input> confirmInputs(const Settings &settings, const Job &job) override
    {
        std::vector<Input> inputs;
        describeThen(settings, job,
                     [&](Measurement &, const std::vector<ChosenInput> &chosen) { inputs = asTexts(chosen); });
        return inputs;
    }

    Profile profile(const Settings &settings, const Job &job) override
    {
        Profile profile;
        describeThen(settings, job, [&](Measurement &measurement, const std::vector<ChosenInput> &chosen) {
            profile = measurement.finish();
            profile.run.modelFile = m_source.file;
            profile.run.inputs = asTexts(chosen);
        });
        return profile;
    }

    void close() override
    {
        m_model.reset();
        m_source = {};
    }

private:
    // Loading anew is the one way to move everything: weights, attributes and the code's constants.
    void moveTo(const Device &device, const Job &job)
    {
        if (m_model && m_modelDevice == device.handle())
            return;
        m_model.reset();
        m_model = loadModel(m_source, device.handle(), job).model;
        m_modelDevice = device.handle();
    }

    void describeThen(const Settings &settings, const Job &job,
                      const std::function<void(Measurement &, const std::vector<ChosenInput> &)> &goOn)
    {
        checkSettings(settings);
        if (m_source.file.empty())
            throw Error("No model is open.", "Open one first.");
        const Method &method = chooseMethod(m_methods, settings.method);
        const std::vector<ChosenInput> proposed = chooseInputs(method, settings.inputs);
        const auto device = openDevice(settings.device);
        moveTo(*device, job);

        job.report("Following the layers", 0);
        Measurement measurement(*m_model, method.name, *device, settings, m_source.memoryLimit, job);
        const auto describe = [&](const std::vector<ChosenInput> &inputs) {
            measurement.describe(makeInputs(inputs, *m_model, method.name, *device, m_source.memoryLimit));
        };
        goOn(measurement, findWorkingInputs(proposed, describe, job));
    }

    static std::vector<ChosenInput>
    findWorkingInputs(const std::vector<ChosenInput> &proposed,
                      const std::function<void(const std::vector<ChosenInput> &)> &describe, const Job &job)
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
                throw withGuessesNamed(first, proposed);
            return *found;
        }
    }

    ModelSource m_source;
    std::vector<Method> m_methods;
    std::unique_ptr<Model> m_model;
    c10::Device m_modelDevice = c10::kCPU;
};

} // namespace
} // namespace lscope

// The one function that the programs look up. See makeLocalEngine().
extern "C" __attribute__((visibility("default"))) lscope::Engine *layerscopeCreateEngine()
{
    return new lscope::TorchEngine;
}
