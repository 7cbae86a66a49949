#include "python/extension/watch.h"

namespace lscope {
namespace {

// Never destroyed, since that needs Python.
struct State
{
    FunctionHook moduleHook;
    FunctionHook optimizerHook;
    TensorFinder tensors;
    Watch *watch = nullptr;
    const PyObject *entering = nullptr; // the module whose call is about to reach its forward()
    // Whenever Python runs, it can close the watch, so a hook holds this meanwhile. Python's count needs no atomics.
    Owned watchOwner;
};

State &state = *new State; // NOLINT(bugprone-throwing-static-initialization): a guard would cost each call

thread_local int unrecordedCalls = 0; // that are open

// Operators run without Python's lock.
template<typename Action>
auto withPythonsLock(const Action &action)
{
    const PyGILState_STATE before = PyGILState_Ensure();
    const auto result = action();
    PyGILState_Release(before);
    return result;
}

} // namespace

Watch::Watch(const Setup &setup)
    : m_setEvalFrame(shared(setup.setEvalFrame))
    , m_listener(shared(setup.listener))
    , m_lines(setup.folders, [](const Location &location) { return Recorder::instance().log().locationId(location); })
{}

void Watch::open(const Setup &setup)
{
    const auto location = [](bool isInLoader) {
        return withPythonsLock([&] { return current() ? current()->m_lines.current(isInLoader) : 0; });
    };
    const auto recordsThisThread = [] {
        if (current() != nullptr && current()->m_sampler)
            current()->m_sampler->followThisThread();
    };
    const auto beforeWrite = [](const void *block) {
        withPythonsLock([&] {
            const Owned address(PyLong_FromLongLong(addressOf(block)));
            // No exception can pass through an operator's observer. Only Ctrl+C gets here, and comes again.
            if (current() != nullptr && !current()->tell("before_write", address.get())) {
                PyErr_Clear();
                PyErr_SetInterrupt();
            }
            return true;
        });
    };
    Recorder::instance().reset({location, beforeWrite, recordsThisThread});
    state.moduleHook.install(setup.moduleCall, moduleCall);
    if (setup.optimizerStep != Py_None)
        state.optimizerHook.install(setup.optimizerStep, optimizerStep);
    auto watch = std::make_unique<Watch>(setup);
    const auto destroy = [](PyObject *owner) { delete static_cast<Watch *>(PyCapsule_GetPointer(owner, nullptr)); };
    Owned owner = owned(PyCapsule_New(watch.get(), nullptr, destroy));
    state.watch = watch.release();
    state.watchOwner = std::move(owner);
}

void Watch::close()
{
    if (state.watch)
        state.watch->stopSampling();
    state.moduleHook.remove();
    state.optimizerHook.remove();
    if (state.watch) {
        for (auto &[function, hook] : state.watch->m_forwardHooks)
            hook.remove();
    }
    state.watch = nullptr;
    state.watchOwner.reset();
    Recorder::instance().reset();
}

Watch *Watch::current()
{
    return state.watch;
}

Watch &Watch::required()
{
    if (!state.watch)
        throw Error("No recording is in progress.", "");
    return *state.watch;
}

TensorFinder &Watch::tensors()
{
    return state.tensors;
}

void Watch::startSampling()
{
    if (!m_sampler)
        m_sampler = StackSampler::start(*this, std::chrono::milliseconds(1));
}

bool Watch::wantsSample()
{
    return Recorder::instance().log().wantsSample();
}

void Watch::sample(PyObject *frame)
{
    m_sampled = m_lines.locate(frame, Recorder::instance().isInLoader());
    repeatSample();
}

void Watch::repeatSample()
{
    Recorder::instance().log().addSample(m_sampled);
}

Owned Watch::callOwn(PyObject *function, PyObject *argument) const
{
    const Recorder::OwnWork own;
    const Owned setEvalFrame = shared(m_setEvalFrame.get()); // the function may close this watch
    const Owned compiler(PyObject_CallFunctionObjArgs(setEvalFrame.get(), Py_None, nullptr));
    if (!compiler)
        return {};
    Owned result(PyObject_CallFunctionObjArgs(function, argument, nullptr));
    PyObject *type = nullptr;
    PyObject *value = nullptr;
    PyObject *traceback = nullptr;
    PyErr_Fetch(&type, &value, &traceback);
    Py_DecRef(PyObject_CallFunctionObjArgs(setEvalFrame.get(), compiler.get(), nullptr));
    PyErr_Restore(type, value, traceback);
    return result;
}

bool Watch::tell(const char *method, PyObject *argument) const
{
    const Owned function(PyObject_GetAttrString(m_listener.get(), method));
    return function && callOwn(function.get(), argument);
}

std::span<void *const> Watch::tensorsIn(std::span<PyObject *const> values)
{
    m_tensors.clear();
    for (PyObject *value : values)
        tensors().collect(value, m_tensors);
    return m_tensors;
}

// Tells the listener of a call that the recorder cannot take as it stands. False if the listener has raised.
bool Watch::discover(PyObject *module, Recorder::CallContext context)
{
    using CallContext = Recorder::CallContext;
    Recorder &recorder = Recorder::instance();
    if (recorder.probe().isTracing())
        return true;
    if (m_isWaiting)
        return unrecordedCalls > 0 || tell("module_found", module);
    if (context == CallContext::Foreign) {
        const auto claim =
            m_followsThreads && unrecordedCalls == 0 ? recorder.claimRecording() : Recorder::Claim::Refused;
        m_foreignCalls = claim == Recorder::Claim::Refused ? m_foreignCalls : 0;
        return claim == Recorder::Claim::Refused
               || tell(claim == Recorder::Claim::Granted ? "module_found" : "called_elsewhere", module);
    }
    if (context != CallContext::Within)
        return context == CallContext::Ignored
               || tell(context == CallContext::AtTop ? "module_found" : "transform_found", module);
    const std::pair<const void *, std::int32_t> stranger(Py_TYPE(module), Recorder::runningNode());
    if (m_strangers.contains(stranger))
        return true;
    const bool hasGoneWell = tell("module_appeared", module);
    if (recorder.forest().nodesOf(module).empty())
        m_strangers.insert(stranger);
    return hasGoneWell;
}

PyObject *Watch::moduleCall(PyObject *function, PyObject *const *arguments, std::size_t count, PyObject *keywords)
{
    using CallContext = Recorder::CallContext;
    Recorder &recorder = Recorder::instance();
    const std::span<PyObject *const> all = allArguments(arguments, count, keywords);
    const auto callOriginal = [&] {
        state.entering = all.empty() ? nullptr : all.front();
        PyObject *result = state.moduleHook.original()(function, arguments, count, keywords);
        state.entering = nullptr;
        return result;
    };
    const Owned owner = shared(state.watchOwner.get());
    Watch *watch = state.watch;
    if (!watch || all.empty())
        return callOriginal();
    PyObject *module = all.front();
    const ModuleForest &forest = recorder.forest();
    CallContext context = recorder.callContext();
    std::span<const std::int32_t> nodes = forest.nodesOf(module);
    if (nodes.empty() || watch->m_isWaiting || context == CallContext::Foreign) {
        if (!watch->discover(module, context))
            return nullptr;
        context = watch == state.watch ? recorder.callContext() : CallContext::Ignored;
        nodes = forest.nodesOf(module);
    }
    if (context == CallContext::Ignored || context == CallContext::Foreign) {
        watch->m_foreignCalls += !nodes.empty() && context == CallContext::Foreign ? 1 : 0;
        ++unrecordedCalls;
        PyObject *result = callOriginal();
        --unrecordedCalls;
        return result;
    }
    const bool isReported = context == CallContext::AtTop && watch->m_reportsCalls && !recorder.probe().isTracing();
    if (isReported) {
        if (!watch->tell("call_began", module))
            return nullptr;
        nodes = forest.nodesOf(module);
    }
    const auto tensorsIn = [&](std::span<PyObject *const> values) {
        return recorder.wantsOperands() ? watch->tensorsIn(values) : std::span<void *const>();
    };
    SourceLines::Call call(watch->m_lines);
    if (nodes.empty() || !recorder.callBegins(nodes, tensorsIn(all.subspan(1))))
        return callOriginal();
    call.hasBegun();

    Owned result(callOriginal());
    if (watch != state.watch)
        return result.release();
    PyObject *output = result.get();
    recorder.callEnds(tensorsIn({&output, result ? 1U : 0U}));
    return result && isReported && !watch->tell("call_ended", module) ? nullptr : result.release();
}

// All plain functions are entered in the same way, so the one original serves for each.
void Watch::watchForward(PyObject *function)
{
    const auto [entry, isNew] = m_forwardHooks.try_emplace(function);
    if (!isNew)
        return;
    entry->second.install(function, forwardCall);
    if (entry->second.original() != state.moduleHook.original())
        entry->second.remove();
}

PyObject *Watch::forwardCall(PyObject *function, PyObject *const *arguments, std::size_t count, PyObject *keywords)
{
    const bool isDirect = !allArguments(arguments, count, keywords).empty()
                          && *arguments != std::exchange(state.entering, nullptr)
                          && !Recorder::instance().forest().nodesOf(*arguments).empty();
    return (isDirect ? moduleCall : state.moduleHook.original())(function, arguments, count, keywords);
}

bool Watch::optimizerStepped(PyObject *optimizer) const
{
    Recorder::instance().noteOptimizerStep();
    return !(m_isWaiting || Recorder::instance().isInOutermostOptimizerStep()) || tell("optimizer_stepped", optimizer);
}

PyObject *Watch::optimizerStep(PyObject *function, PyObject *const *arguments, std::size_t count, PyObject *keywords)
{
    const Owned owner = shared(state.watchOwner.get());
    const Watch *watch = state.watch;
    if (owner && !allArguments(arguments, count, keywords).empty() && !watch->optimizerStepped(*arguments))
        return nullptr;
    return state.optimizerHook.original()(function, arguments, count, keywords);
}

} // namespace lscope
