#include "base/units.h"

#include "base/error.h"
#include "base/strings.h"

#include <array>
#include <charconv>
#include <cmath>
#include <format>

namespace lscope {
namespace {

using Scales = std::span<const UnitScale>;

constexpr double kibi = 1024;

Scales scalesOf(Unit unit)
{
    static constexpr auto times = std::to_array<UnitScale>({{"ns", 1}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}});
    static constexpr auto bytes = std::to_array<UnitScale>(
        {{"B", 1}, {"KiB", kibi}, {"MiB", kibi * kibi}, {"GiB", kibi * kibi * kibi}, {"TiB", 0x1p40}});
    static constexpr auto counts = std::to_array<UnitScale>({{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}});
    static constexpr auto rates =
        std::to_array<UnitScale>({{"/s", 1}, {"k/s", 1e3}, {"M/s", 1e6}, {"G/s", 1e9}, {"T/s", 1e12}});
    static constexpr auto bandwidths =
        std::to_array<UnitScale>({{"B/s", 1}, {"MB/s", 1e6}, {"GB/s", 1e9}, {"TB/s", 1e12}});
    static constexpr auto percent = std::to_array<UnitScale>({{"%", 1}});
    static constexpr auto plain = std::to_array<UnitScale>({{"", 1}});
    switch (unit) {
    case Unit::Nanoseconds:
        return times;
    case Unit::Bytes:
        return bytes;
    case Unit::Count:
    case Unit::Macs:
        return counts;
    case Unit::MacsPerSecond:
    case Unit::PerSecond:
        return rates;
    case Unit::BytesPerSecond:
        return bandwidths;
    case Unit::Percent:
    case Unit::Change:
        return percent;
    default:
        return plain;
    }
}

// Spellings that are read but never written.
Scales aliasesOf(Unit unit)
{
    static constexpr auto times = std::to_array<UnitScale>({{"us", 1e3}, {"μs", 1e3}});
    static constexpr auto bytes = std::to_array<UnitScale>(
        {{"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9}, {"TB", 1e12}, {"k", kibi}, {"M", 0x1p20}, {"G", 0x1p30}});
    static constexpr auto macs =
        std::to_array<UnitScale>({{"MAC", 1}, {"kMAC", 1e3}, {"MMAC", 1e6}, {"GMAC", 1e9}, {"TMAC", 1e12}});
    switch (unit) {
    case Unit::Nanoseconds:
        return times;
    case Unit::Bytes:
        return bytes;
    case Unit::Macs:
        return macs;
    case Unit::MacsPerSecond:
    case Unit::Number:
        return scalesOf(Unit::Count);
    default:
        return {};
    }
}

std::string threeDigits(double value)
{
    const double size = std::abs(value);
    const int decimals = size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    return std::format("{:.{}f}", value, decimals);
}

} // namespace

UnitScale scaleFor(Unit unit, double value)
{
    UnitScale best = scalesOf(unit).front();
    for (const UnitScale &scale : scalesOf(unit)) {
        // 999.7 µs would round to "1000 µs".
        if (std::abs(value) >= scale.factor * 0.9995)
            best = scale;
    }
    return best;
}

std::string formatted(Unit unit, double value)
{
    if (unit == Unit::Number)
        return withThousands(std::llround(value));
    if (unit == Unit::Percent)
        return value > 0 && value < 0.05 ? "<0.1%" : std::format("{:.1f}%", value);
    if (unit == Unit::Ratio)
        return threeDigits(value);
    if (unit == Unit::Change)
        return std::format("{}{:.1f}%", value <= -0.05 ? "−" : value >= 0.05 ? "+" : "", std::abs(value));
    if (value < 0)
        return "−" + formatted(unit, -value);
    const UnitScale scale = scaleFor(unit, value);
    if (unit == Unit::PerSecond && scale.factor == 1)
        return threeDigits(value) + "/s";
    const std::string number = scale.factor == 1 ? std::format("{:.0f}", value) : threeDigits(value / scale.factor);
    return scale.symbol.empty() ? number : std::format("{} {}", number, scale.symbol);
}

std::string formattedTime(std::int64_t nanoseconds)
{
    return formatted(Unit::Nanoseconds, static_cast<double>(nanoseconds));
}

std::string formattedBytes(std::int64_t bytes)
{
    return formatted(Unit::Bytes, static_cast<double>(bytes));
}

std::optional<double> parseQuantity(Unit unit, std::string_view text)
{
    text = trimmed(text);
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || !std::isfinite(number))
        return std::nullopt;
    const std::string symbol = lowered(trimmed(std::string_view(end, text.end())));
    if (symbol.empty())
        return number;
    for (const Scales scales : {scalesOf(unit), aliasesOf(unit)}) {
        for (const UnitScale &scale : scales) {
            if (lowered(scale.symbol) == symbol)
                return number * scale.factor;
        }
    }
    return std::nullopt;
}

std::int64_t parseSize(std::string_view text)
{
    const auto bytes = parseQuantity(Unit::Bytes, text);
    if (!bytes || *bytes < 1 || *bytes > 1e18)
        throw Error::usage(std::format("{} is not a memory size.", inQuotes(text)),
                           "Write it like 512MiB, 2GB or 1000000.");
    return static_cast<std::int64_t>(*bytes);
}

std::int64_t parseMilliseconds(std::string_view text)
{
    const auto ns =
        parseQuantity(Unit::Nanoseconds, std::string(text) + (parseQuantity(Unit::Ratio, text) ? "ms" : ""));
    if (!ns || *ns < 1 || *ns > 1e18)
        throw Error::usage(std::format("{} is not a time.", inQuotes(text)),
                           "Write it like 50, which is milliseconds, or 2s.");
    return static_cast<std::int64_t>(*ns);
}

} // namespace lscope
