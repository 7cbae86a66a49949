#pragma once

#include <ATen/record_function.h>

namespace lscope {

// The callbacks that libtorch runs around each operator of one thread. Its public switch builds that list anew each
// time, which is a fifth of what recording a tiny layer costs. This empties the list in place.
class ActiveCallbacks
{
public:
    // Of the calling thread. No other may use it.
    ActiveCallbacks();

    // False, and nothing changes, unless the list was found and holds only that callback. libtorch may fill it again at
    // any time, as when a profiler starts, and a thread that inherits this one's state has the callback on.
    bool suspend(at::RecordFunctionCallback::StartCallback only)
    {
        if (m_list == nullptr || m_list->callbacks_.size() != 1 || m_list->callbacks_.front().start_ != only)
            return false;
        m_list->callbacks_.set_size(0);
        m_list->thread_id_ = noThread;
        return true;
    }

    // After suspend(). A list that has been built anew meanwhile is right as it is.
    void resume()
    {
        if (m_list->thread_id_ != noThread) [[unlikely]]
            return;
        m_list->thread_id_ = m_thread;
        m_list->callbacks_.set_size(1);
    }

private:
    static constexpr std::uint64_t noThread = 0; // libtorch counts from 1

    std::uint64_t m_thread = at::RecordFunction::currentThreadId();
    at::StepCallbacks *m_list = nullptr;
};

} // namespace lscope
