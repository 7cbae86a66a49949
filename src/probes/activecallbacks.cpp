#include "probes/activecallbacks.h"

#include <torch/csrc/api/include/torch/version.h>

namespace lscope {
namespace {

constexpr bool isLayoutKnown = TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR <= 16;

// How a thread's private state in record_function.cpp begins. Only the first member has an accessor.
struct StateStart
{
    at::RecordFunctionTLS registered;
    std::size_t globalVersion;
    const void *generator;
    c10::SmallVector<std::pair<at::RecordFunctionCallback, int>, at::kSoftLimitCallbacks> sampled;
    at::RecordScope scope;
    at::StepCallbacks forOperators;
};

} // namespace

ActiveCallbacks::ActiveCallbacks()
{
    if (!isLayoutKnown)
        return;
    const at::StepCallbacks copy = at::getStepCallbacks(at::RecordScope::FUNCTION);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
    auto &registered = const_cast<at::RecordFunctionTLS &>(at::get_record_function_tls_());
    at::StepCallbacks &list = reinterpret_cast<StateStart &>(registered).forOperators;
    // A short list points into itself, which nothing else at that place would do by chance.
    const auto offsetOfItems = [](const at::StepCallbacks &of) {
        return reinterpret_cast<std::uintptr_t>(of.callbacks_.data()) - reinterpret_cast<std::uintptr_t>(&of);
    };
    if (offsetOfItems(list) == offsetOfItems(at::StepCallbacks()) && list.callbacks_.size() == copy.callbacks_.size()
        && list.thread_id_ == m_thread && list.scope_ == at::RecordScope::FUNCTION)
        m_list = &list;
}

} // namespace lscope
