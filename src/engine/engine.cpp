#include "engine/engine.h"

#include "base/error.h"

#include <utility>

namespace lscope {

void Job::report(std::string stage, double fraction) const
{
    if (onProgress)
        onProgress({std::move(stage), fraction});
}

void Job::throwIfStopped() const
{
    if (stop.stop_requested())
        throw Error::cancelled();
}

} // namespace lscope
