#pragma once

#include <optional>
#include <span>
#include <string>

namespace lscope {

// How far the same inputs' outputs moved.
struct OutputError
{
    std::optional<double> relativePct;    // the relative L2 error
    double largest = 0;                   // of one element
    std::size_t count = 0;                // of the elements that were compared
    std::string_view subject = "outputs"; // or "losses"
    std::string whyNone;                  // if they are no longer the same kind of thing
};

// Of two samples of the outputs, each with its tensors' shapes.
OutputError outputErrorOf(std::span<const double> before, std::string_view shapesBefore, std::span<const double> after,
                          std::string_view shapesAfter);

// "under 0.001%", "0.42%"
std::string errorText(double relativePct);

} // namespace lscope
