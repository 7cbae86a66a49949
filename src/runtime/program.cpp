#include "runtime/program.h"

#include "runtime/hooks.h"

namespace lscope {
namespace {

using jit::Node;

void insertHook(Node *before, c10::Symbol hook, std::int32_t site, c10::ArrayRef<jit::Value *> values = {})
{
    ScopedGraph::setSite(before->owningGraph()->create(hook, values, 0)->insertBefore(before), site);
}

// libtorch searches a class's attributes for each one that the code reads. For a Sequential of many thousand
// layers that takes longer than all the passes, so there the slots are looked up here.
class SlotFinder
{
public:
    void resolve(Node *read)
    {
        constexpr std::size_t mostSearched = 2000;
        const auto &type = read->input()->type()->expectRef<c10::ClassType>();
        if (type.numAttributes() <= mostSearched)
            return;
        auto &slots = m_slots[&type];
        for (std::size_t slot = slots.size(); slot < type.numAttributes(); ++slot)
            slots.emplace(type.getAttributeName(slot), slot);
        Node *direct = read->owningGraph()->create(hookOperators().readSlot, read->inputs())->insertBefore(read);
        direct->i_(c10::attr::index, slots.at(read->s(c10::attr::name)));
        read->output()->replaceAllUsesWith(direct->output()->setType(read->output()->type()));
        read->destroy();
    }

private:
    std::unordered_map<const c10::ClassType *, std::unordered_map<std::string_view, std::int64_t>> m_slots;
};

// A mark of its own costs the interpreter up to three instructions, and each takes longer than reading the
// clock. Merged with the operator before it, it costs none.
class MarkMerger
{
public:
    void merge(Node *mark)
    {
        Node *before = mark->prev();
        while (before->kind() == c10::prim::Constant)
            before = before->prev();
        const jit::Operator *op = mergeableOperatorOf(before);
        if (!op)
            return;
        IValue &held = m_operations[op];
        if (held.isNone())
            held = heldOperation(*op);
        Node *merged = mark->owningGraph()->create(hookOperators().runAndMark, before->inputs(), 0)->insertBefore(mark);
        merged->ival_(c10::attr::value, held)->setSourceRange(before->sourceRange());
        ScopedGraph::setSite(merged, ScopedGraph::siteOf(mark));
        for (jit::Value *output : before->outputs())
            output->replaceAllUsesWith(merged->addOutput()->setType(output->type()));
        before->destroy();
        mark->destroy();
    }

private:
    static const jit::Operator *mergeableOperatorOf(const Node *node)
    {
        // An unused result is freed right after its operator, and that belongs before the mark.
        if (ScopedGraph::siteOf(node) < 0 || !std::ranges::all_of(node->outputs(), &jit::Value::hasUses))
            return nullptr;
        const jit::Operator *op = node->maybeOperator();
        return op != nullptr && op->isC10Op() && !op->schema().is_vararg() ? op : nullptr;
    }

    std::unordered_map<const jit::Operator *, IValue> m_operations;
};

std::vector<Node *> nodesOf(jit::Graph &graph)
{
    std::vector<Node *> nodes;
    forEachNode(graph.block(), [&](Node *node) { nodes.push_back(node); });
    return nodes;
}

bool isBoundary(const Node *node)
{
    return node->kind() == ScopedGraph::enter() || node->kind() == ScopedGraph::leave();
}

bool dividesIntegers(const Node *node)
{
    const auto isInteger = [](const jit::Value *value) { return value->type()->kind() == c10::TypeKind::IntType; };
    return node->inputs().size() == 2 && std::ranges::all_of(node->inputs(), isInteger)
           && isOneOf(node->kind().toUnqualString(), "remainder floordiv __round_to_zero_floordiv divmod");
}

auto afterEachOf(const std::vector<bool> &sites, c10::Symbol hook)
{
    return [&sites, hook](Node *node, std::int32_t site) {
        if (site >= 0 && sites[site] && node->kind() != ScopedGraph::enter())
            insertHook(node->next(), hook, site);
    };
}

} // namespace

Program::Program(const ScopedGraph &scoped, const Placer &placeHooks)
{
    const std::shared_ptr<jit::Graph> graph = scoped.graph->copy();
    SlotFinder slots;
    for (Node *node : nodesOf(*graph)) {
        const std::int32_t site = ScopedGraph::siteOf(node);
        if (node->kind() == c10::prim::Loop)
            insertHook(*node->blocks().front()->nodes().begin(), hookOperators().checkpoint, site);
        else
            placeHooks(node, site);
        if (isBoundary(node))
            node->destroy();
        else if (node->kind() == c10::prim::GetAttr)
            slots.resolve(node);
    }
    MarkMerger marks;
    for (Node *node : nodesOf(*graph)) {
        if (node->kind() == hookOperators().mark)
            marks.merge(node);
    }
    m_code = std::make_shared<jit::Code>(graph, "layerscope");
}

Program Program::observing(const ScopedGraph &scoped)
{
    return {scoped, [&hooks = hookOperators()](Node *node, std::int32_t site) {
                if (isBoundary(node)) {
                    insertHook(node, node->kind() == ScopedGraph::enter() ? hooks.begin : hooks.end, site,
                               node->inputs());
                } else if (site >= 0) {
                    insertHook(node, hooks.begin, site, node->inputs());
                    insertHook(node->next(), hooks.end, site, node->outputs());
                } else if (dividesIntegers(node)) {
                    node->owningGraph()->create(hooks.checkDivisor, {node->input(1)}, 0)->insertBefore(node);
                }
            }};
}

Program Program::marking(const ScopedGraph &scoped, const std::vector<bool> &sites)
{
    return {scoped, afterEachOf(sites, hookOperators().mark)};
}

Program Program::plain(const ScopedGraph &scoped, const std::vector<bool> &sites)
{
    return {scoped, afterEachOf(sites, hookOperators().checkpoint)};
}

} // namespace lscope
