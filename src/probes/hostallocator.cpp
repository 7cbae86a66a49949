#include "probes/hostallocator.h"

#include "probes/compat.h"

#include <c10/core/CPUAllocator.h>

#include <atomic>
#include <limits>

namespace lscope {
namespace {

struct Route
{
    c10::Allocator *inner = nullptr;
    c10::DeleterFnPtr innerRelease = nullptr;
    std::atomic<AllocationListener *> listener = nullptr;
    HostAllocator::Refuse refuse = nullptr;
};

constinit Route route;

} // namespace

HostAllocator::HostAllocator()
{
    route.inner = c10::GetCPUAllocator();
    route.innerRelease = route.inner->raw_deleter();
    TORCH_CHECK(route.innerRelease != nullptr,
                "the CPU's allocator has been replaced by one that Layerscope cannot track");
    c10::SetCPUAllocator(this, std::numeric_limits<std::uint8_t>::max());
}

void HostAllocator::listen(AllocationListener &listener, Refuse refuse)
{
    [[maybe_unused]] static auto *const allocator = new HostAllocator;
    route.refuse = refuse;
    route.listener = &listener;
}

void HostAllocator::adopt(c10::StorageImpl &storage)
{
    c10::DataPtr &block = compat::blockOf(storage);
    if (block.get() != nullptr && block.get() == block.get_context()
        && block.compare_exchange_deleter(route.innerRelease, &release))
        route.listener.load()->allocated(block.get(), static_cast<std::int64_t>(storage.nbytes()));
}

// oneDNN uses the raw interface, so the data pointer must equal the context pointer.
c10::DataPtr HostAllocator::allocate(std::size_t bytes)
{
    AllocationListener *listener = route.listener;
    void *data = nullptr;
    try {
        data = route.inner->raw_allocate(bytes);
    } catch (const c10::Error &) {
        if (listener)
            listener->refused(static_cast<std::int64_t>(bytes), {});
        throw;
    }
    // The block has not been touched yet, so it costs nothing so far.
    if (listener && data && !listener->allocated(data, static_cast<std::int64_t>(bytes))) {
        route.innerRelease(data);
        route.refuse(static_cast<std::int64_t>(bytes));
    }
    return {data, data, &release, c10::Device(c10::kCPU)};
}

void HostAllocator::release(void *data)
{
    if (AllocationListener *listener = route.listener)
        listener->freed(data);
    route.innerRelease(data);
}

} // namespace lscope
