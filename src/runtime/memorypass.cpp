#include "runtime/passes.h"

namespace lscope {
namespace {

// Notes how long the allocator's log is at each hook.
class AllocationLog final : public Hooks
{
public:
    explicit AllocationLog(const Bench &bench)
        : Hooks(bench.job.stop)
        , m_listening(bench.device.listenToAllocator([this](const AllocatorEvent &event) {
            events.push_back(event);
            m_length = events.size();
        }))
    {}

    void begin(std::int32_t site, IValues /*inputs*/) override { note(eventId(site, false)); }
    void end(std::int32_t site, IValues /*outputs*/) override { note(eventId(site, true)); }
    void close() { m_listening.reset(); }

    std::vector<AllocatorEvent> events; // other threads add to it until close()
    Route route;
    std::vector<std::size_t> positions;

private:
    void note(std::int32_t id)
    {
        route.push_back(id);
        positions.push_back(m_length);
    }

    std::atomic<std::size_t> m_length = 0;
    Scope m_listening;
};

} // namespace

void measureMemory(const Bench &bench, const Program &observing, Profile &profile)
{
    bench.job.report("Measuring memory", 0.96);
    jit::Stack stack = bench.nextArguments();
    AllocationLog log(bench);
    observing.run(stack);
    log.close();

    if (log.route != bench.outline.events) {
        profile.run.warnings.emplace_back(
            "Memory was not measured, because the model takes a different route in each pass even from the same seed.");
        return;
    }
    if (log.events.empty() && !bench.device.handle().is_cpu() && !profile.operators.empty()) {
        profile.run.warnings.emplace_back(
            "Layer, scratch, live and peak memory were not measured: the GPU's allocator reported nothing. "
            "If PYTORCH_CUDA_ALLOC_CONF selects backend:cudaMallocAsync, use the native one.");
        return;
    }
    const Ledger ledger(log.events, profile.run.initialBytes);
    std::size_t from = 0;
    for (std::size_t step = 0; step < profile.steps.size(); ++step) {
        const Outline::Span span = bench.outline.steps.spans[step];
        profile.steps[step].memory = ledger.during(from, log.positions[span.begin], log.positions[span.end]);
        from = log.positions[span.end];
    }
    for (std::size_t op = 0; op < profile.operators.size(); ++op) {
        const Outline::Span span = bench.outline.operators.spans[op];
        profile.operators[op].memory =
            ledger.during(log.positions[span.begin], log.positions[span.begin], log.positions[span.end]);
    }
}

} // namespace lscope
