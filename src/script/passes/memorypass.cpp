#include "measure/profileof.h"
#include "script/passes/passes.h"

#include <mutex>

namespace lscope {
namespace {

// Goes through the events of the describe pass again, and puts the allocator's between them.
class MemoryHooks final : public Hooks
{
public:
    MemoryHooks(const PassContext &context, const Description &description, Capture &capture)
        : Hooks(context.job.stop)
        , m_described(description.capture.events)
        , m_sites(description.siteOfEvent)
        , m_events(capture.events)
        , m_listening(context.device.listenToAllocator([this](const AllocatorEvent &event) {
            add({.kind = event.bytes > 0 ? Event::Kind::Allocation : Event::Kind::Free,
                 .amount = event.bytes,
                 .key = addressOf(event.address)});
            m_hasSeenBlocks = true;
        }))
    {}

    void begin(std::int32_t site, IValues inputs) override
    {
        for (const IValue &input : reachHook(site).kind == Event::Kind::OperatorBegin ? inputs : IValues()) {
            forEachTensor(input, [&](const at::Tensor &tensor) { use(blockAddressOf(tensor)); });
            forEachCustomObject(input, [&](const ObjectPtr &object) { use(object.get()); });
        }
    }

    void end(std::int32_t site, IValues outputs) override
    {
        const Event end = reachHook(site);
        std::int32_t number = 0;
        for (const IValue &output : end.kind == Event::Kind::OperatorEnd ? outputs : IValues()) {
            forEachTensor(output, [&](const at::Tensor &tensor) {
                add({.kind = Event::Kind::Result,
                     .subject = number++,
                     .operands = end.operands,
                     .key = addressOf(blockAddressOf(tensor))});
            });
        }
    }

    // Copies the described events up to this one, and it too.
    void reach(std::size_t index)
    {
        const std::scoped_lock lock(m_mutex);
        for (; m_next <= index; ++m_next)
            m_events.push_back(m_described[m_next]);
    }

    void use(const void *address) { add({.kind = Event::Kind::Use, .key = addressOf(address)}); }
    void close() { m_listening.reset(); }
    bool hasSeenBlocks() const { return m_hasSeenBlocks; }
    bool keptToPlan() const { return !m_hasStrayed; }

private:
    void add(const Event &event)
    {
        const std::scoped_lock lock(m_mutex);
        m_events.push_back(event);
    }

    Event reachHook(std::int32_t site)
    {
        std::size_t index = m_next;
        while (index < m_sites.size() && m_sites[index] < 0)
            ++index;
        m_hasStrayed = m_hasStrayed || index == m_sites.size() || m_sites[index] != site;
        if (m_hasStrayed)
            return {};
        reach(index);
        return m_described[index];
    }

    const std::vector<Event> &m_described;
    const std::vector<std::int32_t> &m_sites;
    std::size_t m_next = 0;
    bool m_hasStrayed = false;
    std::mutex m_mutex; // other threads allocate too
    std::vector<Event> &m_events;
    std::atomic<bool> m_hasSeenBlocks = false;
    Scope m_listening;
};

// The events at which the backward steps begin, and last the one at which they end.
std::vector<std::size_t> backwardBoundaries(const Capture &described, const BackwardPlan &plan)
{
    std::vector<std::size_t> boundaries;
    std::size_t end = 0;
    for (std::size_t index = 0, node = 0; index < described.events.size(); ++index) {
        if (described.events[index].kind == Event::Kind::NodeBegin
            && (plan.nodes[node++].startsStep || boundaries.empty()))
            boundaries.push_back(index);
        end = described.events[index].kind == Event::Kind::NodeEnd ? index : end;
    }
    boundaries.push_back(end);
    return boundaries;
}

// Returns the bytes of the parameters that have one.
std::int64_t labelGradients(const Trainables &trainables, Capture &capture)
{
    TextPool texts(capture.texts);
    std::int64_t bytes = 0;
    for (const Trainables::Entry &entry : trainables.entries()) {
        const at::Tensor &gradient = entry.tensor.grad();
        if (entry.name.empty() || !gradient.defined())
            continue;
        const TextId name = texts.add(std::format("{}.grad {}", entry.name, shapesOf(IValue(gradient))));
        capture.events.push_back(
            Event::ofBlock(Event::Kind::Label, blockAddressOf(gradient), 0, BlockKind::Gradient, entry.module, name));
        bytes += bytesOf(entry.tensor);
    }
    return bytes;
}

void noteOptimizersUses(const OptimizerStep &optimizer, MemoryHooks &hooks)
{
    for (const OptimizerStep::Parameter &parameter : optimizer.parameters()) {
        const at::Tensor &weights = parameter.entry->tensor;
        for (const at::Tensor &tensor : {weights, weights.grad(), parameter.average, parameter.squares}) {
            if (tensor.defined())
                hooks.use(blockAddressOf(tensor));
        }
    }
}

// Both profiles come from the same steps, and the later one only has more texts.
void takeMemory(Profile measured, Profile &profile)
{
    for (std::size_t step = 0; step < profile.steps.size(); ++step)
        profile.steps[step].memory = measured.steps[step].memory;
    for (std::size_t op = 0; op < profile.operators.size(); ++op)
        profile.operators[op].memory = measured.operators[op].memory;
    TextPool texts(profile.texts);
    for (Block &block : measured.blocks)
        block.content = texts.add(measured.texts[block.content]);
    profile.blocks = std::move(measured.blocks);
}

} // namespace

void measureMemory(const PassContext &context, const Program &observing, const Description &description,
                   Profile &profile)
{
    context.job.report("Measuring memory", 0.96);
    const Capture &described = description.capture;
    jit::Stack stack = context.nextArguments();
    Capture capture{.modules = described.modules,
                    .texts = described.texts,
                    .operators = described.operators,
                    .operands = described.operands,
                    .hasMemory = true};
    // No operator's settings are wanted again.
    capture.hasOwnSettings.assign(capture.modules.size(), true);
    TextPool texts(capture.texts);
    capture.events = context.state.blocksOn(context.device, texts);

    MemoryHooks hooks(context, description, capture);
    BackwardPlan plan = context.plan.backward;
    if (plan.optimizerStep) {
        // The outputs are freed just before this, and the optimiser is no user of theirs.
        plan.optimizerStep = [&] {
            hooks.reach(described.events.size() - 2);
            noteOptimizersUses(*context.state.optimizer(), hooks);
            context.plan.backward.optimizerStep();
        };
    }
    const std::vector<std::size_t> boundaries = backwardBoundaries(described, plan);
    auto boundary = boundaries.begin();
    PlannedBackward backward(plan, [&] { hooks.reach(*++boundary); });
    observing.run(stack);
    if (plan.stepCount > 0)
        hooks.reach(*boundary);
    backward.run(stack, context.job.stop);
    hooks.close();
    hooks.reach(described.events.size() - 1);
    if (plan.stepCount > 0)
        profile.run.gradientBytes = labelGradients(context.state.trainables(), capture);

    if (!hooks.keptToPlan() || !backward.keptToPlan()) {
        profile.run.warnings.emplace_back(
            "Memory was not measured, because the model takes a different route in each pass even from the same seed.");
    } else if (!hooks.hasSeenBlocks() && !context.device.handle().is_cpu() && !profile.operators.empty()) {
        profile.run.warnings.emplace_back(
            "Layer, scratch, live and peak memory were not measured: the GPU's allocator reported nothing. "
            "If PYTORCH_CUDA_ALLOC_CONF selects backend:cudaMallocAsync, use the native one.");
    } else {
        takeMemory(profileOf(capture), profile);
    }
}

} // namespace lscope
