#pragma once

#include "measure/liveblocks.h"

#include <algorithm>
#include <array>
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

    // It must not be there yet.
    void add(Block block)
    {
        auto *place = std::ranges::find(m_newest, 0, &Block::address);
        if (place == m_newest.end()) {
            place = &m_newest[m_moves++ % m_newest.size()];
            m_older.add({place->address, place->bytes});
        }
        *place = block;
    }

    void remove(std::int64_t address)
    {
        if (auto *place = std::ranges::find(m_newest, address, &Block::address); place != m_newest.end())
            *place = {};
        else
            m_older.remove(address);
    }

    bool contains(std::int64_t address)
    {
        return std::ranges::find(m_newest, address, &Block::address) != m_newest.end()
               || m_older.find(address) != nullptr;
    }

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
    std::array<Block, 8> m_newest{};
    std::size_t m_moves = 0;
    LiveBlocks<std::monostate> m_older;
};

} // namespace lscope
