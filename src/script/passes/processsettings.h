#pragma once

#include "probes/device.h"
#include "profile/settings.h"

namespace lscope {

// Owns libtorch's process-wide switches for one run, and puts them back afterwards.
// Only one exists at a time: a second waits for the first to go.
class ProcessSettings
{
public:
    ProcessSettings(const Device &device, const Settings &settings);
    ProcessSettings(const ProcessSettings &) = delete;
    ProcessSettings &operator=(const ProcessSettings &) = delete;
    ~ProcessSettings();

    // Before each pass, so that random layers take the same route every time.
    void reseed();

    static void recordGpuSwitches(Run &run);

private:
    void setGpuSwitches(const Settings &settings);

    std::unique_lock<std::mutex> m_turn;
    std::vector<at::Generator> m_generators;
    std::vector<std::function<void()>> m_undo;
    Scope m_quiet;
    Scope m_device;
};

// Sends a model's print() to standard error, the first few lines only, and drops libtorch's warnings.
Scope quietModel();

} // namespace lscope
