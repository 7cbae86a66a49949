#include "script/inputs/inputuses.h"

#include "base/strings.h"
#include "script/graph/operatorkinds.h"
#include "script/graph/slotfinder.h"
#include "script/inputs/inputvalues.h"

namespace lscope {
namespace {

using jit::Node;
using jit::Value;
using DemandKind = Demand::Kind;
namespace prim = c10::prim;

constexpr std::string_view keepsShape =
    "to type_as contiguous clone detach cpu cuda dropout dropout_ feature_dropout add add_ sub sub_ mul mul_ div div_ "
    "neg abs log log1p exp sqrt pow clamp clamp_ relu relu_ tanh sigmoid nan_to_num quantize_per_tensor dequantize "
    "requires_grad_ to_mkldnn masked_fill batch_norm instance_norm flip";

std::vector<std::int64_t> integersIn(const IValue &list)
{
    std::vector<std::int64_t> integers;
    if (list.isIntList())
        return list.toIntVector();
    for (const IValue &item : list.isTuple() ? list.toTupleRef().elements().asArrayRef() : IValues())
        integers.push_back(item.isInt() ? item.toInt() : -1);
    return integers;
}

class Tracer
{
public:
    Tracer(const ScriptModel &model, const ScopedGraph &scoped)
        : m_model(model)
    {
        const auto inputs = scoped.graph->inputs();
        m_known[inputs.front()] = model.object(0);
        m_uses.resize(inputs.size());
        for (std::size_t i = 1; i < inputs.size(); ++i)
            m_trails[inputs[i]] = {&m_uses[i - 1]};
        visitBlock(scoped.graph->block());
    }

    std::deque<Use> take() { return std::move(m_uses); }

private:
    struct Trail
    {
        Use *use = nullptr;
        bool isDirect = true;
        int droppedDimensions = 0;
        std::vector<std::int64_t> permutation;
    };

    void visitBlock(jit::Block *block)
    {
        for (Node *node : block->nodes()) {
            if (!node->blocks().empty())
                visitControlFlow(node);
            else if (ScopedGraph::siteOf(node) >= 0 && node->maybeSchema() != nullptr && !node->outputs().empty())
                visitOperator(node);
            else if (!node->outputs().empty())
                visitBookkeeping(node);
        }
    }

    void pass(const Value *from, const Value *to)
    {
        if (const auto found = m_trails.find(from); found != m_trails.end()) {
            // Of two branches, the one that leaves the shape alone is the usual case.
            const Trail trail = found->second;
            Trail &merged = m_trails.emplace(to, trail).first->second;
            if (trail.isDirect && !merged.isDirect)
                merged = trail;
        }
        if (const auto known = m_known.find(from); known != m_known.end() && !known->second.isNone())
            m_known.emplace(to, known->second);
    }

    void visitControlFlow(Node *node)
    {
        // A loop's first two inputs, and its body's first input and output, only steer it.
        const std::size_t skipped = node->kind() == prim::Loop ? 1 : 0;
        for (jit::Block *block : node->blocks()) {
            for (std::size_t i = 1; skipped == 1 && i < block->inputs().size(); ++i)
                pass(node->input(i + 1), block->inputs()[i]);
            visitBlock(block);
            for (std::size_t i = skipped; i < block->outputs().size(); ++i)
                pass(block->outputs()[i], node->output(i - skipped));
        }
    }

    IValue known(const Value *value) const
    {
        const auto found = m_known.find(value);
        return found == m_known.end() ? IValue() : found->second;
    }

    // Works out what does not depend on the inputs: constants, attributes and lists of them.
    void evaluate(Node *node)
    {
        if (node->kind() == prim::Constant) {
            m_known[node->output()] = jit::toIValue(node->output()).value_or(IValue());
        } else if (node->kind() == prim::GetAttr && known(node->input()).isObject()) {
            const auto object = known(node->input()).toObject();
            m_known[node->output()] = object->getSlot(m_slots.slotOf(*object->type(), node->s(c10::attr::name)));
        } else if (node->kind() == prim::ListConstruct) {
            std::vector<IValue> items;
            for (const Value *input : node->inputs())
                items.push_back(known(input));
            m_known[node->output()] = c10::ivalue::Tuple::create(std::move(items));
        }
    }

    static Use &partOf(Use &use, std::size_t index)
    {
        if (use.parts.size() <= index)
            use.parts.resize(index + 1);
        return use.parts[index];
    }

    void visitBookkeeping(Node *node)
    {
        evaluate(node);
        if (node->kind() == prim::unchecked_cast)
            return pass(node->input(), node->output());
        const auto inputs = node->inputs();
        const auto *trailed =
            std::ranges::find_if(inputs, [&](const Value *input) { return m_trails.contains(input); });
        if (trailed == inputs.end())
            return;
        const Trail trail = m_trails.at(*trailed);
        const c10::TypeKind container = (*trailed)->type()->kind();
        const bool isArgumentContainer = !m_built.contains(*trailed) && container != c10::TypeKind::TensorType;
        if (isArgumentContainer && trailed == inputs.begin() && takePart(node, *trail.use, container))
            return;
        // Containers that the code builds simply carry the trail of what went in first.
        if (node->kind() == c10::aten::append && m_trails.emplace(node->input(0), trail).second)
            m_built.insert(node->input(0));
        for (const Value *output : node->outputs()) {
            if (holdsTensors(*output->type()) && m_trails.emplace(output, trail).second && !isArgumentContainer)
                m_built.insert(output);
        }
    }

    bool takePart(Node *node, Use &use, c10::TypeKind container)
    {
        const std::string_view name = node->kind().toUnqualString();
        if (isOneOf(name, "TupleUnpack ListUnpack")) {
            for (std::size_t i = 0; i < node->outputs().size(); ++i)
                m_trails[node->output(i)] = {&partOf(use, i)};
            return true;
        }
        if (!isOneOf(name, "TupleIndex __getitem__ get"))
            return false;
        const IValue key = known(node->input(1));
        std::size_t index = key.isInt() && key.toInt() >= 0 && key.toInt() < 64 ? key.toInt() : 0;
        if (container == c10::TypeKind::DictType) {
            const auto spec = key.isNone() ? std::nullopt : specOf(key);
            if (!spec)
                return true;
            index = std::ranges::find(use.keys, *spec) - use.keys.begin();
            if (index == use.keys.size())
                use.keys.push_back(*spec);
        }
        m_trails[node->output()] = {&partOf(use, index)};
        return true;
    }

    void visitOperator(Node *node)
    {
        std::vector<IValue> values;
        for (const Value *input : node->inputs())
            values.push_back(known(input));
        const Arguments arguments(node->schema(), values);
        const std::string_view name = node->kind().toUnqualString();
        if (name == "t" && values.front().isTensor())
            m_known[node->output()] = values.front().toTensor().t();
        if (name.starts_with("_autocast_to_"))
            return pass(node->input(0), node->output());

        bool isConsumer = false;
        for (std::size_t i = 0; i < values.size(); ++i) {
            const Demand demand = demandOf(arguments, i);
            if (demand.kind == DemandKind::Unknown)
                continue;
            isConsumer = true;
            if (m_uses.back().demand.kind == DemandKind::Unknown && demand.kind != DemandKind::Exact)
                m_uses.back().demand = demand;
            impose(demand, node->input(i));
        }
        if (!isConsumer)
            follow(node, name);
    }

    void impose(Demand demand, const Value *value)
    {
        // An LSTM's two states arrive in one list.
        if (value->node()->kind() == prim::ListConstruct) {
            for (const Value *item : value->node()->inputs())
                impose(demand, item);
            return;
        }
        const auto trail = m_trails.find(value);
        if (trail == m_trails.end() || trail->second.use->demand.kind != DemandKind::Unknown)
            return;
        demand.isDirect = demand.isDirect && trail->second.isDirect;
        demand.permutation = trail->second.permutation;
        demand.droppedDimensions = trail->second.droppedDimensions;
        trail->second.use->demand = std::move(demand);
    }

    void follow(Node *node, std::string_view name)
    {
        // These take only a type or a shape from their input.
        if (name.starts_with("new_") || name.ends_with("_like"))
            return;
        for (const Value *input : node->inputs()) {
            const auto found = m_trails.find(input);
            if (found == m_trails.end())
                continue;
            Trail trail = found->second;
            if (name == "permute" && trail.isDirect)
                trail.permutation = integersIn(known(node->input(1)));
            trail.isDirect &= isOneOf(name, keepsShape);
            trail.droppedDimensions += isOneOf(name, "select unbind squeeze")        ? 1
                                       : isOneOf(name, "unsqueeze unsqueeze_ stack") ? -1
                                                                                     : 0;
            for (const Value *output : node->outputs()) {
                m_trails.emplace(output, trail);
                m_built.insert(output);
            }
            return;
        }
    }

    // The first weight among the arguments after the one at `index`.
    std::vector<WeightInfo> weightsAfter(const Arguments &arguments, std::size_t index) const
    {
        for (const IValue &value : arguments.all().slice(index + 1)) {
            if (auto weights = m_model.packedWeights().in(value); !weights.empty())
                return weights;
        }
        return {};
    }

    static std::string inputTypeFor(const WeightInfo &weight)
    {
        return c10::isFloatingType(weight.dtype) ? dtypeName(weight.dtype) : "float32";
    }

    Demand demandOf(const Arguments &arguments, std::size_t index) const
    {
        const std::string_view name = unqualified(arguments.schema().name());
        if (name.starts_with("embedding")) {
            const auto table = m_model.packedWeights().in(arguments.all().front());
            if (index != 1 || table.empty() || table.front().shape.empty())
                return {};
            return {.kind = DemandKind::Ids, .size = table.front().shape.front(), .rank = 2, .dtype = "int64"};
        }
        if (name == "stft" && index == 0) // a waveform without a channel dimension
            return {.kind = DemandKind::Features,
                    .size = customaryAudioSamples,
                    .rank = 2,
                    .dtype = "float32",
                    .isDirect = false};
        if (contains(name, "lstm") || contains(name, "gru") || contains(name, "rnn_"))
            return recurrentDemand(arguments, index);
        const std::size_t operand = name == "addmm" ? 1 : 0;
        const auto weights = index == operand ? weightsAfter(arguments, index) : std::vector<WeightInfo>();
        if (weights.empty() || weights.front().shape.empty())
            return {};
        const std::vector<std::int64_t> &shape = weights.front().shape;
        Demand demand{
            .kind = DemandKind::Features, .size = shape.back(), .rank = 2, .dtype = inputTypeFor(weights.front())};
        if (contains(name, "conv") && shape.size() >= 3) {
            IValue groups = arguments["groups"];
            if (arguments.all()[1].isCustomClass())
                groups = callMethod(arguments.all()[1].toObject(), "groups");
            const bool isTransposed = contains(name, "transpose") || arguments["transposed"] == IValue(true);
            demand.kind = DemandKind::Channels;
            demand.size = isTransposed ? shape[0] : shape[1] * (groups.isInt() ? groups.toInt() : 1);
            demand.rank = contains(name, "1d") ? 1 : std::ssize(shape) - 2;
        } else if (isOneOf(name, "matmul mm addmm") && shape.size() >= 2) {
            demand.size = shape[shape.size() - 2];
        } else if (isOneOf(name, "_native_multi_head_attention _transformer_encoder_layer_fwd layer_norm rms_norm")) {
            demand.rank = 3;
        } else if (!name.starts_with("linear") && name != "mkldnn_linear") {
            return {};
        }
        return demand;
    }

    Demand recurrentDemand(const Arguments &arguments, std::size_t index) const
    {
        if (index > 1 || arguments.all().size() < 4)
            return {};
        // The weights for the input come first, then those for the state.
        std::vector<WeightInfo> matrices;
        for (const IValue &value : arguments.all().slice(2))
            std::ranges::copy_if(m_model.packedWeights().in(value), std::back_inserter(matrices),
                                 [](const WeightInfo &weight) { return weight.shape.size() == 2; });
        if (matrices.size() < 2)
            return {};
        const IValue layers = arguments["num_layers"];
        Demand demand{.kind = DemandKind::Features,
                      .size = matrices[0].shape[1],
                      .rank = layers.isInt() ? 3 : 2,
                      .dtype = inputTypeFor(matrices[0]),
                      .isTimeFirst = arguments["batch_first"] == IValue(false)};
        if (index == 1) {
            demand.kind = DemandKind::Exact;
            demand.shape = {1, matrices[1].shape[1]};
            if (layers.isInt())
                demand.shape.insert(demand.shape.begin(),
                                    layers.toInt() * (arguments["bidirectional"] == IValue(true) ? 2 : 1));
        }
        return demand;
    }

    const ScriptModel &m_model;
    std::deque<Use> m_uses;
    std::unordered_map<const Value *, Trail> m_trails;
    std::unordered_set<const Value *> m_built; // trailed containers that are not themselves arguments
    std::unordered_map<const Value *, IValue> m_known;
    SlotFinder m_slots;
};

} // namespace

std::deque<Use> traceArguments(const ScriptModel &model, const ScopedGraph &scoped)
{
    return Tracer(model, scoped).take();
}

} // namespace lscope
