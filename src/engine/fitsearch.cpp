#include "engine/fitsearch.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lscope {
namespace {

struct Tried
{
    std::int64_t value = 0;
    std::optional<double> load;
};

// Where the line through the two reaches the budget.
std::optional<double> crossing(const Tried &first, const Tried &second)
{
    if (!first.load || !second.load || *second.load <= *first.load)
        return std::nullopt;
    return static_cast<double>(first.value)
           + (1 - *first.load) / (*second.load - *first.load) * static_cast<double>(second.value - first.value);
}

std::int64_t within(double aim, std::int64_t lowest, std::int64_t highest)
{
    return static_cast<std::int64_t>(
        std::clamp(std::floor(aim), static_cast<double>(lowest), static_cast<double>(highest)));
}

} // namespace

std::int64_t largestThatFits(const std::function<Probe(std::int64_t)> &probe, std::int64_t highest)
{
    constexpr std::int64_t largestFirstValue = 1024;
    constexpr std::int64_t fastestGrowth = 8; // a cost that grows faster than a line must not overshoot far
    Tried low;
    for (std::int64_t value = 1; low.value == 0; value *= 2) {
        if (value > std::min(highest, largestFirstValue))
            return 0;
        const Probe tried = probe(value);
        if (tried.fits)
            low = {value, tried.load};
        else if (!tried.isRefused)
            return 0;
    }
    Tried previous;
    Tried high{highest + 1, {}};
    bool isBounded = false;
    for (int misses = 0; high.value - low.value > 1;) {
        const std::int64_t gap = high.value - low.value;
        const auto lowValue = static_cast<double>(low.value);
        const double middle = lowValue + static_cast<double>(gap) / 2;
        const double aim = !isBounded
                               ? std::clamp(crossing(previous, low).value_or(2 * lowValue),
                                            lowValue + (1 << std::min(misses, 20)) / 4.0, lowValue * fastestGrowth)
                           : misses >= 2 ? middle
                                         : crossing(low, high).value_or(middle);
        const std::int64_t value = within(aim, low.value + 1, high.value - 1);
        const Probe tried = probe(value);
        // Aiming that keeps creeping gives way to doubling its steps, or to halving the gap.
        const bool hasCrept = isBounded ? 2 * (tried.fits ? high.value - value : value - low.value) > gap + 1
                                        : tried.fits && value < 2 * low.value;
        misses = hasCrept ? misses + 1 : 0;
        if (tried.fits)
            previous = std::exchange(low, {value, tried.load});
        else
            high = {value, tried.load};
        isBounded = isBounded || !tried.fits;
    }
    return low.value;
}

} // namespace lscope
