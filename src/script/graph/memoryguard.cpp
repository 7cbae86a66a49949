#include "script/graph/memoryguard.h"

#include "base/error.h"
#include "base/hostmemory.h"
#include "base/units.h"
#include "probes/torchprobe.h"

namespace lscope {
namespace {

std::atomic<const MemoryGuard *> activeGuard = nullptr;

void refuseBlock(std::int64_t bytes)
{
    if (const MemoryGuard *guard = activeGuard)
        guard->checkTensors(bytes);
    throw std::bad_alloc(); // another thread has freed something meanwhile
}

Probe *makeOwnProbe(OperatorListener *operators, AllocationListener *host, AllocationListener *device)
{
    return makeTorchProbe(*operators, *host, *device, unpackedForRecorder(), refuseBlock);
}

} // namespace

Recorder &graphRecorder()
{
    static const bool isAttached = Recorder::instance().attach(makeOwnProbe, Origin::File);
    if (!isAttached)
        throw Error("Another library has replaced libtorch's allocator with one that Layerscope cannot track.",
                    "Run without that library.");
    return Recorder::instance();
}

PackedWeights &unpackedForRecorder()
{
    static auto *const packed = new PackedWeights;
    return *packed;
}

MemoryGuard::MemoryGuard(const Device &device, std::optional<std::int64_t> limit, std::int64_t heldBytes)
    : m_device(device)
    , m_hostRoom(availableHostBytes() / 10 * 8)
    , m_limit(device.isHost() ? limit.value_or(heldBytes + m_hostRoom) : limit)
    // The recording of a long run takes room of its own, which the user's limit is not about.
    , m_residentLimit(residentBytes() + (device.isHost() && limit ? *limit + (std::int64_t{1} << 30) : m_hostRoom))
    , m_othersBytes(allocatedBytes() - heldBytes)
{
    activeGuard = this;
    if (device.isHost())
        graphRecorder().log().setHostLimit(std::max<std::int64_t>(m_othersBytes + m_limit.value_or(0), 0));
}

MemoryGuard::~MemoryGuard()
{
    Recorder::instance().log().setHostLimit(notMeasured);
    activeGuard = nullptr;
}

std::int64_t MemoryGuard::allocatedBytes() const
{
    return m_device.isHost() ? graphRecorder().log().hostBytes() : m_device.allocatedBytes();
}

void MemoryGuard::checkTensors(std::int64_t aboutToAdd) const
{
    const std::int64_t liveBytes = m_limit ? allocatedBytes() - m_othersBytes : 0;
    if (!m_limit || aboutToAdd <= *m_limit - liveBytes)
        return;
    const std::string needed = aboutToAdd == 0 ? formattedBytes(liveBytes) + " is in use"
                                               : std::format("it asked for {} with {} in use",
                                                             formattedBytes(aboutToAdd), formattedBytes(liveBytes));
    throw OverLimit(std::format("{}, and the memory limit is {}", needed, formattedBytes(*m_limit)));
}

void MemoryGuard::checkProcess() const
{
    if (const std::int64_t resident = residentBytes(); resident > m_residentLimit)
        throw OverLimit(std::format("the process has grown to {}", formattedBytes(resident)));
}

} // namespace lscope
