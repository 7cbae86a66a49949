#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace lscope {

// Pairs frees with allocations: the blocks that are alive, by address, each with a note of its keeper's.
// It is a flat hash table, because it also runs inside the allocator of a program that is not being recorded.
template<typename Note>
class LiveBlocks
{
public:
    struct Entry
    {
        std::int64_t address = 0; // never 0
        std::int64_t bytes = 0;
        Note note{};
    };

    // Gives the block that was at this address, whose free has been missed.
    std::optional<Entry> add(const Entry &entry)
    {
        if (entry.address == 0)
            return std::nullopt;
        if (2 * (m_count + 1) > m_slots.size())
            grow();
        const Entry replaced = std::exchange(m_slots[slotOf(entry.address)], entry);
        m_count += replaced.address == 0 ? 1 : 0;
        m_bytes += entry.bytes - replaced.bytes;
        return replaced.address == 0 ? std::nullopt : std::optional(replaced);
    }

    // Nothing for a block that it does not know.
    std::optional<Entry> remove(std::int64_t address)
    {
        std::size_t hole = slotOf(address);
        const Entry removed = m_slots[hole];
        if (removed.address == 0)
            return std::nullopt;
        // Later entries move up, so that no search stops short at the hole.
        for (std::size_t at = wrapped(hole + 1); m_slots[at].address != 0; at = wrapped(at + 1)) {
            if (wrapped(at - homeOf(m_slots[at].address)) >= wrapped(at - hole))
                m_slots[std::exchange(hole, at)] = m_slots[at];
        }
        m_slots[hole] = {};
        --m_count;
        m_bytes -= removed.bytes;
        return removed;
    }

    Entry *find(std::int64_t address)
    {
        Entry &entry = m_slots[slotOf(address)];
        return entry.address == 0 ? nullptr : &entry;
    }

    std::int64_t bytes() const { return m_bytes; }

    void forEach(auto visit) const
    {
        for (const Entry &entry : m_slots) {
            if (entry.address != 0)
                visit(entry);
        }
    }

private:
    std::size_t wrapped(std::size_t slot) const { return slot & (m_slots.size() - 1); }

    std::size_t homeOf(std::int64_t address) const
    {
        return wrapped(static_cast<std::uint64_t>(address) * 0x9E3779B97F4A7C15U >> 36U);
    }

    std::size_t slotOf(std::int64_t address) const
    {
        std::size_t slot = homeOf(address);
        while (m_slots[slot].address != 0 && m_slots[slot].address != address)
            slot = wrapped(slot + 1);
        return slot;
    }

    void grow()
    {
        for (const Entry &entry : std::exchange(m_slots, std::vector<Entry>(2 * m_slots.size()))) {
            if (entry.address != 0)
                m_slots[slotOf(entry.address)] = entry;
        }
    }

    std::vector<Entry> m_slots = std::vector<Entry>(64);
    std::size_t m_count = 0;
    std::int64_t m_bytes = 0;
};

inline std::int64_t addressOf(const void *pointer)
{
    return reinterpret_cast<std::intptr_t>(pointer);
}

} // namespace lscope
