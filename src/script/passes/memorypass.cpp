#include "script/passes/passes.h"

namespace lscope {
namespace {

// Notes how long the allocator's log is at each hook, and which blocks the operators take and give.
class MemoryHooks final : public Hooks
{
public:
    MemoryHooks(const PassContext &context, MemoryLog &log, TextPool &texts)
        : Hooks(context.job.stop)
        , m_context(context)
        , m_log(log)
        , m_texts(texts)
        , m_listening(context.device.listenToAllocator([this](const AllocatorEvent &event) {
            m_log.events.push_back(event);
            m_length = m_log.events.size();
        }))
    {}

    void begin(std::int32_t site, IValues inputs) override
    {
        note(eventId(site, false));
        for (const IValue &input : isOperator(site) ? inputs : IValues()) {
            forEachTensor(input, [&](const at::Tensor &tensor) { see(blockAddressOf(tensor), m_step, 0); });
            forEachCustomObject(input, [&](const ObjectPtr &object) { see(object.get(), m_step, 0); });
        }
    }

    void end(std::int32_t site, IValues outputs) override
    {
        note(eventId(site, true));
        for (const IValue &output : isOperator(site) ? outputs : IValues())
            forEachTensor(output, [&](const at::Tensor &tensor) { name(tensor, {}); });
    }

    void name(const at::Tensor &tensor, const std::string &prefix)
    {
        see(blockAddressOf(tensor), -1, m_texts.add(prefix + shapesOf(IValue(tensor))));
    }

    void use(const at::Tensor &tensor, std::int32_t step) { see(blockAddressOf(tensor), step, 0); }

    std::size_t position() const { return m_length; }
    void close() { m_listening.reset(); } // until then, other threads add to the log's events

    SiteSequence sites;
    std::vector<std::size_t> positions;

private:
    bool isOperator(std::int32_t site) const { return m_context.scoped.sites[site].kind == Site::Kind::Operator; }
    void see(const void *address, std::int32_t step, TextId content)
    {
        m_log.sightings.push_back({m_length, address, step, content});
    }

    void note(std::int32_t id)
    {
        const std::vector<PassPlan::Span> &steps = m_context.plan.steps.spans;
        while (m_step + 1 < std::ssize(steps) && steps[m_step].end < sites.size())
            ++m_step;
        sites.push_back(id);
        positions.push_back(m_length);
    }

    const PassContext &m_context;
    MemoryLog &m_log;
    TextPool &m_texts;
    std::int32_t m_step = 0;
    std::atomic<std::size_t> m_length = 0;
    Scope m_listening;
};

std::vector<MemoryLog::Span> spansIn(const std::vector<std::size_t> &positions, const PassPlan::Level &level)
{
    std::vector<MemoryLog::Span> spans;
    spans.reserve(level.spans.size());
    for (const PassPlan::Span &span : level.spans)
        spans.push_back({positions[span.begin], positions[span.end]});
    return spans;
}

// Returns the bytes of the parameters that have one.
std::int64_t nameGradients(const Trainables &trainables, MemoryHooks &hooks)
{
    std::int64_t bytes = 0;
    for (const Trainables::Entry &entry : trainables.entries()) {
        if (entry.name.empty() || !entry.tensor.grad().defined())
            continue;
        hooks.name(entry.tensor.grad(), std::format("{}.grad ", entry.name));
        bytes += bytesOf(entry.tensor);
    }
    return bytes;
}

void noteOptimizersUses(const OptimizerStep &optimizer, std::int32_t step, MemoryHooks &hooks)
{
    for (const OptimizerStep::Parameter &parameter : optimizer.parameters()) {
        const at::Tensor &weights = parameter.entry->tensor;
        for (const at::Tensor &tensor : {weights, weights.grad(), parameter.average, parameter.squares}) {
            if (tensor.defined())
                hooks.use(tensor, step);
        }
    }
}

} // namespace

void measureMemory(const PassContext &context, const Program &observing, Profile &profile)
{
    context.job.report("Measuring memory", 0.96);
    jit::Stack stack = context.nextArguments();
    TextPool texts(profile.texts);
    MemoryLog log{.held = context.state.blocksOn(context.device, texts)};
    MemoryHooks hooks(context, log, texts);
    std::vector<std::size_t> backwardEnds;
    // The outputs are freed just before the optimiser's step, which is no user of theirs.
    BackwardPlan plan = context.plan.backward;
    std::optional<std::size_t> optimizerBegin;
    if (plan.optimizerStep) {
        plan.optimizerStep = [&] {
            optimizerBegin = hooks.position();
            context.plan.backward.optimizerStep();
        };
    }
    PlannedBackward backward(plan, [&] { backwardEnds.push_back(hooks.position()); });
    observing.run(stack);
    backward.run(stack, context.job.stop);
    hooks.close();
    if (context.plan.backward.stepCount > 0) {
        backwardEnds.push_back(hooks.position());
        profile.run.gradientBytes = nameGradients(context.state.trainables(), hooks);
    }

    if (hooks.sites != context.plan.events || !backward.keptToPlan()) {
        profile.run.warnings.emplace_back(
            "Memory was not measured, because the model takes a different route in each pass even from the same seed.");
        return;
    }
    if (log.events.empty() && !context.device.handle().is_cpu() && !profile.operators.empty()) {
        profile.run.warnings.emplace_back(
            "Layer, scratch, live and peak memory were not measured: the GPU's allocator reported nothing. "
            "If PYTORCH_CUDA_ALLOC_CONF selects backend:cudaMallocAsync, use the native one.");
        return;
    }
    log.steps = spansIn(hooks.positions, context.plan.steps);
    log.operators = spansIn(hooks.positions, context.plan.operators);
    for (const std::size_t end : backwardEnds)
        log.steps.push_back({log.steps.back().end, end});
    if (optimizerBegin) {
        log.steps.back().begin = *optimizerBegin;
        noteOptimizersUses(*context.state.optimizer(), static_cast<std::int32_t>(log.steps.size() - 1), hooks);
    }
    settleMemory(log, profile);
}

} // namespace lscope
