#pragma once

#include "measure/liveblocks.h"
#include "probes/device.h"

namespace lscope {

struct OverLimit : std::runtime_error
{
    using std::runtime_error::runtime_error;
};

// Stops a run before the system's out-of-memory killer would. A GPU refuses by itself, so there
// only a limit that the user gave applies.
class MemoryGuard
{
public:
    // `heldBytes` are in use already and count towards the limit.
    MemoryGuard(const Device &device, std::optional<std::int64_t> limit, std::int64_t heldBytes);

    // Each throws OverLimit. On the CPU, so does the allocation that goes over.
    void checkTensors(std::int64_t aboutToAdd = 0) const;
    void checkProcess() const; // for lists and texts too; reads a system file, so call it rarely

private:
    void note(const AllocatorEvent &event);

    bool m_isHost;
    std::int64_t m_hostRoom;
    std::int64_t m_limit;
    std::int64_t m_residentLimit;
    std::int64_t m_heldBytes;
    std::atomic<std::int64_t> m_liveBytes;
    LiveBlocks<std::monostate> m_blocks;
    Scope m_listening;
};

} // namespace lscope
