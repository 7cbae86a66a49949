#pragma once

#include "measure/listeners.h"

#include <c10/core/Allocator.h>
#include <c10/core/StorageImpl.h>

namespace lscope {

// Passes everything on to libtorch's own allocator. It sees tensors and oneDNN's buffers on every
// thread, but not what MKL allocates for itself.
class HostAllocator final : public c10::Allocator
{
public:
    using Refuse = void (*)(std::int64_t bytes); // throws

    // The first call installs it for good: tensors that outlive a run still free through it. The listener must
    // outlive every tensor too.
    static void listen(AllocationListener &listener, Refuse refuse);
    // Takes over a block that libtorch's allocator gave out earlier, so that its free is seen. After listen().
    static void adopt(c10::StorageImpl &storage);

    c10::DataPtr allocate(std::size_t bytes) override;
    c10::DeleterFnPtr raw_deleter() const override { return &release; }
    void copy_data(void *to, const void *from, std::size_t bytes) const override { default_copy_data(to, from, bytes); }

private:
    HostAllocator();
    static void release(void *data);
};

} // namespace lscope
