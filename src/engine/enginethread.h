#pragma once

#include <functional>

namespace lscope {

// Starts a detached thread with the stack that an Engine needs, which std::thread cannot ask for.
void startEngineThread(std::function<void()> work);

} // namespace lscope
