#pragma once

namespace lscope {

// Runs the engine for a client on standard input and output. Ends the process, at once and whatever
// the engine is doing, when the client goes away.
[[noreturn]] void serve();

} // namespace lscope
