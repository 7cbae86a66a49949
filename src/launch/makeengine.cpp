#include "launch/makeengine.h"

#include "engine/openedfiles.h"
#include "launch/childprocess.h"
#include "launch/localengine.h"
#include "launch/optimizedtime.h"
#include "modelfile/modelfile.h"

namespace lscope {
namespace {

class DefaultEngine final : public Engine
{
public:
    Machine machine(const Job &job) override { return current().machine(job); }
    std::vector<Check> check(const std::string &device, const Job &job) override
    {
        return current().check(device, job);
    }

    ModelDescription open(const ModelSource &source, const Job &job) override
    {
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

    std::vector<Input> confirmInputs(const Settings &settings, const Job &job) override
    {
        return current().confirmInputs(settings, job);
    }

    Profile profile(const Settings &settings, const Job &job) override
    {
        Settings hookedOnly = settings;
        hookedOnly.optimized = false;
        Profile profile = current().profile(hookedOnly, job);
        if (settings.optimized)
            addOptimizedTime(profile, settings, [&](const Settings &same) { return timeOptimized(same, job); }, job);
        return profile;
    }

    std::int64_t measurePeak(const Settings &settings, const Job &job) override
    {
        return current().measurePeak(settings, job);
    }

    std::vector<std::int64_t> timeOptimized(const Settings &settings, const Job &job) override
    {
        const std::unique_ptr<Engine> child = makeRemoteEngine({.isolate = true});
        m_files.checkUnchanged();
        child->open(m_source, job);
        m_files.checkUnchanged();
        return child->timeOptimized(settings, job);
    }

    void close() override { m_current.reset(); }

private:
    Engine &current()
    {
        if (!m_current)
            m_current = makeLocalEngine();
        return *m_current;
    }

    std::unique_ptr<Engine> m_current;
    ModelSource m_source;
    OpenedFiles m_files;
};

} // namespace

std::unique_ptr<Engine> makeEngine(const Target &target)
{
    if (target.isolate || !splitWords(target.launcher).empty())
        return makeRemoteEngine(target);
    return std::make_unique<DefaultEngine>();
}

} // namespace lscope
