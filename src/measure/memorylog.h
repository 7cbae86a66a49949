#pragma once

#include "measure/ledger.h"

namespace lscope {

// All that the memory pass saw. Positions count the allocator's events before them.
struct MemoryLog
{
    struct Span
    {
        std::size_t begin = 0;
        std::size_t end = 0;
    };

    // A block that was there before the pass.
    struct Held
    {
        const void *address = nullptr;
        Block block;
    };

    // A hook saw a tensor in the block at this address.
    struct Sighting
    {
        std::size_t position = 0;
        const void *address = nullptr;
        std::int32_t usingStep = -1; // -1 if it was not an input
        TextId content = 0;
    };

    std::vector<AllocatorEvent> events;
    std::vector<Span> steps;
    std::vector<Span> operators;
    std::vector<Held> held;
    std::vector<Sighting> sightings; // by position
};

// Fills in the memory of each step and operator, and the blocks, which add up to those figures.
void settleMemory(const MemoryLog &log, Profile &profile);

} // namespace lscope
