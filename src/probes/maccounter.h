#pragma once

#include "probes/packedweights.h"

namespace lscope {

// Watches every operator that this thread dispatches, inner ones too, and counts the outermost that
// has a formula. So `linear` counts once although it calls `addmm`, and einsum counts as the matrix
// products that it really runs.
class MacCounter
{
public:
    struct Count
    {
        std::int64_t macs = 0; // or notMeasured
        std::int64_t bytes = 0;
    };

    explicit MacCounter(PackedWeights &packed);
    MacCounter(const MacCounter &) = delete;
    MacCounter &operator=(const MacCounter &) = delete;
    ~MacCounter();

    // What has run since the last call.
    Count take();

private:
    struct Running;

    static std::unique_ptr<at::ObserverContext> started(const at::RecordFunction &function);
    static void finished(const at::RecordFunction &function, at::ObserverContext *context);
    void count(const Running &running, IValues outputs);

    PackedWeights &m_packed;
    at::CallbackHandle m_callback;
    bool m_isInsideProduct = false;
    std::size_t m_productsSeen = 0;
    Count m_count;
    bool m_isIncomplete = false;
};

} // namespace lscope
