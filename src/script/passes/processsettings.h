#pragma once

#include "probes/device.h"
#include "profile/settings.h"

namespace lscope {

// Owns libtorch's process-wide switches for one run, and puts them back afterwards.
// Only one exists at a time: a second waits for the first to go, unless it takes turns with it.
class ProcessSettings
{
public:
    ProcessSettings(const Device &device, const Settings &settings, const ProcessSettings *partner = nullptr);
    ProcessSettings(const ProcessSettings &) = delete;
    ProcessSettings &operator=(const ProcessSettings &) = delete;
    ~ProcessSettings();

    // Sets its switches again, after a partner's turn.
    void apply() const { m_wanted.set(); }

    // Before each pass, so that random layers take the same route every time.
    void reseed();

    static void recordGpuSwitches(Run &run);

private:
    struct Switches
    {
        int threads = 0;
        bool productsUseTf32 = false;
        bool convolutionsUseTf32 = false;
        bool cudnnBenchmark = false;

        static Switches current();
        void set() const;
    };

    std::unique_lock<std::mutex> m_turn;
    Switches m_defaults, m_wanted;
    std::vector<at::Generator> m_generators;
    std::vector<std::function<void()>> m_undo;
    Scope m_quiet;
    Scope m_device;
};

// Sends a model's print() to standard error, the first few lines only, and drops libtorch's warnings.
Scope quietModel();

} // namespace lscope
