#include "python/extension/bindings.h"

#include "base/strings.h"
#include "live/recordedprofile.h"
#include "measure/ratemeasuring.h"
#include "profile/profilejson.h"
#include "python/extension/watch.h"
#include "python/extension/workerwatch.h"

#include <dlfcn.h>

namespace lscope {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(IterationWish, warmup, iterations, keepsLast, awaitsTraining,
                                                optimizerCount, largestModelBytes, hasEnded)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkerReport, workerCount, ageNs, times)

namespace {

Recorder &recorder()
{
    return Recorder::instance();
}

void attach(const Bytes &library, PyObject *tensorType, PyObject *sample, void *impl)
{
    Watch::tensors().calibrate(tensorType, sample, impl);
    // Never closed: every tensor frees through it. All symbols are bound now, so that none can fail later.
    void *probe = dlopen(library.data.c_str(), RTLD_NOW | RTLD_LOCAL);
    void *make = probe ? dlsym(probe, makeProbeName) : nullptr;
    if (!make) // NOLINTNEXTLINE(concurrency-mt-unsafe): per thread in glibc
        throw Error("The probe does not fit this PyTorch: " + printable(dlerror()), "");
    if (!recorder().attach(reinterpret_cast<MakeProbe>(make), Origin::Python))
        throw Error("Another library has replaced PyTorch's allocator with one that Layerscope cannot track.",
                    "Import layerscope before that library.");
}

void openWatch(PyObject *moduleCall, PyObject *step, PyObject *setEvalFrame, PyObject *listener, const Json &folders)
{
    Watch::open({moduleCall, step, setEvalFrame, listener, folders.get<SourceLines::Folders>()});
}

void listen(bool isWaiting, bool reportsCalls, bool followsThreads)
{
    Watch::required().listen(isWaiting, reportsCalls, followsThreads);
}

// Of the calling thread, and not nested.
void setPaused(bool isPaused)
{
    thread_local std::optional<Recorder::OwnWork> pause;
    pause.reset();
    if (isPaused)
        pause.emplace();
}

void optimizerStepped(PyObject *optimizer)
{
    if (Watch::current() && !Watch::required().optimizerStepped(optimizer))
        throw PythonError();
}

ModuleForest::Node nodeIn(const Json &json)
{
    return {
        {json.at(0), json.at(1), json.at(2), shortened(json.at(3).get<std::string>(), 200)}, json.at(4), json.at(5)};
}

std::int32_t addTree(const Json &json, bool isModel, int formerRoot)
{
    std::vector<ModuleForest::Node> nodes;
    std::ranges::transform(json, std::back_inserter(nodes), nodeIn);
    return recorder().forest().addTree(std::move(nodes), isModel, formerRoot);
}

void setParameters(int root, const Json &json)
{
    std::vector<ModuleForest::Parameter> parameters;
    for (const Json &parameter : json)
        parameters.push_back({pointerAt(parameter.at(0)), parameter.at(1), parameter.at(2), parameter.at(3)});
    recorder().forest().setParameters(root, std::move(parameters));
}

std::int32_t addCall(int who, bool isPart, std::int64_t modelBytes, bool hasGradients)
{
    const Turn::Kind kind = isPart ? Turn::Kind::PartCall : Turn::Kind::ModelCall;
    return recorder().addTurn({.kind = kind, .who = who, .modelBytes = modelBytes, .hasGradients = hasGradients});
}

std::string choose(const Json &json)
{
    auto wish = json.get<IterationWish>();
    wish.isLogHalfFull = recorder().log().fullness() > 0.5;
    const IterationChoice choice = chooseIterations(recorder().turns(), wish);
    return dumped(Json::array({choice.ends, choice.dropThrough, choice.passedOver, choice.count, choice.modelBytes,
                               choice.isTraining, choice.isComplete, choice.isUneven}));
}

void useDevice(const std::string &name, bool hasCounts, bool needsMarks)
{
    recorder().log().useDevice({name, hasCounts, needsMarks});
}

template<Event::Kind Edge>
void noteGraph(int graph, bool isReplay)
{
    recorder().noteGraph(Edge, isReplay ? Event::GraphUse::Replay : Event::GraphUse::Capture, graph);
}

void stopSampling()
{
    if (Watch::current())
        Watch::required().stopSampling();
}

void endTimeline()
{
    recorder().endTimeline();
    stopSampling();
}

void watchWorker(const Json &folders, const std::string &fetcherFile, const Bytes &report)
{
    WorkerWatch::start(folders.get<SourceLines::Folders>(), fetcherFile, report.data);
}

Profile finish(const Json &json, PyObject *files)
{
    const KernelTraces kernels{filesIn(files), json.at("hasDeviceFinished")};
    Profile profile =
        finishRecording(recorder(), {runIn(json.at("run")), json.at("iterationEnds"), json.at("firstIteration"),
                                     json.at("failedNode").get<std::optional<std::int32_t>>(),
                                     Watch::required().foreignCalls(), kernels, compilerIn(json.at("compiler")),
                                     json.at("deletedRoots"), json.at("unlessTraining"), json.at("workers")});
    // Measuring them would change a GPU's allocator under the user's code.
    if (!profile.run.dryRun)
        profile.run.peakRates = publishedPeakRatesOf(profile);
    return profile;
}

} // namespace

Run runIn(const Json &json)
{
    Run run = json.get<Run>();
    run.layerscopeVersion = LAYERSCOPE_VERSION;
    run.device = recorder().log().device().name.empty() ? "cpu" : recorder().log().device().name;
    return run;
}

std::vector<std::string> filesIn(PyObject *list)
{
    std::vector<std::string> files(PyList_Size(list));
    for (Py_ssize_t index = 0; std::string &file : files)
        file = fromPython<Bytes>(PyList_GetItem(list, index++)).data;
    return files;
}

CompilerDetails compilerIn(const Json &json)
{
    return {json.at("events"), json.at("whyWhole")};
}

std::vector<PyMethodDef> recordingFunctions()
{
    return {
        exported<attach>("attach"),
        exported<openWatch>("open_watch"),
        exported<Watch::close>("close_watch"),
        exported<listen>("listen"),
        exported<[](PyObject *function) { return owned(Watch::required().callOwn(function).release()); }>("call_own"),
        exported<setPaused>("set_paused"),
        exported<optimizerStepped>("optimizer_stepped"),
        exported<addTree>("add_tree"),
        exported<[](int node, const Json &json) { recorder().forest().describeAnew(node, nodeIn(json)); }>("describe"),
        exported<setParameters>("set_parameters"),
        exported<[](PyObject *module, int node) { recorder().forest().addInstance(module, node); }>("add_instance"),
        exported<[](const void *module) { recorder().forest().forgetInstance(module); }>("forget_instance"),
        exported<[](PyObject *function) { Watch::required().watchForward(function); }>("watch_forward"),
        exported<[](bool isAbstract) { recorder().setAbstract(isAbstract); }>("set_abstract"),
        exported<[](std::int64_t bytes) { recorder().log().setHostLimit(bytes); }>("set_host_limit"),
        exported<[] { recorder().start(Detail::Everything, true); }>("start"),
        exported<endTimeline>("end_timeline"),
        exported<finish>("finish"),

        exported<[] { Watch::required().startSampling(); }>("start_sampling"),
        exported<stopSampling>("stop_sampling"),
        exported<[] { recorder().noteExplicitWait(); }>("note_explicit_wait"),
        exported<[] { return dumped(recorder().log().locations()); }>("locations"),
        exported<[] { return Watch::required().lines().codeSeen(); }>("code_seen"),
        exported<[] { return recorder().hasWaitedForWorkers(); }>("has_waited_for_workers"),
        exported<watchWorker>("watch_worker"),

        exported<[] { return recorder().mark(); }>("mark"),
        exported<addCall>("add_call"),
        exported<[](int who) { return recorder().addTurn({.kind = Turn::Kind::OptimizerStep, .who = who}); }>(
            "add_step"),
        exported<choose>("choose"),
        exported<[](int mark) { recorder().dropThrough(mark); }>("drop_through"),
        exported<[] { return recorder().log().fullness(); }>("fullness"),
        exported<[] { return recorder().isAtTop(); }>("is_at_top"),

        exported<useDevice>("use_device"),
        exported<[] { recorder().probe().watchDevice(true); }>("keep_place_for_reports"),
        exported<[] { recorder().log().stopWatchingDevice(); }>("stop_watching_device"),
        exported<[] { recorder().log().startMarking(); }>("start_marking"),
        exported<[] { recorder().log().countMemory(); }>("count_memory"),
        exported<[] { recorder().log().beginBreak(); }>("begin_break"),
        exported<[] { recorder().log().endBreak(); }>("end_break"),
        exported<[](bool isCapturing) { recorder().log().setCapturing(isCapturing); }>("set_capturing"),
        exported<noteGraph<Event::Kind::GraphBegin>>("graph_begins"),
        exported<noteGraph<Event::Kind::GraphEnd>>("graph_ends")};
}

} // namespace lscope
