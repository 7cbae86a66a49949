#include "probes/hostallocator.h"

#include <c10/core/CPUAllocator.h>

#include <limits>

namespace lscope {

HostAllocator::HostAllocator()
    : m_inner(c10::GetCPUAllocator())
    , m_innerRelease(m_inner->raw_deleter())
{
    TORCH_CHECK(m_innerRelease != nullptr, "the CPU's allocator has been replaced by one that cannot be watched");
    c10::SetCPUAllocator(this, std::numeric_limits<std::uint8_t>::max());
}

HostAllocator &HostAllocator::instance()
{
    static auto *const allocator = new HostAllocator;
    return *allocator;
}

void HostAllocator::listen(AllocationListener &listener, Refuse refuse)
{
    m_refuse = refuse;
    m_listener = &listener;
}

void HostAllocator::adopt(c10::StorageImpl &storage)
{
    c10::DataPtr &block = storage._mutable_data_ptr_no_checks();
    if (block.get() != nullptr && block.get() == block.get_context()
        && block.compare_exchange_deleter(m_innerRelease, &release))
        m_listener.load()->allocated(block.get(), static_cast<std::int64_t>(storage.nbytes()));
}

// oneDNN uses the raw interface, so the data pointer must equal the context pointer.
c10::DataPtr HostAllocator::allocate(std::size_t bytes)
{
    AllocationListener *listener = m_listener;
    void *data = nullptr;
    try {
        data = m_inner->raw_allocate(bytes);
    } catch (const c10::Error &) {
        if (listener)
            listener->refused(static_cast<std::int64_t>(bytes));
        throw;
    }
    // The block has not been touched yet, so it costs nothing so far.
    if (listener != nullptr && data != nullptr && !listener->allocated(data, static_cast<std::int64_t>(bytes))) {
        m_innerRelease(data);
        m_refuse(static_cast<std::int64_t>(bytes));
    }
    return {data, data, &release, c10::Device(c10::kCPU)};
}

void HostAllocator::release(void *data)
{
    const HostAllocator &allocator = instance();
    if (AllocationListener *listener = allocator.m_listener)
        listener->freed(data);
    allocator.m_innerRelease(data);
}

} // namespace lscope
