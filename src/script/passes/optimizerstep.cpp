#include "script/passes/optimizerstep.h"

#include "base/error.h"
#include "base/strings.h"

#include <ATen/ScalarOps.h>

namespace lscope {
namespace {

constexpr double learningRate = 1e-3;
constexpr double momentum = 0.9; // also Adam's first beta
constexpr double secondBeta = 0.999;
constexpr double epsilon = 1e-8;
constexpr double decayFactor = 1 - learningRate * 1e-2; // AdamW's

double stepSizeAt(int step)
{
    return learningRate / (1 - std::pow(momentum, step));
}

double rootCorrectionAt(int step)
{
    return std::sqrt(1 - std::pow(secondBeta, step));
}

} // namespace

OptimizerStep::OptimizerStep(Optimizer kind, const Trainables &trainables)
    : m_kind(kind)
{
    for (const Trainables::Entry &entry : trainables.entries()) {
        if (entry.name.empty() || !entry.tensor.requires_grad())
            continue;
        Parameter &parameter = m_parameters.emplace_back(&entry);
        if (kind != Optimizer::Sgd)
            parameter.average = at::zeros_like(entry.tensor);
        if (isAdam())
            parameter.squares = at::zeros_like(entry.tensor);
    }
}

void OptimizerStep::fitToGradients()
{
    std::erase_if(m_parameters, [](const Parameter &parameter) { return !parameter.entry->tensor.grad().defined(); });
    for (Parameter &parameter : m_parameters) {
        const at::Tensor &weights = parameter.entry->tensor;
        if (weights.grad().layout() == at::kStrided)
            continue;
        if (m_kind != Optimizer::Sgd) {
            throw Error(std::format("The parameter {} has a sparse gradient, which {} does not support.",
                                    inQuotes(parameter.entry->name), titleOf(m_kind)),
                        "Choose plain SGD as the optimiser, or none.");
        }
        parameter.standIn = weights.detach().clone();
    }
}

void OptimizerStep::forEachState(const StateVisitor &visit) const
{
    for (const Parameter &parameter : m_parameters) {
        if (parameter.average.defined())
            visit(parameter, isAdam() ? "exp_avg" : "momentum_buffer", parameter.average);
        if (parameter.squares.defined())
            visit(parameter, "exp_avg_sq", parameter.squares);
    }
}

void OptimizerStep::run()
{
    const at::NoGradGuard noGradients;
    at::RecordFunction range(at::RecordScope::USER_SCOPE); // as torch.optim names it
    if (range.isActive())
        range.before(
            std::format("Optimizer.step#{}.step", titleOf(m_kind == Optimizer::Momentum ? Optimizer::Sgd : m_kind)));
    ++m_stepCount;
    Group singles;
    std::map<at::ScalarType, Group> groups;
    for (const Parameter &parameter : m_parameters) {
        const at::Tensor &weights = parameter.entry->tensor;
        if (weights.grad().defined()) // another route through the model may have missed it
            (weights.is_cpu() || parameter.standIn.defined() ? singles : groups[weights.scalar_type()])
                .push_back(&parameter);
    }
    stepOneByOne(singles);
    std::vector<at::Tensor> denominators;
    for (const auto &[dtype, group] : groups)
        stepTogether(group, denominators);
}

// The default on the CPU.
void OptimizerStep::stepOneByOne(const Group &group) const
{
    at::Tensor denominator; // as a Python variable does, it lives until the next one has been made
    for (const Parameter *parameter : group) {
        const at::Tensor &weights = parameter->entry->tensor;
        at::Tensor &gradient = weights.mutable_grad();
        if (parameter->standIn.defined()) {
            parameter->standIn.add_(gradient, -learningRate);
        } else if (!isAdam()) {
            if (m_kind == Optimizer::Momentum)
                parameter->average.mul_(momentum).add_(gradient);
            at::add_out(gradient, weights, m_kind == Optimizer::Momentum ? parameter->average : gradient,
                        -learningRate);
        } else {
            parameter->average.lerp_(gradient, 1 - momentum);
            parameter->squares.mul_(secondBeta).addcmul_(gradient, gradient, 1 - secondBeta);
            denominator = (parameter->squares.sqrt() / rootCorrectionAt(m_stepCount)).add_(epsilon);
            const bool decays = m_kind == Optimizer::AdamW;
            if (decays)
                at::mul_out(gradient, weights, at::native::wrapped_scalar_tensor(decayFactor));
            at::addcdiv_out(gradient, decays ? gradient : weights, parameter->average, denominator,
                            -stepSizeAt(m_stepCount));
        }
    }
}

// The default on a GPU. These operators have no form that writes elsewhere, so the gradients stand in for the
// weights. Their values come out meaningless, from the same kernels over the same sizes.
void OptimizerStep::stepTogether(const Group &group, std::vector<at::Tensor> &denominators) const
{
    std::vector<at::Tensor> weights;
    std::vector<at::Tensor> gradients;
    std::vector<at::Tensor> averages;
    std::vector<at::Tensor> squares;
    for (const Parameter *parameter : group) {
        weights.push_back(parameter->entry->tensor);
        gradients.push_back(parameter->entry->tensor.grad());
        averages.push_back(parameter->average);
        squares.push_back(parameter->squares);
    }
    if (m_kind == Optimizer::Momentum) {
        at::_foreach_mul_(averages, momentum);
        at::_foreach_add_(averages, gradients);
    }
    if (!isAdam())
        return at::_foreach_add_(gradients, m_kind == Optimizer::Momentum ? averages : weights, -learningRate);

    at::_foreach_lerp_(averages, gradients, 1 - momentum);
    at::_foreach_mul_(squares, secondBeta);
    at::_foreach_addcmul_(squares, gradients, gradients, 1 - secondBeta);
    denominators = at::_foreach_sqrt(squares);
    at::_foreach_div_(denominators, std::vector<c10::Scalar>(group.size(), rootCorrectionAt(m_stepCount)));
    at::_foreach_add_(denominators, epsilon);
    if (m_kind == Optimizer::AdamW)
        at::_foreach_mul_(gradients, decayFactor);
    at::_foreach_addcdiv_(gradients, averages, denominators,
                          std::vector<c10::Scalar>(group.size(), -stepSizeAt(m_stepCount)));
}

} // namespace lscope
