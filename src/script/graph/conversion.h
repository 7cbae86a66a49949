#pragma once

#include "profile/settings.h"
#include "script/graph/scopedgraph.h"

namespace lscope {

// What --dtype and --channels-last ask for, and the int8 weights that tuning tries.
class Conversion
{
public:
    Conversion() = default;
    explicit Conversion(const Settings &settings);

    bool isNone() const { return !m_dtype && !m_channelsLast && !m_int8Weights; }
    bool operator==(const Conversion &) const = default;

    // In place, one tensor at a time, so that the weights never exist twice. There is no way back.
    void apply(const ScriptModel &model, const ScopedGraph &scoped) const;
    void apply(const std::vector<IValue> &inputs) const;

    // Makes the code ask for the new type wherever it asks for float32. False if it never does.
    bool convertCasts(const ScriptModel &model) const;

    // The parameters' sizes, for a model that has been converted.
    static void recount(const ScriptModel &model, std::vector<Module> &modules);

private:
    void convert(const std::vector<at::Tensor> &tensors) const;

    std::optional<at::ScalarType> m_dtype;
    bool m_channelsLast = false;
    bool m_int8Weights = false;
};

} // namespace lscope
