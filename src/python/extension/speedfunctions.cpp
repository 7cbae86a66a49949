#include "python/extension/bindings.h"

#include "analysis/blocks.h"
#include "base/hostclock.h"
#include "base/hostmemory.h"
#include "measure/preemptionwatch.h"
#include "measure/ratemeasuring.h"
#include "measure/timedpasses.h"
#include "report/report.h"

#include <chrono>

namespace lscope {
namespace {

template<typename... Arguments>
Owned callMethod(PyObject *object, const char *name, const char *format, Arguments... arguments)
{
    return owned(PyObject_CallMethod(object, name, format, arguments...));
}

PyObject *withPeakRates(PyObject *arguments)
{
    PyObject *capsule = nullptr;
    PyObject *prepare = nullptr;
    int withHalfTypes = 0;
    parse(arguments, "OOp", &capsule, &prepare, &withHalfTypes);
    const auto prepareInPython = [&](const Workload &workload) -> RunWorkload {
        const Json json{
            {"kind", workload.kind}, {"dtype", workload.type}, {"first", workload.first}, {"second", workload.second}};
        const std::shared_ptr<PyObject> run = owned(PyObject_CallFunction(prepare, "s", dumped(json).c_str()));
        if (PyCallable_Check(run.get()) == 0)
            return {};
        return [run](int count) { owned(PyObject_CallFunction(run.get(), "i", count)); };
    };
    Profile profile = viewsIn(capsule).profile();
    profile.run.peakRates = measurePeakRates(profile, prepareInPython, withHalfTypes != 0);
    return toPython(std::move(profile));
}

// One side of an attempt: a _Side of _tuning.py.
Contestant contestantOf(PyObject *side)
{
    const auto runOnce = [side](bool /*isHooked*/) {
        callMethod(side, "prepare", nullptr);
        PreemptionWatch watch({thisThreadId()});
        watch.start();
        const std::int64_t startNs = hostNowNs();
        const Owned outputs = callMethod(side, "run", nullptr); // freeing them is the caller's work
        return TimedPass{hostNowNs() - startNs, watch.waitNs()};
    };
    warmUp(runOnce, {}, [](const char *, double) {});
    const auto takeTurn = [runOnce, lastNs = std::int64_t{0}]() mutable {
        if (needsSettling(lastNs))
            runOnce(false);
        const TimedPass pass = runOnce(false);
        lastNs = pass.timeNs;
        return pass;
    };
    return {takeTurn, PyObject_IsTrue(owned(PyObject_GetAttrString(side, "has_one_thread")).get()) == 1};
}

struct Outputs
{
    std::string shapes;
    std::vector<double> values;
};

Outputs outputsOf(PyObject *side)
{
    PyObject *shapes = nullptr;
    const char *bytes = nullptr;
    Py_ssize_t length = 0;
    const Owned sample = owned(PyObject_GetAttrString(side, "outputs"));
    parse(sample.get(), "Uy#", &shapes, &bytes, &length);
    Outputs outputs{textOf(shapes), std::vector<double>(length / sizeof(double))};
    std::ranges::copy(std::string_view(bytes, length), reinterpret_cast<char *>(outputs.values.data()));
    return outputs;
}

PyObject *tuneModule(PyObject *arguments)
{
    PyObject *tuner = nullptr;
    PyObject *capsule = nullptr;
    PyObject *originalSide = nullptr;
    parse(arguments, "OOO", &tuner, &capsule, &originalSide);
    const Outputs expected = outputsOf(originalSide);
    Profile original = viewsIn(capsule).profile();
    original.outputSample = expected.values;

    const auto attempt = [&](const Changes &changes, double seconds) {
        const Owned side = callMethod(tuner, "changed", "s", dumped(changes).c_str());
        if (PyUnicode_Check(side.get()))
            throw Error(textOf(side.get()), "");
        const Outputs outputs = outputsOf(side.get());
        const Owned profile = owned(PyObject_GetAttrString(side.get(), "profile"));
        return Attempt{
            timeInTurn(contestantOf(originalSide), contestantOf(side.get()), {seconds}, [](const char *, double) {}),
            peakOf(viewsIn(profile.get()).profile()).bytes,
            outputErrorOf(expected.values, expected.shapes, outputs.values, outputs.shapes)};
    };
    const auto secondsLeft = [&] { return PyFloat_AsDouble(callMethod(tuner, "seconds_left", nullptr).get()); };
    const auto onRow = [&](const Tuning &soFar) {
        if (!soFar.rows.back().changes.empty())
            callMethod(tuner, "tell", "s", resultText(soFar.rows.back()).c_str());
    };
    return toPython(
        report(tune({original, usableCores(), true, secondsLeft, attempt, onRow}), {.format = Format::Json}));
}

} // namespace

std::vector<PyMethodDef> speedFunctions()
{
    return {{"with_peak_rates", guarded<withPeakRates>}, {"tune", guarded<tuneModule>}};
}

} // namespace lscope
