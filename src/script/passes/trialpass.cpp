#include "script/passes/trialpass.h"

#include "base/error.h"
#include "base/strings.h"
#include "profile/limits.h"

namespace lscope {
namespace {

constexpr std::int64_t longestUncheckedNs = 20'000'000;
constexpr std::size_t turnsBetweenProcessChecks = 1 << 14;

// On a GPU a bad id is a device assert, which comes late and ends CUDA for the whole process.
void checkIds(const Arguments &arguments, PackedWeights &packed)
{
    const IValue ids = arguments["indices"];
    const auto table = packed.in(arguments.all().front());
    if (!ids.isTensor() || ids.toTensor().numel() == 0 || ids.toTensor().is_nested()
        || !at::isIntegralType(ids.toTensor().scalar_type(), false) || table.empty() || table.front().shape.empty())
        return;
    const std::int64_t rows = table.front().shape.front();
    const auto [lowest, highest] = at::aminmax(ids.toTensor().cpu());
    for (const std::int64_t id : {highest.item<std::int64_t>(), lowest.item<std::int64_t>()}) {
        if (id < 0 || id >= rows) {
            throw std::out_of_range(std::format(
                "the id {0} is outside its embedding of {1} rows. Add :0..{1} to the input to keep the ids in range",
                id, rows));
        }
    }
}

// Nothing for an operator that does the same after train() as after eval().
std::optional<bool> runsAsInTraining(const Arguments &arguments)
{
    const std::string_view name = unqualified(arguments.schema().name());
    const auto isSet = [](const IValue &flag) { return flag.isBool() && flag.toBool(); };
    if (contains(name, "batch_norm") && arguments["running_mean"].isTensor())
        return isSet(arguments["training"]) || contains(name, "functional");
    const IValue rate = arguments[contains(name, "dropout") ? "p" : "dropout"];
    return rate.isDouble() && rate.toDouble() > 0 ? std::optional(isSet(arguments["train"])) : std::nullopt;
}

} // namespace

TrialHooks::TrialHooks(const ScriptModel &model, const ScopedGraph &scoped, ModelState &state, const Device &device,
                       const MemoryGuard &guard, std::stop_token stop)
    : Hooks(stop)
    , m_model(model)
    , m_scoped(scoped)
    , m_state(state)
    , m_device(device)
    , m_guard(guard)
    , m_result{std::vector<TrialResult::Role>(scoped.sites.size()), std::vector<std::int32_t>(scoped.sites.size()),
               std::vector<bool>(scoped.sites.size())}
    , m_turns(scoped.sites.size())
    , m_cancel(std::move(stop))
{
    promote(0, TrialResult::Role::Parent);
}

void TrialHooks::promote(std::int32_t site, TrialResult::Role role)
{
    m_result.roles[site] = std::max(m_result.roles[site], role);
}

void TrialHooks::begin(std::int32_t site, IValues inputs)
{
    using Role = TrialResult::Role;
    const Site &info = m_scoped.sites[site];
    m_writer.begin(&m_model.packedWeights());
    for (const IValue &input : inputs)
        m_writer.add(input);
    const OperandsId operands = m_operands.add(m_writer.operands());
    if (info.kind == Site::Kind::Operator) {
        Frame &call = m_frames.back();
        promote(call.site, Role::Layer);
        std::int32_t &first = m_result.firstOperators[call.site];
        first = first == 0 ? site : first;
        if (call.isParent)
            addSteps(1);
        else
            ++call.ownOperators;
        m_frames.push_back({site, operands});
        checkOperator(site, inputs);
    } else {
        promote(site, info.isForward ? Role::Layer : Role::Helper);
        if (info.isForward && !m_frames.empty() && !std::exchange(m_frames.back().isParent, true))
            addSteps(m_frames.back().ownOperators);
        m_frames.push_back({site, operands, 0, site == 0});
    }
    ++m_hookCount;
}

void TrialHooks::checkOperator(std::int32_t site, IValues inputs)
{
    if (++m_operatorCount > maxOperators) {
        throw Error(std::format("The model runs more than {} operators in one pass{}.", withThousands(maxOperators),
                                busiestLoop()),
                    "Give it a shorter input, or check why the loop does not end.");
    }
    const Site &info = m_scoped.sites[site];
    const bool isFirstRun =
        std::exchange(m_result.roles[site], TrialResult::Role::Layer) == TrialResult::Role::NeverRan;
    if (!info.schema)
        return;
    const Arguments arguments(*info.schema, inputs);
    if (const auto trains = isFirstRun ? runsAsInTraining(arguments) : std::nullopt)
        (*trains ? m_result.hasLayersInTraining : m_result.hasLayersInEval) = true;
    if (contains(info.name, "::embedding") && !inputs.empty())
        checkIds(arguments, m_model.packedWeights());
    m_state.saveWhatIsWritten(info, inputs);
}

void TrialHooks::end(std::int32_t site, IValues outputs)
{
    const Site &info = m_scoped.sites[site];
    const bool isOperator = info.kind == Site::Kind::Operator;
    m_device.synchronize(); // so that a kernel's failure surfaces in its own layer
    m_guard.checkTensors();
    if (isOperator) {
        for (const IValue &output : outputs)
            m_result.tracksGradients |=
                output.isTensor() && output.toTensor().defined() && output.toTensor().requires_grad();
        if (const std::int64_t now = hostNowNs(); now - m_lastSlowSiteNs > longestUncheckedNs) {
            m_result.slowSites[site] = true;
            m_lastSlowSiteNs = now;
        }
    } else if (info.isForward && !m_frames.back().isParent) {
        addSteps(1);
    }
    m_frames.pop_back();
    if (!isOperator && !m_frames.empty() && m_result.roles[site] != TrialResult::Role::Helper)
        promote(m_frames.back().site, TrialResult::Role::Parent);
    ++m_hookCount;
}

void TrialHooks::checkpoint(std::int32_t site)
{
    if (++m_turns[site] % turnsBetweenProcessChecks == 0)
        m_guard.checkProcess();
}

void TrialHooks::tryBackward(const IValue &result, SumGradient sumGradient)
{
    const BackwardPass backward(result, m_result.sumGradient = sumGradient, m_cancel);
    if (!backward.canRun()) {
        throw Error("The model cannot be trained: none of its outputs has a gradient. It may be frozen or quantised, "
                    "or return only integers.",
                    "Profile it in inference mode, or save it as it is before freezing and quantising.");
    }
    const std::int64_t start = hostNowNs();
    static std::string *lastNode = nullptr; // a callback is a plain function
    lastNode = &m_lastNode;
    const auto noteNode = [](const at::RecordFunction &node) -> std::unique_ptr<at::ObserverContext> {
        *lastNode = node.name();
        return nullptr;
    };
    const at::CallbackHandle callback =
        at::addThreadLocalCallback(at::RecordFunctionCallback(noteNode).scopes({at::RecordScope::BACKWARD_FUNCTION}));
    const Scope following(nullptr, [callback](void *) { at::removeCallback(callback); });
    backward.run();
    m_device.synchronize();
    m_guard.checkTensors();
    m_result.hasSlowBackward = hostNowNs() - start > 10 * longestUncheckedNs;
}

void TrialHooks::tryOptimizerStep(OptimizerStep &optimizer)
{
    m_isInOptimizer = true;
    optimizer.fitToGradients();
    optimizer.run();
    m_device.synchronize();
    m_guard.checkTensors();
}

void TrialHooks::addSteps(std::size_t count)
{
    m_stepCount += count;
    if (m_stepCount > maxSteps) {
        throw Error(
            std::format("The model makes more than {} calls in one pass{}.", withThousands(maxSteps), busiestLoop()),
            "Give it a shorter input, or check why the loop does not end.");
    }
}

std::string TrialHooks::busiestLoop() const
{
    const auto busiest = std::ranges::max_element(m_turns);
    if (*busiest == 0)
        return {};
    const Site &loop = m_scoped.sites[busiest - m_turns.begin()];
    const Module &module = m_model.modules()[loop.module];
    const std::string line = sourceLineOf(loop.source);
    return std::format(": the loop in {}{} has run {} times",
                       printable(module.path.empty() ? module.type : module.path),
                       line.empty() ? "" : " at " + printable(line), withThousands(static_cast<long long>(*busiest)));
}

std::string TrialHooks::place() const
{
    if (m_isInOptimizer)
        return "in the optimiser's step";
    if (isInBackward())
        return "in the backward pass, at " + printable(m_lastNode);
    if (m_frames.empty())
        return {};
    const Site &innermost = m_scoped.sites[m_frames.back().site];
    const Module &module = m_model.modules()[innermost.module];
    const bool isOperator = innermost.kind == Site::Kind::Operator;
    const Frame &call = m_frames[m_frames.size() - (isOperator ? 2 : 1)];
    std::string text = module.path.empty() ? "in " + module.type
                                           : std::format("in {} ({})", shortenedAtStart(module.path, 100), module.type);
    if (isOperator && call.isParent)
        text += " at " + innermost.name;
    const std::string shapes = shapesText(m_operands[call.isParent ? m_frames.back().inputs : call.inputs]);
    return printable(shapes.empty() ? text : std::format("{}, given {}", text, shapes));
}

} // namespace lscope
