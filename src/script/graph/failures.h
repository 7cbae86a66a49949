#pragma once

#include "base/error.h"
#include "engine/inputsearch.h"

// Turns libtorch's exceptions into errors of a few lines. Call these inside a catch block.
namespace lscope {

class Device;

// The model rejected its input, so another input might work.
class Rejection : public Error
{
public:
    Rejection(Problem problem, Trial trial)
        : Error(std::move(problem))
        , m_trial(std::move(trial))
    {}

    const Trial &trial() const { return m_trial; }
    bool needsGradients() const;

private:
    Trial m_trial;
};

// `place` reads like "in conv1 (Conv2d), on 1×5×224×224", or is empty. The device is asked whether it still works.
[[noreturn]] void rethrowRunFailure(const std::string &place, std::size_t progress, const Device *device = nullptr);

// An export uses an operator that is not registered. The text names it.
struct MissingOperator : std::runtime_error
{
    using std::runtime_error::runtime_error;
};

// `loader` is the Python function that should be able to read the file.
[[noreturn]] void rethrowLoadFailure(const std::string &file, std::string_view loader = "PyTorch");

} // namespace lscope
