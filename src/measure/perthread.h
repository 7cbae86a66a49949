#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace lscope {

// One object of this type for each thread. In a shared library, each use of a thread_local takes a call into the
// dynamic linker, and two or three if it has a constructor. So the main thread's object is also kept in plain sight.
template<typename State>
class PerThread
{
public:
    static State &get()
    {
        if (mainThread.id.load(std::memory_order_relaxed) == __builtin_thread_pointer()) [[likely]]
            return *mainThread.state;
        return lookUp();
    }

private:
    struct Shortcut
    {
        std::atomic<void *> id = nullptr; // unlike another thread's, it never passes to a later one
        State *state = nullptr;
    };

    [[gnu::noinline]] static State &lookUp()
    {
        constinit thread_local State *known = nullptr;
        if (State *state = known)
            return *state;
        thread_local State state;
        if (syscall(SYS_gettid) == loadingProcess) {
            mainThread.state = &state;
            mainThread.id = __builtin_thread_pointer();
        }
        return *(known = &state);
    }

    static constinit inline Shortcut mainThread;
    static inline const pid_t loadingProcess = getpid(); // after a fork, any thread can pass for the main one
};

} // namespace lscope
