#pragma once

#include <cstddef>

// Memory for the recorder, apart from the heap of the program that it records. A few lasting blocks between the
// program's tensors make those move about in the heap, and its own kernels then miss the cache. Any thread may call.
namespace lscope::sideheap {

inline constexpr std::size_t largestBlock = std::size_t{500} << 10;
inline constexpr std::size_t spaceBytes = std::size_t{64} << 20;

// It gives out blocks only while it is open, and takes them back at any time. It closes by itself once it is full.
void setOpen(bool isOpen);

// Aligned as malloc's. Null if it is closed or the block is too large.
void *allocate(std::size_t bytes) noexcept;
// False for a block that is not from here.
bool release(void *block) noexcept;

// Around fork().
void lock();
void unlock();

} // namespace lscope::sideheap
