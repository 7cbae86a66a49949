#include "script/passes/describehooks.h"

#include "base/error.h"
#include "base/strings.h"
#include "probes/layersettings.h"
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
    const auto [lowest, highest] = at::aminmax(ids.toTensor());
    for (const std::int64_t id : {highest.item<std::int64_t>(), lowest.item<std::int64_t>()}) {
        if (id < 0 || id >= rows) {
            throw std::out_of_range(std::format("the id {0} is outside its embedding of {1} rows. "
                                                "Ids end in :0..{1} to stay within it",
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

DescribeHooks::DescribeHooks(const ScriptModel &model, const ScopedGraph &scoped, ModelState &state,
                             const Device &device, const MemoryGuard &guard, std::stop_token stop)
    : Hooks(stop)
    , m_model(model)
    , m_scoped(scoped)
    , m_state(state)
    , m_device(device)
    , m_guard(guard)
    , m_macs(model.packedWeights())
    , m_texts(m_recording.texts)
    , m_turns(scoped.sites.size())
    , m_cancel(std::move(stop))
    , m_backward([this](std::int64_t number, const char *name) { m_recording.backwardNodes.push_back({number, name}); })
{
    m_recording.slowSites.resize(scoped.sites.size());
}

void DescribeHooks::begin(std::int32_t site, IValues inputs)
{
    Recording::Event event{.site = site, .shapes = m_texts.add(shapesOf(inputs)), .bytes = bytesOf(inputs)};
    const Site &info = m_scoped.sites[site];
    if (info.kind == Site::Kind::Operator) {
        if (m_frames.back().isParent)
            addSteps(1);
        else
            ++m_frames.back().ownOperators;
        m_frames.push_back({site, event.shapes});
        beginOperator(info, inputs, event);
    } else {
        if (info.isForward && !m_frames.empty() && !std::exchange(m_frames.back().isParent, true))
            addSteps(m_frames.back().ownOperators);
        m_frames.push_back({site, event.shapes, 0, site == 0});
    }
    m_recording.events.push_back(event);
}

void DescribeHooks::beginOperator(const Site &site, IValues inputs, Recording::Event &event)
{
    if (++m_operatorCount > maxOperators) {
        throw Error(std::format("The model runs more than {} operators in one pass{}.", withThousands(maxOperators),
                                busiestLoop()),
                    "Give it a shorter input, or check why the loop does not end.");
    }
    if (!site.schema)
        return;
    const Arguments arguments(*site.schema, inputs);
    auto [known, isNew] = m_settings.try_emplace({event.site, event.shapes});
    if (isNew) {
        const OperatorSettings settings = settingsOf(arguments, m_model.packedWeights());
        known->second = {m_texts.add(settings.text), settings.definesLayer};
        if (const auto trains = runsAsInTraining(arguments))
            (*trains ? m_recording.hasLayersInTraining : m_recording.hasLayersInEval) = true;
    }
    std::tie(event.settings, event.definesLayer) = known->second;
    if (contains(site.name, "::embedding") && !inputs.empty())
        checkIds(arguments, m_model.packedWeights());
    m_state.saveWhatIsWritten(site, inputs);
}

void DescribeHooks::end(std::int32_t site, IValues outputs)
{
    Recording::Event event{
        .site = site, .isEnd = true, .shapes = m_texts.add(shapesOf(outputs)), .bytes = bytesOf(outputs)};
    const Site &info = m_scoped.sites[site];
    m_device.synchronize(); // so that a kernel's failure surfaces in its own layer
    m_guard.checkTensors();
    event.autogradNodes = BackwardPass::nextNumber() - m_firstNodeNumber;
    if (info.kind == Site::Kind::Operator) {
        event.count = m_macs.take();
        for (const IValue &output : outputs)
            m_recording.tracksGradients |=
                output.isTensor() && output.toTensor().defined() && output.toTensor().requires_grad();
        if (const std::int64_t now = hostNowNs(); now - m_lastSlowSiteNs > longestUncheckedNs) {
            m_recording.slowSites[site] = true;
            m_lastSlowSiteNs = now;
        }
    } else if (info.isForward && !m_frames.back().isParent) {
        addSteps(1);
    }
    m_frames.pop_back();
    m_recording.events.push_back(event);
}

void DescribeHooks::checkpoint(std::int32_t site)
{
    if (++m_turns[site] % turnsBetweenProcessChecks == 0)
        m_guard.checkProcess();
}

void DescribeHooks::recordBackward(const IValue &result, SumGradient sumGradient)
{
    if (!BackwardPass::canStartFrom(result)) {
        throw Error("The model cannot be trained: none of its outputs has a gradient. It may be frozen or quantised, "
                    "or return only integers.",
                    "Profile it in inference mode, or save it as it is before freezing and quantising.");
    }
    const std::int64_t start = hostNowNs();
    m_backward.run(result, sumGradient, m_cancel);
    m_device.synchronize();
    m_guard.checkTensors();
    m_recording.hasSlowBackward = hostNowNs() - start > 10 * longestUncheckedNs;
}

void DescribeHooks::recordOptimizerStep(OptimizerStep &optimizer)
{
    m_isInOptimizer = true;
    optimizer.fitToGradients();
    optimizer.run();
    m_device.synchronize();
    m_guard.checkTensors();
}

void DescribeHooks::addSteps(std::size_t count)
{
    m_stepCount += count;
    if (m_stepCount > maxSteps) {
        throw Error(
            std::format("The model takes more than {} steps in one pass{}.", withThousands(maxSteps), busiestLoop()),
            "Give it a shorter input, or check why the loop does not end.");
    }
}

std::string DescribeHooks::busiestLoop() const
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

std::string DescribeHooks::place() const
{
    if (m_isInOptimizer)
        return "in the optimiser's step";
    if (isInBackward())
        return "in the backward pass, at " + printable(m_recording.backwardNodes.back().name);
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
    const std::string &shapes = m_recording.texts[call.isParent ? m_frames.back().inputShapes : call.inputShapes];
    return printable(shapes.empty() ? text : std::format("{}, given {}", text, shapes));
}

} // namespace lscope
