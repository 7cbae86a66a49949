#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lscope {

enum class Unit : std::uint8_t {
    Text,
    Number, // written in full
    Count,  // 11.7 M
    Nanoseconds,
    Bytes,
    Macs,
    MacsPerSecond,
    Percent,
    Ratio,
    Change, // in percent, with its sign
    PerSecond,
    BytesPerSecond,
};

struct UnitScale
{
    std::string_view symbol;
    double factor = 1;
};

// The largest multiple of the unit in which the value is at least 1.
UnitScale scaleFor(Unit unit, double value);

// About three significant digits and a unit: "4.21 ms", "57.3 MiB".
std::string formatted(Unit unit, double value);
std::string formattedTime(std::int64_t nanoseconds);
std::string formattedBytes(std::int64_t bytes);

// Reads "1.5ms", "10 MiB", "2GB" or "1G" into base units. A bare number is in base units.
std::optional<double> parseQuantity(Unit unit, std::string_view text);

// For limits and budgets. Each throws a usage error.
std::int64_t parseSize(std::string_view text);
std::int64_t parseMilliseconds(std::string_view text); // in nanoseconds; "2s" has a unit of its own

} // namespace lscope
