#include "base/strings.h"
#include "base/tickcounter.h"
#include "measure/preemptionwatch.h"
#include "probes/device.h"

#include <c10/core/CPUAllocator.h>

#include <fstream>
#include <mutex>

namespace lscope {
namespace {

// Passes everything on to libtorch's own allocator. It sees tensors and oneDNN's buffers on every
// thread, but not what MKL allocates for itself.
class ReportingAllocator final : public c10::Allocator
{
public:
    // Never destroyed: tensors that outlive a run still free through it.
    static ReportingAllocator &instance()
    {
        static auto *const allocator = new ReportingAllocator;
        return *allocator;
    }

    // oneDNN uses the raw interface, so the data pointer must equal the context pointer.
    c10::DataPtr allocate(std::size_t bytes) override
    {
        void *data = m_inner->raw_allocate(bytes);
        c10::DataPtr block(data, data, &release, c10::Device(c10::kCPU)); // frees it if the listener refuses
        if (data && bytes > 0)
            report({data, static_cast<std::int64_t>(bytes)});
        return block;
    }

    c10::DeleterFnPtr raw_deleter() const override { return &release; }

    void copy_data(void *to, const void *from, std::size_t bytes) const override { default_copy_data(to, from, bytes); }

    void setListener(AllocatorListener listener)
    {
        const std::scoped_lock lock(m_mutex);
        m_listener = std::move(listener);
        m_isListening = m_listener != nullptr;
    }

private:
    ReportingAllocator() { c10::SetCPUAllocator(this, std::numeric_limits<std::uint8_t>::max()); }

    static void release(void *data)
    {
        // Reported first: once it is free, another thread can be given the same address.
        instance().report({data, 0});
        instance().m_inner->raw_deallocate(data);
    }

    void report(const AllocatorEvent &event)
    {
        if (!m_isListening.load(std::memory_order_relaxed))
            return;
        const std::scoped_lock lock(m_mutex);
        if (m_listener)
            m_listener(event);
    }

    c10::Allocator *m_inner = c10::GetCPUAllocator();
    std::atomic<bool> m_isListening = false;
    std::mutex m_mutex;
    AllocatorListener m_listener;
};

class HostClock final : public Clock
{
public:
    void reserve(std::size_t marks) override
    {
        // Filled, so that no mark pays for touching a new page.
        m_ticks.resize(marks + 2);
    }

    void start() override
    {
        m_ticks.clear();
        m_ticks.push_back(m_counter.now());
    }

    bool mark() override
    {
        const std::int64_t before = m_ticks.back();
        return m_ticks.emplace_back(m_counter.now()) - before > m_longLapTicks;
    }

    Laps stop() override
    {
        mark();
        return {m_counter.intervalsNs(m_ticks), {}};
    }

private:
    TickCounter m_counter;
    std::int64_t m_longLapTicks = m_counter.ticksIn(PreemptionWatch::shortestLapNs);
    std::vector<std::int64_t> m_ticks;
};

class CpuDevice final : public Device
{
public:
    c10::Device handle() const override { return c10::kCPU; }

    std::string name() const override
    {
        std::ifstream info("/proc/cpuinfo");
        for (std::string line; std::getline(info, line);) {
            if (line.starts_with("model name"))
                return std::string(trimmed(std::string_view(line).substr(line.find(':') + 1)));
        }
        return "CPU";
    }

    Scope select() const override { return {}; }
    void synchronize() const override {}
    std::unique_ptr<Clock> makeClock() const override { return std::make_unique<HostClock>(); }

    Scope listenToAllocator(AllocatorListener listener) const override
    {
        m_allocator.setListener(std::move(listener));
        return {&m_allocator, [](ReportingAllocator *allocator) { allocator->setListener({}); }};
    }

    std::int64_t blockBytes(std::int64_t bytes) const override { return bytes; }

private:
    ReportingAllocator &m_allocator = ReportingAllocator::instance();
};

} // namespace

std::unique_ptr<Device> makeCpuDevice()
{
    return std::make_unique<CpuDevice>();
}

} // namespace lscope
