#include "probes/maccounter.h"

#include "probes/macformulas.h"
#include "profile/profile.h"

namespace lscope {
namespace {

// The callbacks are plain functions. Autograd's threads inherit them, but only run while this one waits.
MacCounter *activeCounter = nullptr;

// For a call from the interpreter, a callback is shown its whole stack, loop counters and all.
IValues topOf(const auto &stack, std::size_t count)
{
    const IValues whole(stack.data(), stack.size());
    return whole.slice(whole.size() - std::min(count, whole.size()));
}

// An einsum that sums over nothing runs as a broadcast multiplication.
bool isOuterProduct(IValues inputs, IValues outputs)
{
    if (inputs.size() < 2 || outputs.empty())
        return false;
    const std::vector<at::Tensor> operands = inputs[1].toTensorVector();
    const auto isSmaller = [&](const at::Tensor &operand) { return operand.numel() < outputs[0].toTensor().numel(); };
    return operands.size() == 2 && std::ranges::all_of(operands, isSmaller);
}

} // namespace

struct MacCounter::Running : at::ObserverContext
{
    MacFormula formula = nullptr;
    bool isEinsum = false;
    std::vector<IValue> inputs;
    std::size_t productsBefore = 0;
};

MacCounter::MacCounter(PackedWeights &packed)
    : m_packed(packed)
    , m_callback(at::addThreadLocalCallback(at::RecordFunctionCallback(started, finished)
                                                .needsInputs(true)
                                                .needsOutputs(true)
                                                .scopes({at::RecordScope::FUNCTION})))
{
    activeCounter = this;
}

MacCounter::~MacCounter()
{
    at::removeCallback(m_callback);
    activeCounter = nullptr;
}

MacCounter::Count MacCounter::take()
{
    const Count count = std::exchange(m_count, {});
    return std::exchange(m_isIncomplete, false) ? Count{notMeasured, 0} : count;
}

std::unique_ptr<at::ObserverContext> MacCounter::started(const at::RecordFunction &function)
{
    if (!activeCounter || activeCounter->m_isInsideProduct)
        return nullptr;
    const std::string_view name = function.name();
    const IValues inputs = topOf(function.inputs(), function.num_inputs());
    const MacFormula formula = macFormulaFor(name);
    const bool isEinsum = name == "aten::einsum";
    if (!formula && !isEinsum && !probablyMultipliesMatrices(name, inputs))
        return nullptr;
    auto running = std::make_unique<Running>();
    running->formula = formula;
    running->isEinsum = isEinsum;
    running->inputs = inputs.vec();
    running->productsBefore = activeCounter->m_productsSeen;
    activeCounter->m_isInsideProduct = formula != nullptr;
    return running;
}

void MacCounter::finished(const at::RecordFunction &function, at::ObserverContext *context)
{
    if (!context || !activeCounter)
        return;
    // Whatever a formula runs to look at its operands is not the model's work.
    activeCounter->m_isInsideProduct = true;
    try {
        activeCounter->count(static_cast<const Running &>(*context),
                             topOf(function.outputs(), function.num_outputs())); // NOLINT(*-static-cast-downcast)
    } catch (const std::exception &) {
        activeCounter->m_isIncomplete = true;
    }
    activeCounter->m_isInsideProduct = false;
}

void MacCounter::count(const Running &running, IValues outputs)
{
    MacFormula formula = running.formula;
    if (!formula) {
        if (m_productsSeen != running.productsBefore)
            return;
        m_isIncomplete |= !running.isEinsum;
        if (!running.isEinsum || !isOuterProduct(running.inputs, outputs))
            return;
        formula = macFormulaFor("aten::outer");
    }
    ++m_productsSeen;
    m_count.macs += formula({running.inputs, outputs, m_packed});
    m_count.bytes += bytesOf(outputs);
    for (const IValue &input : running.inputs) {
        for (const WeightInfo &operand : m_packed.in(input))
            m_count.bytes += operand.bytes;
    }
}

} // namespace lscope
