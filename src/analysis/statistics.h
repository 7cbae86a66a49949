#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace lscope {

// A figure that may not have been measured.
using Figure = std::optional<std::int64_t>;

Figure figure(std::int64_t stored);
void add(Figure &sum, Figure part);
void raise(Figure &highest, Figure value);
std::optional<double> percentOf(Figure part, Figure whole);

struct Statistic
{
    Figure median;
    Figure total;
    std::optional<double> spreadPct; // median absolute deviation; needs three samples
};

// Samples that were not measured are left out.
Statistic statisticOf(std::span<const std::int64_t> samples);

} // namespace lscope
