#include "live/sideheap.h"

#include "live/spinlock.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory_resource>
#include <mutex>

namespace lscope::sideheap {
namespace {

// Before each block, since the pool wants its size back.
struct alignas(std::max_align_t) Header
{
    std::size_t bytes = 0;
};

// These need no constructor, so they are there for the first `new`. Untouched pages cost nothing.
alignas(Header) constinit std::array<std::byte, spaceBytes> space{};
constinit std::atomic<bool> givesBlocks = false;
constinit SpinLock poolLock;

// Never destroyed: threads free their state while the process ends.
std::pmr::memory_resource &pool()
{
    struct Pool
    {
        std::pmr::monotonic_buffer_resource chunks{space.data(), space.size(), std::pmr::null_memory_resource()};
        std::pmr::unsynchronized_pool_resource blocks{{.largest_required_pool_block = sizeof(Header) + largestBlock},
                                                      &chunks};
    };
    static auto *const instance = new Pool;
    return instance->blocks;
}

} // namespace

void setOpen(bool isOpen)
{
    pool(); // or making it would ask it for memory
    givesBlocks = isOpen;
}

void *allocate(std::size_t bytes) noexcept
{
    if (!givesBlocks || bytes > largestBlock)
        return nullptr;
    // An empty block could lie at the very end, and then look like someone else's.
    const Header header{sizeof(Header) + std::max<std::size_t>(bytes, 1)};
    try {
        const std::scoped_lock locked(poolLock);
        return new (pool().allocate(header.bytes, alignof(Header))) Header(header) + 1;
    } catch (const std::bad_alloc &) {
        givesBlocks = false;
        return nullptr;
    }
}

bool release(void *block) noexcept
{
    if (reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(space.data()) >= space.size())
        return false;
    Header *header = static_cast<Header *>(block) - 1;
    const std::scoped_lock locked(poolLock);
    pool().deallocate(header, header->bytes, alignof(Header));
    return true;
}

void lock()
{
    poolLock.lock();
}

void unlock()
{
    poolLock.unlock();
}

} // namespace lscope::sideheap
