#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lscope::test {

// A parser under test. `run` must refuse bad bytes quietly; anything that it throws is a bug.
struct FuzzTarget
{
    const char *name;
    void (*run)(std::string_view bytes);
    std::vector<std::string> (*seeds)();
};

std::span<const FuzzTarget> fuzzTargets();

} // namespace lscope::test
