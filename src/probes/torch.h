#pragma once

// The parts of libtorch that the runtime uses, precompiled once. Never include this beside Qt,
// whose `slots` macro breaks it.
#include "probes/tensorwalk.h"

#include <ATen/ATen.h>
#include <ATen/record_function.h>
#include <torch/csrc/api/include/torch/version.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include <filesystem>
#include <format>

namespace lscope {

namespace jit = torch::jit;

} // namespace lscope
