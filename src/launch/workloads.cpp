#include "launch/workloads.h"

#include "base/error.h"
#include "base/strings.h"
#include "launch/scriptworkload.h"
#include "profile/dimension.h"

#include <format>

namespace lscope {
namespace {

class FileWorkload final : public Workload
{
public:
    FileWorkload(Engine &engine, Settings settings)
        : m_engine(engine)
        , m_settings(std::move(settings))
    {}

    Profile run(const Variant &variant, const Job &job) override
    {
        Profile profile = m_engine.profile(settingsFor(variant), job);
        if (!variant.size) { // so that no later run searches for them again, or finds others
            m_settings.inputs.clear();
            for (const Input &input : profile.run.inputs)
                m_settings.inputs.push_back(input.name + '=' + input.text);
        }
        return profile;
    }

    ProfilePair runInTurn(const Variant &before, const Variant &after, double seconds, const Job &job) override
    {
        return m_engine.profileInTurn({settingsFor(before), settingsFor(after), after.file, seconds}, job);
    }

    int cores(const Job &job) override { return m_engine.machine(job).cores; }
    bool lacksOptimizer() const override
    {
        return m_settings.mode == Mode::Training && m_settings.optimizer == Optimizer::None;
    }

private:
    Settings settingsFor(const Variant &variant) const
    {
        Settings settings = withChanges(m_settings, variant.changes);
        settings.isTimed = variant.isTimed;
        settings.kernels &= variant.listsKernels;
        settings.optimized &= variant.listsKernels && !variant.size; // only for a profile that stands alone
        settings.ratesHalfTypes = variant.ratesHalfTypes;
        for (std::string &input : settings.inputs)
            input =
                variant.size ? withDimension(input, variant.size->name, variant.size->value).value_or(input) : input;
        return settings;
    }

    Engine &m_engine;
    Settings m_settings;
};

} // namespace

bool isScriptFile(std::string_view file)
{
    return lowered(file).ends_with(".py");
}

void checkHasSize(const WorkloadSource &source, const std::string &name)
{
    if (const auto *script = std::get_if<ScriptRun>(&source)) {
        if (!contains(joined(script->arguments, " "), '{' + name + '}'))
            throw Error::usage(std::format("None of the script's arguments has {{{}}}.", name),
                               std::format("Write it in place of a value, as in --batch '{{{}}}'.", name));
    } else if (std::ranges::none_of(std::get<Settings>(source).inputs, [&](const std::string &input) {
                   return withDimension(input, name, 1).has_value();
               })) {
        throw Error::usage(std::format("No input has the dimension {}.", name),
                           std::format("Write it in place of a size, as in float32[{},3,224,224].", name));
    }
}

std::unique_ptr<Workload> makeWorkload(Engine &engine, WorkloadSource source, const Target &target,
                                       ScriptListener listener)
{
    if (auto *script = std::get_if<ScriptRun>(&source)) {
        script->dryRun = target.dryRun; // its Python starts the virtual GPU, and not the engine
        return makeScriptWorkload(std::move(*script), Target{target.isolate, target.launcher, target.remoteCli},
                                  std::move(listener));
    }
    return std::make_unique<FileWorkload>(engine, std::get<Settings>(std::move(source)));
}

} // namespace lscope
