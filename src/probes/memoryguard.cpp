#include "probes/memoryguard.h"

#include "base/hostmemory.h"
#include "base/units.h"

namespace lscope {

MemoryGuard::MemoryGuard(const Device &device, std::optional<std::int64_t> limit, std::int64_t heldBytes)
    : m_isHost(device.handle().is_cpu())
    , m_hostRoom(availableHostBytes() / 10 * 8)
    , m_limit(limit.value_or(m_isHost ? heldBytes + m_hostRoom : std::numeric_limits<std::int64_t>::max()))
    // The recording of a long run takes room of its own, which the user's limit is not about.
    , m_residentLimit(residentBytes() + (m_isHost && limit ? *limit + (std::int64_t{1} << 30) : m_hostRoom))
    , m_heldBytes(heldBytes)
    , m_liveBytes(heldBytes)
    , m_listening(device.listenToAllocator([this](const AllocatorEvent &event) { note(event); }))
{}

void MemoryGuard::note(const AllocatorEvent &event)
{
    if (event.bytes == 0) {
        m_blocks.remove(addressOf(event.address));
    } else {
        if (m_isHost) // a GPU's allocator must not see an exception
            checkTensors(event.bytes);
        m_blocks.add({addressOf(event.address), event.bytes});
    }
    m_liveBytes = m_heldBytes + m_blocks.bytes();
}

void MemoryGuard::checkTensors(std::int64_t aboutToAdd) const
{
    if (aboutToAdd <= m_limit - m_liveBytes)
        return;
    const std::string needed = aboutToAdd == 0 ? formattedBytes(m_liveBytes) + " is in use"
                                               : std::format("it asked for {} with {} in use",
                                                             formattedBytes(aboutToAdd), formattedBytes(m_liveBytes));
    throw OverLimit(std::format("{}, and the memory limit is {}", needed, formattedBytes(m_limit)));
}

void MemoryGuard::checkProcess() const
{
    if (const std::int64_t resident = residentBytes(); resident > m_residentLimit)
        throw OverLimit(std::format("the process has grown to {}", formattedBytes(resident)));
}

} // namespace lscope
