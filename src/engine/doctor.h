#pragma once

#include "engine/engine.h"

namespace lscope {

struct Diagnosis
{
    bool isHealthy = true;
    std::string text;
};

// Versions, devices, and each device's self-check.
Diagnosis diagnose(Engine &engine, const Job &job);

} // namespace lscope
