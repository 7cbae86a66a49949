#pragma once

#include <atomic>
#include <thread>

namespace lscope {

// For a lock that every allocation takes and that is nearly always free: it costs half of what a mutex does.
class SpinLock
{
public:
    void lock()
    {
        while (!tryLock()) [[unlikely]]
            std::this_thread::yield();
    }

    bool tryLock() { return !m_isTaken.exchange(true, std::memory_order_acquire); }

    void unlock() { m_isTaken.store(false, std::memory_order_release); }

private:
    std::atomic<bool> m_isTaken = false;
};

} // namespace lscope
