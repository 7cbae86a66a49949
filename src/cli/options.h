#pragma once

#include "analysis/experiments/gate.h"
#include "launch/script.h"
#include "report/report.h"

#include <optional>

namespace lscope {

enum class Command : std::uint8_t { Inspect, Profile, Report, Compare, Ranks, Sweep, Tune, Gpus, Doctor, Serve };

inline constexpr const char *standardOutput = "/dev/stdout";

struct Options
{
    Command command = Command::Profile;
    ModelSource source; // for `report`, its file is the profile; for `compare`, the earlier one
    std::string laterFile;
    std::vector<std::string> rankFiles;
    Gate gate;
    std::string optionForModels;         // one that was given to `compare`, and that it takes only with model files
    std::optional<double> budgetSeconds; // for `compare` and `tune`
    SweepRequest sweep;
    Settings settings;
    ScriptRun script; // without its file
    Target target;
    ReportOptions report;
    std::optional<double> timeoutSeconds;
    std::string outputFile; // empty for standard output
    std::string saveFile;
    bool verbose = false;
};

// Nothing if the help or the version was asked for, and printed. Throws a usage error.
std::optional<Options> parseOptions(int argc, const char *const *argv);

} // namespace lscope
