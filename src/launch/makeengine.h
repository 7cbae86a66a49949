#pragma once

#include "launch/remoteengine.h"

namespace lscope {

// Loads and starts nothing until it is used. Even for the default target, a file that loops while it
// loads is opened in a child process, because nothing can stop that code in this one.
std::unique_ptr<Engine> makeEngine(const Target &target);

} // namespace lscope
