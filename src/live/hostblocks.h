#pragma once

#include "measure/liveblocks.h"

#include <array>
#include <bit>
#include <variant>

namespace lscope {

// The blocks that the host's allocator has given out. It runs at each allocation, also when nothing is recorded, and a
// table's cache misses would be most of what that costs. Most blocks die young, so the newest stay out of the table.
class HostBlocks
{
public:
    struct Block
    {
        std::int64_t address = 0;
        std::int64_t bytes = 0;
    };

    // As add() and remove(), but they give up where those would need the table.
    bool addAsNewest(Block block) { return replace(0, block); }
    bool removeIfNewest(std::int64_t address) { return replace(address, {}); }

    // It must not be there yet.
    void add(Block block)
    {
        if (addAsNewest(block))
            return;
        const Block moved = std::exchange(m_newest[m_moves++ % newestCount], block);
        m_older.add({moved.address, moved.bytes});
    }

    void remove(std::int64_t address)
    {
        if (!removeIfNewest(address))
            m_older.remove(address);
    }

    bool contains(std::int64_t address) { return placeOf(address) != newestCount || m_older.find(address) != nullptr; }

    std::int64_t bytes() const
    {
        std::int64_t sum = m_older.bytes();
        for (const Block &block : m_newest)
            sum += block.bytes;
        return sum;
    }

    void forEach(auto visit) const
    {
        m_older.forEach([&](const auto &entry) { visit(Block{entry.address, entry.bytes}); });
        for (const Block &block : m_newest) {
            if (block.address != 0)
                visit(block);
        }
    }

private:
    static constexpr std::size_t newestCount = 4;

    bool replace(std::int64_t address, Block block)
    {
        const std::size_t place = placeOf(address);
        if (place == newestCount) [[unlikely]]
            return false;
        m_newest[place] = block;
        return true;
    }

    // Or newestCount. It takes no branch, since none could be predicted.
    std::size_t placeOf(std::int64_t address) const
    {
        unsigned matches = 1U << newestCount;
#pragma GCC unroll 4
        for (std::size_t place = 0; place < newestCount; ++place)
            matches |= static_cast<unsigned>(m_newest[place].address == address) << place;
        return std::countr_zero(matches);
    }

    std::array<Block, newestCount> m_newest{};
    std::size_t m_moves = 0;
    LiveBlocks<std::monostate> m_older;
};

} // namespace lscope
