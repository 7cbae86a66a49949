#pragma once

#include "engine/workload.h"
#include "launch/script.h"

namespace lscope {

std::unique_ptr<Workload> makeScriptWorkload(ScriptRun script, Target target, ScriptListener listener);

} // namespace lscope
