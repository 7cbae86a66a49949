#include "launch/optimizedtime.h"

#include "base/error.h"

namespace lscope {

void addOptimizedTime(Profile &profile, Settings settings, const TimeOptimized &time, const Job &job)
{
    settings.mode = profile.run.mode;
    settings.threads = profile.run.threads;
    settings.inputs.clear();
    for (const Input &input : profile.run.inputs)
        settings.inputs.push_back(input.name + '=' + input.text);
    try {
        profile.optimizedPassNs = time(settings);
    } catch (const Error &error) {
        job.throwIfStopped();
        profile.run.warnings.push_back("The time with the optimiser on was not measured. " + error.problem().message);
    }
}

} // namespace lscope
