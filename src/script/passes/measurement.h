#pragma once

#include "script/passes/outputsample.h"
#include "script/passes/passes.h"

namespace lscope {

// One run of one method on one device, from the first trial to the finished profile.
// It leaves the model, the inputs and libtorch's settings as it found them.
class Measurement
{
public:
    Measurement(const ScriptModel &model, const std::string &method, const Device &device, const Settings &settings,
                std::optional<std::int64_t> memoryLimit, const Job &job, const Measurement *partner = nullptr);
    Measurement(const Measurement &) = delete;
    Measurement &operator=(const Measurement &) = delete;
    ~Measurement();

    // Runs the describe pass. After a Rejection, it can be called again with other inputs.
    void describe(std::vector<IValue> inputs);

    // One of these runs the other passes, on the inputs that describe() accepted.
    Profile finish();
    std::int64_t finishWithPeak();
    std::vector<std::int64_t> finishWithOptimiser();

    // Times the two sides in turn, and then finishes the later one. It was made with the earlier as its partner,
    // which finishAfterTurns() finishes once the later one has gone.
    static Profile finishInTurn(Measurement &before, Measurement &after, double seconds);
    Profile finishAfterTurns();

private:
    void plan();
    // With this side's switches and mode, and its failures put into words.
    void onOwnTerms(const std::function<void()> &passes);
    void addUntimedFigures();
    Contestant contestant(bool needsOwnThread);
    void record();
    void addOptimizer();
    Run runDetails() const;

    const ScriptModel &m_model;
    std::string m_method;
    const Device &m_device;
    const Settings &m_settings;
    std::optional<std::int64_t> m_memoryLimit;
    const Job &m_job;
    ProcessSettings m_process;
    ScopedGraph m_scoped;
    bool m_hasDroppedDropout; // set before the programs are written
    Program m_observing;
    Mode m_mode;
    SumGradient m_sumGradient = SumGradient::Broadcast;
    bool m_hasFailedInBackward = false;
    std::unique_ptr<ModelState> m_state;
    Description m_description;
    OutputSample m_outputs;
    // From plan() on:
    PassPlan m_plan;
    Profile m_profile;
    std::unique_ptr<PassContext> m_context;
    std::size_t m_strayPairs = 0;
};

} // namespace lscope
