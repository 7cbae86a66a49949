#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

namespace lscope {

// The nodes of each module object. An object can be at several paths, and several objects at one.
// Each call of a module asks, and a hash table's cache misses would be a third of what that costs. So it first tries
// the object that came next the last time.
class InstanceIndex
{
public:
    void add(const void *object, std::int32_t node);
    void forget(const void *object);

    // Empty for an object that it does not know. Valid until the next change.
    std::span<const std::int32_t> nodesOf(const void *object);

private:
    struct Entry
    {
        const void *object = nullptr; // null once forgotten
        std::int32_t node = 0;        // or `several`
        std::uint32_t follower = 0;
    };

    static constexpr std::int32_t several = -1;

    std::vector<Entry> m_entries = std::vector<Entry>(1); // the first stands for no object
    std::uint32_t m_last = 0;
    std::unordered_map<const void *, std::uint32_t> m_entryOf;
    std::unordered_map<const void *, std::vector<std::int32_t>> m_severalOf;
};

} // namespace lscope
