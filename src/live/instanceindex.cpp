#include "live/instanceindex.h"

#include <utility>

namespace lscope {

void InstanceIndex::add(const void *object, std::int32_t node)
{
    const auto [known, isNew] = m_entryOf.try_emplace(object, m_entries.size());
    if (isNew) {
        m_entries.back().follower = known->second;
        m_entries.push_back({object, node});
        return;
    }
    std::vector<std::int32_t> &nodes = m_severalOf[object];
    if (nodes.empty())
        nodes.push_back(std::exchange(m_entries[known->second].node, several));
    nodes.push_back(node);
}

void InstanceIndex::forget(const void *object)
{
    if (const auto known = m_entryOf.extract(object))
        m_entries[known.mapped()].object = nullptr;
    m_severalOf.erase(object);
}

[[gnu::hot]] std::span<const std::int32_t> InstanceIndex::nodesOf(const void *object)
{
    std::uint32_t &follower = m_entries[m_last].follower;
    if (m_entries[follower].object != object) {
        const auto known = m_entryOf.find(object);
        if (known == m_entryOf.end())
            return {};
        follower = known->second;
    }
    m_last = follower;
    const Entry &entry = m_entries[m_last];
    __builtin_prefetch(&m_entries[entry.follower]);
    return entry.node == several ? std::span<const std::int32_t>(m_severalOf.at(object)) : std::span(&entry.node, 1);
}

} // namespace lscope
