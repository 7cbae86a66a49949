#pragma once

#include <torch/csrc/jit/frontend/resolver.h>

namespace lscope::test {

// Lets the code given to Module::define() call `custom.NAME(...)`. By itself it knows only `torch`.
struct WithCustomOperators final : torch::jit::NativeResolver
{
    std::shared_ptr<torch::jit::SugaredValue> resolveValue(const std::string &name, torch::jit::GraphFunction &function,
                                                           const torch::jit::SourceRange &range) override
    {
        return name == "custom" ? std::make_shared<torch::jit::BuiltinModule>(name)
                                : NativeResolver::resolveValue(name, function, range);
    }
};

} // namespace lscope::test
