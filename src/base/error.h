#pragma once

#include "base/names.h"

#include <cstdint>
#include <stdexcept>
#include <string>

namespace lscope {

enum class ProblemKind : std::uint8_t {
    Failed,    // the file, the model, the device or a limit
    Usage,     // an option or a text that cannot be read
    Cancelled, // the user asked to stop
};

template<>
struct Names<ProblemKind>
{
    static constexpr std::array all{"failed", "usage", "cancelled"};
};

// The causes that a caller can do something about.
enum class Cause : std::uint8_t { Other, OutOfMemory, MissingOperator, DeviceLost, FixedByExport };

template<>
struct Names<Cause>
{
    static constexpr std::array all{"other", "out_of_memory", "missing_operator", "device_lost", "fixed_by_export"};
};

// What went wrong, as a plain value that can cross threads and processes.
struct Problem
{
    ProblemKind kind = ProblemKind::Failed;
    Cause cause = Cause::Other;
    std::string message; // one line: what, and where
    std::string hint;    // one line: what to do
    std::string python;  // up to three lines that make a usable file
    std::string details; // libtorch's own text, of any length
};

class Error : public std::runtime_error
{
public:
    explicit Error(Problem problem);
    Error(std::string message, std::string hint, std::string details = {});

    static Error usage(std::string message, std::string hint);
    static Error cancelled();

    const Problem &problem() const { return m_problem; }

private:
    Problem m_problem;
};

// Call inside a catch block.
Problem currentProblem();

// The Python that turns a model object into a file that Layerscope opens.
inline constexpr const char *pythonToSaveModel = "model.eval()\n"
                                                 "exported = torch.export.export(model, (example_input,))\n"
                                                 "torch.export.save(exported, \"model.pt2\")";

} // namespace lscope
