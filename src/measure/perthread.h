#pragma once

namespace lscope {

// The calling thread's one object of this type. In a shared library, a thread_local that has a constructor takes two
// or three calls into the dynamic linker at each use; a plain pointer takes one.
template<typename State>
State &perThread()
{
    constinit thread_local State *known = nullptr;
    if (State *state = known) [[likely]]
        return *state;
    thread_local State state;
    return *(known = &state);
}

} // namespace lscope
