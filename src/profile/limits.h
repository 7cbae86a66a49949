#pragma once

#include <cstddef>

// Well above what real models bring. Beyond them Layerscope refuses, rather than exhaust the machine.
namespace lscope {

inline constexpr std::size_t maxModules = 1'000'000;
inline constexpr int maxModuleDepth = 1000;
inline constexpr std::size_t maxSteps = 1'000'000;
inline constexpr std::size_t maxOperators = 5'000'000;
inline constexpr std::size_t maxSamples = 100'000'000; // steps times timed passes
inline constexpr int maxThreads = 1024;
inline constexpr int maxPasses = 1'000'000;

} // namespace lscope
