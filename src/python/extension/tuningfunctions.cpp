#include "python/extension/bindings.h"

#include "base/files.h"
#include "base/hostclock.h"
#include "base/hostmemory.h"
#include "engine/tuning.h"
#include "measure/preemptionwatch.h"
#include "measure/timedpasses.h"
#include "report/report.h"

namespace lscope {
namespace {

// Copies of a live module, each a _Side that a _Tuner of _tuning.py makes.
class LiveWorkload final : public Workload
{
public:
    explicit LiveWorkload(PyObject *tuner)
        : m_tuner(tuner)
    {}

    Profile run(const Variant &variant, const Job & /*job*/) override
    {
        m_original = sideFor(variant);
        return profileOfSide(m_original.get());
    }

    // The first is always the one that has run before.
    ProfilePair runInTurn(const Variant & /*before*/, const Variant &after, double seconds, const Job &job) override
    {
        const Owned changed = sideFor(after);
        ProfilePair pair{profileOfSide(m_original.get()), profileOfSide(changed.get())};
        const TimedSide first = timed(m_original.get(), pair.before, job);
        timeInTurn(first, timed(changed.get(), pair.after, job), {seconds}, [](const char *, double) {});
        return pair;
    }

    int cores(const Job & /*job*/) override { return usableCores(); }
    bool canCompile() const override { return true; }

private:
    Owned sideFor(const Variant &variant) const
    {
        const Settings settings = withChanges({}, variant.changes);
        const Json json{{"dtype", settings.dtype},
                        {"channels_last", settings.channelsLast},
                        {"int8", settings.int8Weights},
                        {"compiles", settings.compiles},
                        {"tf32", settings.tf32},
                        {"threads", settings.threads},
                        {"cudnn_benchmark", settings.cudnnBenchmark}};
        Owned side = callMethod(m_tuner, "side", "si", dumped(json).c_str(), variant.changes.empty() ? 1 : 0);
        if (PyUnicode_Check(side.get()))
            throw Error(textOf(side.get()), "");
        return side;
    }

    static Profile profileOfSide(PyObject *side)
    {
        return viewsIn(owned(PyObject_GetAttrString(side, "profile")).get()).profile();
    }

    // Its turns take the place of the profile's plain passes.
    static TimedSide timed(PyObject *side, Profile &profile, const Job &job)
    {
        const auto runOnce = [side, &job](bool /*isHooked*/) {
            job.throwIfStopped();
            callMethod(side, "prepare");
            PreemptionWatch watch({thisThreadId()});
            watch.start();
            const std::int64_t startNs = hostNowNs();
            const Owned outputs = callMethod(side, "run"); // freeing them is the caller's work
            return TimedPass{hostNowNs() - startNs, watch.waitNs()};
        };
        warmUp(runOnce, {}, [](const char *, double) {});
        profile.plainPassNs.clear();
        profile.preemptions = {};
        const auto takeTurn = [runOnce, &profile] {
            if (profile.plainPassNs.empty() || needsSettling(profile.plainPassNs.back()))
                runOnce(false);
            const TimedPass pass = runOnce(false);
            profile.plainPassNs.push_back(pass.timeNs);
            profile.preemptions.plainWaitNs.push_back(pass.waitNs);
            return pass;
        };
        return {takeTurn, profile.run.device == "cpu" && profile.run.threads == 1};
    }

    PyObject *m_tuner;
    Owned m_original;
};

std::string tuneModule(PyObject *tuner, double seconds, const Bytes &exportFile)
{
    LiveWorkload workload(tuner);
    const auto onRow = [&](const Tuning &soFar) {
        if (!soFar.rows.back().changes.empty())
            callMethod(tuner, "tell", "s", resultText(soFar.rows.back()).c_str());
    };
    const Tuning tuning = tune(workload, seconds, {}, onRow);
    if (const std::optional<Format> format = formatOfFile(exportFile.data))
        writeFile(exportFile.data, report(tuning, {.format = *format}));
    return report(tuning, {.format = Format::Json});
}

} // namespace

PyMethodDef tuningFunction()
{
    return exported<tuneModule>("tune");
}

} // namespace lscope
