#include "probes/backward.h"

#include "base/error.h"

#include <ATen/SequenceNumber.h>
#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/function.h>

#include <unordered_set>

namespace lscope {
namespace {

namespace autograd = torch::autograd;

// Set only within run(): a model may run autograd itself in its forward pass.
BackwardPass *runningPass = nullptr;

// An observer's exceptions are swallowed, so Cancel needs a hook of autograd's own.
class CancelCheck final : public autograd::FunctionPreHook
{
public:
    explicit CancelCheck(std::stop_token stop)
        : m_stop(std::move(stop))
    {}

    autograd::variable_list operator()(const autograd::variable_list &gradients) override
    {
        if (m_stop.stop_requested())
            throw Error::cancelled();
        return gradients;
    }

private:
    std::stop_token m_stop;
};

// Made only when its node runs, and freed with it.
class MakeDense final : public autograd::FunctionPreHook
{
public:
    autograd::variable_list operator()(const autograd::variable_list &gradients) override
    {
        autograd::variable_list dense;
        for (const at::Tensor &gradient : gradients)
            dense.push_back(gradient.defined() ? gradient.contiguous() : gradient);
        return dense;
    }
};

void addCancelChecks(const std::vector<at::Tensor> &outputs, const std::stop_token &stop)
{
    std::unordered_set<autograd::Node *> seen;
    std::vector<autograd::Node *> waiting;
    waiting.reserve(outputs.size());
    for (const at::Tensor &output : outputs)
        waiting.push_back(output.grad_fn().get());
    while (!waiting.empty()) {
        autograd::Node *node = waiting.back();
        waiting.pop_back();
        // A parameter's own node has no edges, and can outlive the pass.
        if (node == nullptr || node->next_edges().empty() || !seen.insert(node).second)
            continue;
        node->add_pre_hook(std::make_unique<CancelCheck>(stop));
        for (const autograd::Edge &edge : node->next_edges())
            waiting.push_back(edge.function.get());
    }
}

// Autograd would otherwise use a thread for each device, and steps could overlap.
class OnThisThread
{
public:
    OnThisThread() { c10::AutogradState::get_tls_state().set_multithreading_enabled(false); }
    OnThisThread(const OnThisThread &) = delete;
    OnThisThread &operator=(const OnThisThread &) = delete;
    ~OnThisThread() { c10::AutogradState::get_tls_state().set_multithreading_enabled(m_usedThreads); }

private:
    bool m_usedThreads = c10::AutogradState::get_tls_state().get_multithreading_enabled();
};

std::vector<at::Tensor> startingPoints(const IValue &result)
{
    std::vector<at::Tensor> outputs;
    forEachTensor(result, [&](const at::Tensor &output) {
        if (output.is_floating_point() && output.requires_grad() && output.layout() == at::kStrided
            && !output.is_nested())
            outputs.push_back(output);
    });
    return outputs;
}

} // namespace

BackwardPass::BackwardPass(OnNode onNode)
    : m_onNode(std::move(onNode))
{
    if (m_onNode)
        m_callback = at::addThreadLocalCallback(
            at::RecordFunctionCallback(nodeStarts).scopes({at::RecordScope::BACKWARD_FUNCTION}));
}

BackwardPass::~BackwardPass()
{
    runningPass = nullptr;
    if (m_onNode)
        at::removeCallback(m_callback);
}

std::int64_t BackwardPass::nextNumber()
{
    return static_cast<std::int64_t>(at::sequence_number::peek());
}

bool BackwardPass::canStartFrom(const IValue &result)
{
    return !startingPoints(result).empty();
}

std::unique_ptr<at::ObserverContext> BackwardPass::nodeStarts(const at::RecordFunction &node)
{
    if (runningPass)
        runningPass->m_onNode(std::max(node.seqNr() - runningPass->m_firstNumber, unnumbered), node.name());
    return nullptr;
}

void BackwardPass::run(const IValue &result, SumGradient sumGradient, const std::optional<std::stop_token> &stop)
{
    const std::vector<at::Tensor> outputs = startingPoints(result);
    // What the gradient of a sum is, without a sum that would be charged to the model.
    std::vector<at::Tensor> gradients;
    gradients.reserve(outputs.size());
    for (const at::Tensor &output : outputs) {
        gradients.push_back(at::ones({}, output.options()).expand(output.sizes()));
        if (sumGradient == SumGradient::Dense && output.grad_fn())
            output.grad_fn()->add_pre_hook(std::make_unique<MakeDense>());
    }
    if (stop)
        addCancelChecks(outputs, *stop);
    const OnThisThread onThisThread;
    runningPass = this;
    autograd::backward(outputs, gradients);
    runningPass = nullptr;
}

PlannedBackward::PlannedBackward(const BackwardPlan &plan, std::function<void()> betweenSteps)
    : m_plan(plan)
    , m_betweenSteps(std::move(betweenSteps))
    , m_pass(m_betweenSteps && plan.stepCount > 0 ? [this](std::int64_t number, const char *) { follow(number); }
                                                  : BackwardPass::OnNode())
{}

void PlannedBackward::run(jit::Stack &afterForward, const std::stop_token &stop)
{
    if (m_plan.stepCount == 0)
        return;
    m_pass.run(afterForward.back(), m_plan.sumGradient, m_plan.isSlow ? std::optional(stop) : std::nullopt);
    if (!m_plan.optimizerStep)
        return;
    if (m_betweenSteps)
        m_betweenSteps();
    afterForward.clear();
    m_plan.optimizerStep();
}

void PlannedBackward::follow(std::int64_t number)
{
    m_hasStrayed = m_hasStrayed || m_next == m_plan.nodes.size() || m_plan.nodes[m_next].number != number;
    if (!m_hasStrayed && m_plan.nodes[m_next++].startsStep)
        m_betweenSteps();
}

} // namespace lscope
