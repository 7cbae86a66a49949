#pragma once

#include "measure/capture.h"
#include "probes/backward.h"
#include "probes/memoryguard.h"
#include "probes/operatorobserver.h"
#include "script/graph/hooks.h"
#include "script/passes/modelstate.h"

namespace lscope {

// What the describe pass saw.
struct Description
{
    Capture capture;
    std::vector<std::int32_t> siteOfEvent; // -1 for one that no hook made
    std::vector<bool> slowSites;           // a check for Cancel after each of them keeps any pass responsive
    bool hasSlowBackward = false;
    bool hasLayersInTraining = false; // dropout or batch norm, as they behave after train()
    bool hasLayersInEval = false;
    bool tracksGradients = false;
};

// The hooks of the describe pass, which runs first and alone may be slow, look at values and wait
// for the device. It is also the pass that finds a model's faults, while it still knows the layer.
// NOLINTNEXTLINE(misc-multiple-inheritance): both are interfaces, with empty defaults
class DescribeHooks final : public Hooks, private OperatorListener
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
    bool isInBackward() const { return m_lastNode != 0 && !m_isInOptimizer; }
    Description take();

    // For an error: where the pass stands, and how far it has come.
    std::string place() const;
    std::size_t progress() const { return m_hookCount; }

private:
    struct Frame
    {
        std::int32_t site = 0;
        OperandsId inputs = 0;
        std::size_t ownOperators = 0;
        bool isParent = false;
    };

    // The dispatcher's operators: the products within a site's, and all of the backward pass.
    OperatorTraits define(const char *name, const char *argumentNames, const RawOperands &defaults) noexcept override;
    void operatorBegins(std::int32_t id, const RawOperands &inputs, Place place) noexcept override;
    void operatorEnds(const RawOperands &outputs, bool hasThrown, Place place) noexcept override;
    bool isInOperatorOrNode() const;

    void add(const Event &event, std::int32_t site = -1);
    OperandsId operandsOf(IValues values);
    std::int32_t operatorAt(std::int32_t site);
    void checkOperator(std::int32_t site, IValues inputs);
    void beginNode(std::int64_t number, const char *name);
    void addSteps(std::size_t count);
    std::string busiestLoop() const;

    const ScriptModel &m_model;
    const ScopedGraph &m_scoped;
    ModelState &m_state;
    const Device &m_device;
    const MemoryGuard &m_guard;
    Description m_description;
    Capture &m_capture = m_description.capture;
    TextPool m_texts;
    OperandWriter m_writer;
    std::vector<Frame> m_frames;           // the open calls, and on top the running operator
    std::vector<std::int32_t> m_operators; // by site; -1 until it has run
    std::map<std::pair<const c10::FunctionSchema *, std::string_view>, std::int32_t> m_operatorOfSchema;
    std::vector<std::size_t> m_turns; // by site
    std::size_t m_hookCount = 0;
    std::size_t m_stepCount = 0;
    std::size_t m_operatorCount = 0;
    std::int64_t m_lastSlowSiteNs = hostNowNs();
    std::stop_token m_cancel;
    std::int64_t m_firstNodeNumber = BackwardPass::nextNumber();
    std::int64_t m_nodesMade = 0; // at the last end, so that those of bookkeeping count for the next step
    TextId m_lastNode = 0;
    BackwardPass m_backward;
    bool m_isInOptimizer = false;
    OperatorObserver m_observer;
};

} // namespace lscope
