#pragma once

#include "probes/backward.h"
#include "probes/maccounter.h"
#include "probes/memoryguard.h"
#include "script/graph/hooks.h"
#include "script/passes/modelstate.h"

namespace lscope {

// What the describe pass saw.
struct Recording
{
    // The begin or the end of a call or an operator.
    struct Event
    {
        std::int32_t site = 0;
        bool isEnd = false;
        bool definesLayer = false;
        TextId shapes = 0;
        TextId settings = 0; // at an operator's begin
        std::int64_t bytes = 0;
        MacCounter::Count count;        // at an operator's end
        std::int64_t autogradNodes = 0; // at an end: how many the pass has made so far
    };

    struct BackwardNode
    {
        std::int64_t number = 0; // see BackwardPass
        std::string name;
    };

    std::vector<std::string> texts{""};
    std::deque<Event> events;
    std::vector<bool> slowSites;             // a check for Cancel after each of them keeps any pass responsive
    std::vector<BackwardNode> backwardNodes; // in training, as they ran
    bool hasSlowBackward = false;
    bool hasLayersInTraining = false; // dropout or batch norm, as they behave after train()
    bool hasLayersInEval = false;
    bool tracksGradients = false;
};

// The hooks of the describe pass, which runs first and alone may be slow, look at values and wait
// for the device. It is also the pass that finds a model's faults, while it still knows the layer.
class DescribeHooks final : public Hooks
{
public:
    DescribeHooks(const ScriptModel &model, const ScopedGraph &scoped, ModelState &state, const Device &device,
                  const MemoryGuard &guard, std::stop_token stop);

    void begin(std::int32_t site, IValues inputs) override;
    void end(std::int32_t site, IValues outputs) override;
    void checkpoint(std::int32_t site) override;

    // In training, after the forward pass.
    void recordBackward(const IValue &result, SumGradient sumGradient);
    void recordOptimizerStep(OptimizerStep &optimizer);
    bool isInBackward() const { return !m_recording.backwardNodes.empty() && !m_isInOptimizer; }

    Recording take() { return std::move(m_recording); }

    // For an error: where the pass stands, and how far it has come.
    std::string place() const;
    std::size_t progress() const { return m_recording.events.size(); }

private:
    struct Frame
    {
        std::int32_t site = 0;
        TextId inputShapes = 0;
        std::size_t ownOperators = 0;
        bool isParent = false;
    };

    void beginOperator(const Site &site, IValues inputs, Recording::Event &event);
    void addSteps(std::size_t count);
    std::string busiestLoop() const;

    const ScriptModel &m_model;
    const ScopedGraph &m_scoped;
    ModelState &m_state;
    const Device &m_device;
    const MemoryGuard &m_guard;
    MacCounter m_macs;
    Recording m_recording;
    TextPool m_texts;
    std::vector<Frame> m_frames; // the open calls, and on top the running operator
    std::map<std::pair<std::int32_t, TextId>, std::pair<TextId, bool>> m_settings; // by site and input shapes
    std::vector<std::size_t> m_turns;                                              // by site
    std::size_t m_stepCount = 0;
    std::size_t m_operatorCount = 0;
    std::int64_t m_lastSlowSiteNs = hostNowNs();
    std::stop_token m_cancel;
    std::int64_t m_firstNodeNumber = BackwardPass::nextNumber();
    BackwardPass m_backward;
    bool m_isInOptimizer = false;
};

} // namespace lscope
