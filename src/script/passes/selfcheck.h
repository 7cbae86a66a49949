#pragma once

#include "engine/engine.h"
#include "probes/device.h"

namespace lscope {

// Profiles a model whose memory and costs are known, and compares.
std::vector<Check> checkDevice(const Device &device, const Job &job);

// Layers named 0, 1, ... that each multiply a square input by their own matrix so many times.
jit::Module makeGradedModel(const std::vector<int> &repeats, std::int64_t side, c10::Device device);

} // namespace lscope
