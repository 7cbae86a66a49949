#include "engine/doctor.h"

#include "base/error.h"

#include <format>

namespace lscope {

Diagnosis diagnose(Engine &engine, const Job &job)
{
    const Machine machine = engine.machine(job);
    Diagnosis diagnosis{.text = std::format("Layerscope {}\n{}\n", LAYERSCOPE_VERSION, machine.libraries)};
    if (!machine.note.empty())
        diagnosis.text += std::format("No GPU. {}\n", machine.note);
    for (const DeviceInfo &device : machine.devices) {
        diagnosis.text += std::format("\n{}: {}\n", device.id, device.name);
        std::vector<Check> checks;
        try {
            checks = engine.check(device.id, job);
        } catch (const Error &error) {
            job.throwIfStopped();
            checks = {{false, error.problem().message}};
        }
        for (const Check &check : checks) {
            diagnosis.isHealthy &= check.passed;
            diagnosis.text += std::format("  {:<8}{}\n", check.passed ? "ok" : "FAILED", check.text);
        }
    }
    if (!diagnosis.isHealthy)
        diagnosis.text +=
            "\nTimes are unreliable while other programs use the device. Try again when the device is idle.\n";
    return diagnosis;
}

} // namespace lscope
