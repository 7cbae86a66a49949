// The extension's own, which exports.map hides from the rest of the process. All forms are here, or a sanitizer's
// would stand in for the missing ones.
#include "live/sideheap.h"

#include <algorithm>
#include <cstdlib>
#include <new>

void *operator new(std::size_t bytes, const std::nothrow_t & /*tag*/) noexcept
{
    void *block = lscope::sideheap::allocate(bytes);
    return block ? block : std::malloc(std::max<std::size_t>(bytes, 1));
}

void *operator new(std::size_t bytes)
{
    void *block = operator new(bytes, std::nothrow);
    return block ? block : throw std::bad_alloc();
}

void *operator new[](std::size_t bytes, const std::nothrow_t &tag) noexcept
{
    return operator new(bytes, tag);
}

void *operator new[](std::size_t bytes)
{
    return operator new(bytes);
}

// Not inlined, or the compiler would take this free() for a mismatch.
[[gnu::noinline]] void operator delete(void *block) noexcept
{
    if (!lscope::sideheap::release(block))
        std::free(block);
}

void operator delete(void *block, std::size_t /*bytes*/) noexcept
{
    operator delete(block);
}

void operator delete(void *block, const std::nothrow_t & /*tag*/) noexcept
{
    operator delete(block);
}

void operator delete[](void *block) noexcept
{
    operator delete(block);
}

void operator delete[](void *block, std::size_t /*bytes*/) noexcept
{
    operator delete(block);
}

void operator delete[](void *block, const std::nothrow_t & /*tag*/) noexcept
{
    operator delete(block);
}
