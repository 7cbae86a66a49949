#include "analysis/experiments/outputerror.h"

#include "profile/profile.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace lscope {

OutputError outputErrorOf(std::span<const double> before, std::string_view shapesBefore, std::span<const double> after,
                          std::string_view shapesAfter)
{
    if (before.empty() || after.empty())
        return {};
    const std::string_view subject = shapesAfter == lossesAsOutputs ? "losses" : "outputs";
    if (shapesBefore == lossesAsOutputs && shapesAfter == lossesAsOutputs) // one run may have seen more iterations
        std::tie(before, after) = std::pair(before.first(std::min(before.size(), after.size())),
                                            after.first(std::min(before.size(), after.size())));
    if (shapesBefore != shapesAfter || before.size() != after.size())
        return {.whyNone = "The outputs have different shapes from the original's."};
    OutputError error{.count = before.size(), .subject = subject};
    double difference = 0;
    double length = 0;
    for (std::size_t i = 0; i < before.size(); ++i) {
        if (!std::isfinite(before[i]))
            continue; // a mask, say
        if (!std::isfinite(after[i]))
            return {.whyNone = std::format("The {} now contain infinities or NaNs where the original's were finite.",
                                           subject)};
        difference = std::hypot(difference, after[i] - before[i]);
        length = std::hypot(length, before[i]);
        error.largest = std::max(error.largest, std::abs(after[i] - before[i]));
    }
    if (length > 0)
        error.relativePct = 100 * difference / length;
    return error;
}

std::string errorText(double relativePct)
{
    return relativePct == 0      ? "0%"
           : relativePct < 0.001 ? "under 0.001%"
           : relativePct < 10    ? std::format("{:.2g}%", relativePct)
                                 : std::format("{:.0f}%", relativePct);
}

} // namespace lscope
