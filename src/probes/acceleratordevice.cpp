// A GPU, through libtorch's device-neutral interfaces. So no CUDA header is needed, and the same
// code can run on a simulated device.
#include "measure/preemptionwatch.h"
#include "probes/device.h"

#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <torch/csrc/profiler/orchestration/observer.h>

#include <deque>

namespace lscope {
namespace {

namespace profiler = torch::profiler::impl;

// Each mark puts an event into the stream, so a step's time is when its kernels ran,
// not when they were launched.
class EventClock final : public Clock
{
public:
    explicit EventClock(c10::Device device)
        : m_stream(c10::impl::VirtualGuardImpl(device.type()).getStream(device))
    {}

    void reserve(std::size_t marks) override
    {
        m_hostMoments.reserve(marks + 2);
        // The driver creates an event at its first record, which must not fall into a timed pass.
        while (m_events.size() < marks + 2)
            addEvent().record(m_stream);
    }

    void start() override
    {
        m_hostMoments.clear();
        mark();
    }

    bool mark() override
    {
        const std::size_t index = m_hostMoments.size();
        (index < m_events.size() ? m_events[index] : addEvent()).record(m_stream);
        m_hostMoments.push_back(hostNowNs());
        return index > 0 && m_hostMoments[index] - m_hostMoments[index - 1] > PreemptionWatch::shortestLapNs;
    }

    Laps stop() override
    {
        mark();
        const std::size_t count = m_hostMoments.size();
        m_events[count - 1].synchronize();
        Laps laps{{}, intervalsOf(m_hostMoments)};
        // Pair by pair: CUDA gives milliseconds as a float, too coarse for differences of long spans.
        for (std::size_t i = 1; i < count; ++i)
            laps.deviceNs.push_back(std::max(0LL, std::llround(m_events[i - 1].elapsedTime(m_events[i]) * 1e6)));
        return laps;
    }

private:
    // PyTorch's default flag makes events that cannot be timed.
    c10::Event &addEvent() { return m_events.emplace_back(m_stream.device_type(), c10::EventFlag::BACKEND_DEFAULT); }

    c10::Stream m_stream;
    std::deque<c10::Event> m_events;
    std::vector<std::int64_t> m_hostMoments;
};

// The caching allocator reports each block to the thread's profiler state. Other code casts that
// state to ProfilerStateBase, so deriving from the reporting interface alone would crash.
class AllocatorReports final : public profiler::ProfilerStateBase
{
public:
    AllocatorReports(c10::Device device, AllocatorListener listener)
        : ProfilerStateBase(profiler::ProfilerConfig(profiler::ProfilerState::Disabled, false, true))
        , m_device(device)
        , m_listener(std::move(listener))
    {}

    void reportMemoryUsage(void *address, std::int64_t change, std::size_t /*allocated*/, std::size_t /*reserved*/,
                           c10::Device device) override
    {
        const std::scoped_lock lock(state_mutex_);
        if (m_listener && device == m_device && change != 0)
            m_listener({address, std::max<std::int64_t>(change, 0)});
    }

    profiler::ActiveProfilerType profilerType() override { return profiler::ActiveProfilerType::NONE; }

    // Autograd's threads can keep a copy of the state for longer than the listener lives.
    void detach()
    {
        const std::scoped_lock lock(state_mutex_);
        m_listener = {};
    }

private:
    c10::Device m_device;
    AllocatorListener m_listener;
};

class AcceleratorDevice final : public Device
{
public:
    AcceleratorDevice(c10::Device handle, std::string name)
        : m_handle(handle)
        , m_name(std::move(name))
    {
        at::globalContext().lazyInitDevice(handle.type());
    }

    c10::Device handle() const override { return m_handle; }
    std::string name() const override { return m_name; }
    Scope select() const override { return std::make_shared<c10::DeviceGuard>(m_handle); }

    void synchronize() const override
    {
        const c10::impl::VirtualGuardImpl backend(m_handle.type());
        backend.synchronizeStream(backend.getStream(m_handle));
    }

    std::unique_ptr<Clock> makeClock() const override { return std::make_unique<EventClock>(m_handle); }

    Scope listenToAllocator(AllocatorListener listener) const override
    {
        const auto reports = std::make_shared<AllocatorReports>(m_handle, std::move(listener));
        return {new c10::DebugInfoGuard(c10::DebugInfoKind::PROFILER_STATE, reports),
                [reports](const c10::DebugInfoGuard *guard) {
                    reports->detach();
                    delete guard;
                }};
    }

    std::int64_t blockBytes(std::int64_t bytes) const override
    {
        constexpr std::int64_t granularity = 512;
        return (bytes + granularity - 1) / granularity * granularity;
    }

    void releaseCache() const override
    {
        c10::DeviceAllocator *allocator = c10::getDeviceAllocator(m_handle.type());
        allocator->emptyCache();
        allocator->resetPeakStats(m_handle.index());
    }

    std::int64_t mostReservedBytes() const override
    {
        const auto statistics = c10::getDeviceAllocator(m_handle.type())->getDeviceStats(m_handle.index());
        return statistics.reserved_bytes.at(static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE)).peak;
    }

private:
    c10::Device m_handle;
    std::string m_name;
};

} // namespace

std::unique_ptr<Device> makeAcceleratorDevice(c10::Device handle, std::string name)
{
    return std::make_unique<AcceleratorDevice>(handle, std::move(name));
}

} // namespace lscope
