#pragma once

#include <chrono>
#include <cstdint>

// The system's steady clock.
namespace lscope {

inline std::int64_t hostNowNs()
{
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline double secondsSince(std::int64_t startNs)
{
    return static_cast<double>(hostNowNs() - startNs) / 1e9;
}

} // namespace lscope
