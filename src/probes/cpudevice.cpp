#include "base/strings.h"
#include "base/tickcounter.h"
#include "measure/preemptionwatch.h"
#include "probes/device.h"
#include "probes/hostallocator.h"

#include <fstream>
#include <mutex>

namespace lscope {
namespace {

// Why the listener has refused a block on this thread.
thread_local std::exception_ptr refusal;

// The allocator keeps its listener for good, whereas ours come and go.
class HostListener final : public AllocationListener
{
public:
    static HostListener &instance()
    {
        static auto *const listener = new HostListener;
        return *listener;
    }

    void set(AllocatorListener listener)
    {
        const std::scoped_lock lock(m_mutex);
        m_listener = std::move(listener);
        m_isListening = m_listener != nullptr;
    }

    bool allocated(const void *address, std::int64_t bytes) noexcept override { return report({address, bytes}); }
    void freed(const void *address) noexcept override { report({address, 0}); }

private:
    HostListener()
    {
        HostAllocator::listen(*this, [](std::int64_t) { std::rethrow_exception(std::exchange(refusal, {})); });
    }

    bool report(const AllocatorEvent &event) noexcept
    try {
        if (!m_isListening.load(std::memory_order_relaxed))
            return true;
        const std::scoped_lock lock(m_mutex);
        if (m_listener)
            m_listener(event);
        return true;
    } catch (...) {
        refusal = std::current_exception();
        return false;
    }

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
        m_listener.set(std::move(listener));
        return {&m_listener, [](HostListener *host) { host->set({}); }};
    }

    std::int64_t blockBytes(std::int64_t bytes) const override { return bytes; }

private:
    HostListener &m_listener = HostListener::instance();
};

} // namespace

std::unique_ptr<Device> makeCpuDevice()
{
    return std::make_unique<CpuDevice>();
}

} // namespace lscope
