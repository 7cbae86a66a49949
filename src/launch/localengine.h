#pragma once

#include "engine/engine.h"

#include <filesystem>
#include <memory>

namespace lscope {

// Where the running program is. Its sibling and the runtime library are found from here.
std::filesystem::path programFolder();

// The engine on libtorch, in this process. The first call loads libtorch, which takes half a second.
std::unique_ptr<Engine> makeLocalEngine();

} // namespace lscope
