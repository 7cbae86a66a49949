#include "launch/makeengine.h"

#include "base/error.h"
#include "engine/openedfiles.h"
#include "launch/childprocess.h"
#include "launch/localengine.h"
#include "modelfile/modelfile.h"

namespace lscope {
namespace {

// The one engine that passes calls on. It decides where each of them runs.
class RoutingEngine final : public Engine
{
public:
    explicit RoutingEngine(const Target &target)
        : m_isRemote(target.isolate || !target.dryRun.empty() || !splitWords(target.launcher).empty())
        , m_current(m_isRemote ? makeRemoteEngine(target) : nullptr)
    {}

    Machine machine(const Job &job) override { return current().machine(job); }
    std::vector<Check> check(const std::string &device, const Job &job) override
    {
        return current().check(device, job);
    }

    ModelDescription open(const ModelSource &source, const Job &job) override
    {
        if (m_isRemote)
            return m_current->open(source, job);
        OpenedFiles files(source);
        const bool needsChild = examineModelFile(source.file).loopsWhileLoading;
        std::unique_ptr<Engine> engine = needsChild ? makeRemoteEngine({.isolate = true}) : makeLocalEngine();
        ModelDescription description = engine->open(source, job);
        files.checkUnchanged();
        m_current = std::move(engine);
        m_source = source;
        m_files = std::move(files);
        return description;
    }

    Profile profile(const Settings &settings, const Job &job) override
    {
        Settings hookedOnly = settings;
        hookedOnly.optimized = false;
        Profile profile = current().profile(hookedOnly, job);
        if (settings.optimized && !profile.run.dryRun)
            addOptimizedTime(profile, settings, job);
        return profile;
    }

    ProfilePair profileInTurn(const InTurn &request, const Job &job) override
    {
        const bool needsChild =
            !m_isRemote && !request.laterFile.empty() && examineModelFile(request.laterFile).loopsWhileLoading;
        return needsChild ? openInChild(job)->profileInTurn(request, job) : current().profileInTurn(request, job);
    }

    void close() override { m_isRemote ? m_current->close() : m_current.reset(); }

private:
    Engine &current()
    {
        if (!m_current)
            m_current = makeLocalEngine();
        return *m_current;
    }

    std::unique_ptr<Engine> openInChild(const Job &job)
    {
        std::unique_ptr<Engine> child = makeRemoteEngine({.isolate = true});
        m_files.checkUnchanged();
        child->open(m_source, job);
        m_files.checkUnchanged();
        return child;
    }

    // Last, and with the same inputs. If the optimiser crashes, the profile only gets a warning.
    void addOptimizedTime(Profile &profile, Settings settings, const Job &job)
    {
        settings.mode = profile.run.mode;
        settings.threads = profile.run.threads;
        settings.inputs.clear();
        for (const Input &input : profile.run.inputs)
            settings.inputs.push_back(input.name + '=' + input.text);
        try {
            profile.optimizedPassNs =
                (m_isRemote ? m_current->profile(settings, job) : openInChild(job)->profile(settings, job))
                    .optimizedPassNs;
        } catch (const Error &error) {
            job.throwIfStopped();
            profile.run.warnings.push_back("The time with TorchScript's optimiser on was not measured. "
                                           + error.problem().message);
        }
    }

    bool m_isRemote;
    std::unique_ptr<Engine> m_current;
    ModelSource m_source;
    OpenedFiles m_files;
};

} // namespace

std::unique_ptr<Engine> makeEngine(const Target &target)
{
    return std::make_unique<RoutingEngine>(target);
}

} // namespace lscope
