#pragma once

#include <functional>

namespace lscope {

// Starts a detached thread with the stack that an Engine needs, which std::thread cannot ask for.
void startEngineThread(std::function<void()> work);

// Waits for it, and passes on what it throws.
void runOnNewEngineThread(const std::function<void()> &work);

} // namespace lscope
