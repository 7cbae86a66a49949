#pragma once

#include "base/hostclock.h"
#include "probes/torch.h"
#include "profile/machine.h"
#include "profile/profile.h"

namespace lscope {

// The times between a clock's start, each of its marks, and its stop: one more than there were marks.
struct Laps
{
    std::vector<std::int64_t> deviceNs;
    std::vector<std::int64_t> hostNs; // empty where the host is the device
};

// Times one pass after another. mark() neither waits for the device nor, after reserve(), allocates.
class Clock
{
public:
    virtual ~Clock() = default;
    virtual void reserve(std::size_t marks) = 0;
    virtual void start() = 0;
    virtual bool mark() = 0; // whether the host's lap has been long enough to hold a pre-emption
    virtual Laps stop() = 0; // the one place that waits for the device
};

struct AllocatorEvent
{
    const void *address = nullptr;
    std::int64_t bytes = 0; // 0: the block was freed
};

// Is told of a device's allocations and frees, one at a time but from any thread.
using AllocatorListener = std::function<void(const AllocatorEvent &)>;

// Ends something when it is destroyed.
using Scope = std::shared_ptr<void>;

// All that the passes need to know about where a model runs.
class Device
{
public:
    virtual ~Device() = default;

    virtual c10::Device handle() const = 0;
    virtual std::string name() const = 0;

    // Makes this the calling thread's device.
    virtual Scope select() const = 0;
    virtual void synchronize() const = 0;

    // After a failure: whether the process can no longer use the device, as after a device assert.
    bool isLost() const;
    virtual std::unique_ptr<Clock> makeClock() const = 0;

    virtual Scope listenToAllocator(AllocatorListener listener) const = 0;
    // What the allocator takes for a storage of this size.
    virtual std::int64_t blockBytes(std::int64_t bytes) const = 0;

    // Only a GPU's allocator has a cache. Releasing it also starts the count of reserved bytes anew.
    virtual void releaseCache() const {}
    virtual std::int64_t mostReservedBytes() const { return notMeasured; }
};

std::unique_ptr<Device> makeCpuDevice();
std::unique_ptr<Device> makeAcceleratorDevice(c10::Device handle, std::string name);

// Takes what --device takes. Throws an error that says why a device is missing.
std::unique_ptr<Device> openDevice(const std::string &id);
// The system's ids of the calling thread, and of those that libtorch shares its operators out to.
std::vector<int> operatorThreadIds();

Machine describeMachine();
std::string libraryVersions();

// The differences between neighbouring moments.
std::vector<std::int64_t> intervalsOf(const std::vector<std::int64_t> &moments);

} // namespace lscope
