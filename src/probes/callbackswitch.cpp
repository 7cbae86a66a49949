#include "probes/callbackswitch.h"

#include <torch/csrc/api/include/torch/version.h>

namespace lscope {
namespace {

constexpr bool isThreadStateKnown = TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR <= 16;

// How a thread's private state in record_function.cpp begins. Only the first member has an accessor.
struct ThreadStateStart
{
    at::RecordFunctionTLS registered;
    std::size_t globalVersion;
    const void *generator;
    c10::SmallVector<std::pair<at::RecordFunctionCallback, int>, at::kSoftLimitCallbacks> enabled;
    at::RecordScope scope;
    at::StepCallbacks active;
};

// Marks a list that was emptied in place, until libtorch builds it anew. That counts its threads from 1.
constexpr std::uint64_t noThread = 0;

std::uintptr_t offsetOfItems(const at::StepCallbacks &list)
{
    return reinterpret_cast<std::uintptr_t>(list.callbacks_.data()) - reinterpret_cast<std::uintptr_t>(&list);
}

} // namespace

CallbackSwitch::CallbackSwitch()
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
    : m_registered(const_cast<at::RecordFunctionTLS &>(at::get_record_function_tls_()))
{
    if (!isThreadStateKnown)
        return;
    const at::StepCallbacks copy = at::getStepCallbacks(at::RecordScope::FUNCTION);
    at::StepCallbacks &list = reinterpret_cast<ThreadStateStart &>(m_registered).active;
    // A short list points into itself, which nothing else at that place would do by chance.
    if (offsetOfItems(list) == offsetOfItems({}) && list.callbacks_.size() == copy.callbacks_.size()
        && list.thread_id_ == m_thread && list.scope_ == at::RecordScope::FUNCTION)
        m_active = &list;
}

at::RecordFunctionCallbacksEntry *CallbackSwitch::entryOf(at::CallbackHandle handle)
{
    for (at::RecordFunctionCallbacksEntry &entry : m_registered.sorted_tls_callbacks_) {
        if (entry.handle_ == handle) [[likely]]
            return &entry;
    }
    return nullptr;
}

void CallbackSwitch::turnOff(at::CallbackHandle handle)
{
    at::RecordFunctionCallbacksEntry *entry = entryOf(handle);
    if (!isQuick() || entry == nullptr || !entry->enabled_ || m_active->callbacks_.size() != 1
        || m_active->callbacks_.front().start_ != entry->callback_.start()) [[unlikely]]
        return at::disableCallback(handle);
    entry->enabled_ = false;
    m_active->callbacks_.set_size(0);
    m_active->thread_id_ = noThread;
}

void CallbackSwitch::turnOn(at::CallbackHandle handle)
{
    at::RecordFunctionCallbacksEntry *entry = entryOf(handle);
    if (!isQuick() || entry == nullptr || m_active->thread_id_ != noThread) [[unlikely]]
        return at::reenableCallback(handle);
    entry->enabled_ = true;
    m_active->callbacks_.set_size(1);
    m_active->thread_id_ = m_thread;
}

} // namespace lscope
