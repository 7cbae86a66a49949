#pragma once

#include "probes/tensors.h"

#include <stop_token>

namespace lscope {

// The gradient of a sum is a single 1, broadcast. Some operators take only a dense one, as any other loss gives.
enum class SumGradient : std::uint8_t { Broadcast, Dense };

// One backward pass, on the calling thread. Make it just before the forward pass: autograd numbers its
// nodes as they are made, so a node's number since then tells which forward step it belongs to.
class BackwardPass
{
public:
    static constexpr std::int64_t unnumbered = -1; // a node that only stores a parameter's gradient

    // Called as each node starts. It must not throw.
    using OnNode = std::function<void(std::int64_t number, const char *name)>;

    explicit BackwardPass(OnNode onNode = {});
    BackwardPass(const BackwardPass &) = delete;
    BackwardPass &operator=(const BackwardPass &) = delete;
    ~BackwardPass();

    // From the sum of the result's floating-point tensors. Checking for Cancel costs a walk over the graph.
    void run(const IValue &result, SumGradient sumGradient, const std::optional<std::stop_token> &stop);

    static std::int64_t nextNumber();
    static bool canStartFrom(const IValue &result);

private:
    static std::unique_ptr<at::ObserverContext> nodeStarts(const at::RecordFunction &node);

    OnNode m_onNode;
    std::int64_t m_firstNumber = nextNumber();
    at::CallbackHandle m_callback = 0;
};

// The nodes that the describe pass saw, in the order that they ran.
struct BackwardPlan
{
    struct Node
    {
        std::int64_t number = 0;
        bool startsStep = false; // and so ends the one before; never the first
    };

    std::vector<Node> nodes;
    std::size_t stepCount = 0; // the optimiser's included; 0 outside training
    bool isSlow = false;       // worth checking for Cancel in
    SumGradient sumGradient = SumGradient::Broadcast;
    std::function<void()> optimizerStep; // empty without an optimiser
};

// A later backward pass and any optimiser's step, which tells when one step ends and the next starts. The last one ends
// with run().
class PlannedBackward
{
public:
    // Without `betweenSteps`, nothing is hooked.
    PlannedBackward(const BackwardPlan &plan, std::function<void()> betweenSteps);

    // Empties the stack before an optimiser's step, since a training loop has let go of the outputs by then.
    void run(jit::Stack &afterForward, const std::stop_token &stop);
    bool keptToPlan() const { return !m_hasStrayed && m_next == m_plan.nodes.size(); }

private:
    void follow(std::int64_t number);

    const BackwardPlan &m_plan;
    std::function<void()> m_betweenSteps;
    std::size_t m_next = 0;
    bool m_hasStrayed = false;
    BackwardPass m_pass;
};

} // namespace lscope
