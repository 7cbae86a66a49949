#pragma once

#include "engine/engine.h"

// A warning that cannot wait for the call's result. It travels as the stage that it is about, so every version of
// the protocol passes it on.
namespace lscope {

inline constexpr std::string_view warningStagePrefix = "Warning: ";

inline void warnOfWait(const Job &job, const std::string &warning)
{
    job.report(std::string(warningStagePrefix) + warning);
}

// Empty for an ordinary stage.
inline std::string warningIn(const Progress &progress)
{
    return progress.stage.starts_with(warningStagePrefix) ? progress.stage.substr(warningStagePrefix.size()) : "";
}

} // namespace lscope
