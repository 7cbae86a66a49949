#pragma once

#include "measure/capture.h"

#include <array>

namespace lscope {

// Events at about a fifth of their size. Writing to fresh memory is the largest cost of recording tiny layers, so the
// log adds its events to a short list that stays in the cache, and moves them here in batches.
class PackedEvents
{
public:
    // Untouched pages cost nothing, and a block of this size does not come from the heap that the program uses.
    static constexpr std::size_t firstBlockBytes = std::size_t{32} << 20;

    void append(std::span<const Event> events);
    // Puts them all in front of these, and is then empty.
    void moveInFrontOf(std::vector<Event> &events);

    std::size_t size() const { return m_count; }
    std::size_t bytes() const { return m_bytes.size(); }

private:
    using Words = std::array<std::uint64_t, 4>;

    void makeRoom(std::size_t bytes);

    std::vector<std::uint8_t> m_bytes;
    std::size_t m_readyBytes = 0; // that fit into pages which are there
    std::size_t m_count = 0;
    std::array<Words, Event::kindCount> m_last{}; // by kind
};

} // namespace lscope
