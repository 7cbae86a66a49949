#pragma once

#include "profile/inputs.h"

#include <functional>

namespace lscope {

// How a trial run ended.
struct Trial
{
    bool succeeded = false;
    std::size_t progress = 0; // how far it came; only the order matters
    std::string reason;       // the model's own words
};

using RunTrial = std::function<Trial(const std::vector<ChosenInput> &)>;

inline constexpr int maxTrials = 60;

// After a failed trial, looks for inputs that work. It changes only tensors that were inferred or
// guessed, first by the sizes that the failure names, then by rank, type and customary sizes.
std::optional<std::vector<ChosenInput>> searchInputs(const std::vector<ChosenInput> &start, const Trial &failure,
                                                     const RunTrial &run);

} // namespace lscope
