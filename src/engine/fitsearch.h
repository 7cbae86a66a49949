#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace lscope {

// What trying one value showed.
struct Probe
{
    bool fits = false;
    std::optional<double> load; // its cost as a share of the budget; none if it did not run
    bool isRefused = false;     // the model takes no such size, so a larger one may still work
};

inline constexpr std::int64_t largestSweptValue = std::int64_t{1} << 30;

// A value that fits while the next does not, up to `highest`; 0 if none fits. Costs are about linear in a
// size, so it aims at the budget and needs few tries. No value is tried twice.
std::int64_t largestThatFits(const std::function<Probe(std::int64_t)> &probe, std::int64_t highest = largestSweptValue);

} // namespace lscope
