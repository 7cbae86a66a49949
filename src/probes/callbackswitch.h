#pragma once

#include <ATen/record_function.h>

namespace lscope {

// Switches a thread's own callback for operators, as at::disableCallback() and at::reenableCallback() do. Those build
// libtorch's list of active callbacks anew, which is a quarter of what recording a tiny layer costs. Where the
// callback is all that the list holds, this changes it in place.
class CallbackSwitch
{
public:
    // For the calling thread alone, and one callback at a time.
    CallbackSwitch();

    void turnOff(at::CallbackHandle handle);
    void turnOn(at::CallbackHandle handle);

    // False where libtorch keeps the list in a way that is not known. Its own functions then do the switching.
    bool isQuick() const { return m_active != nullptr; }

private:
    at::RecordFunctionCallbacksEntry *entryOf(at::CallbackHandle handle);

    std::uint64_t m_thread = at::RecordFunction::currentThreadId();
    at::RecordFunctionTLS &m_registered;
    at::StepCallbacks *m_active = nullptr;
};

} // namespace lscope
