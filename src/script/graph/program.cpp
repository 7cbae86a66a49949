#include "script/graph/program.h"

#include "script/graph/hooks.h"
#include "script/graph/slotfinder.h"

namespace lscope {
namespace {

using jit::Node;
using jit::Value;

bool isBoundary(const Node *node)
{
    return node->kind() == ScopedGraph::enter() || node->kind() == ScopedGraph::leave();
}

bool dividesIntegers(const Node *node)
{
    const auto isInteger = [](const Value *value) { return value->type()->kind() == c10::TypeKind::IntType; };
    return node->inputs().size() == 2 && std::ranges::all_of(node->inputs(), isInteger)
           && isOneOf(node->kind().toUnqualString(), "remainder floordiv __round_to_zero_floordiv divmod");
}

bool isUnusedRead(const Node *node)
{
    return (node->kind() == c10::prim::Constant || node->kind() == c10::prim::GetAttr) && !node->hasUses();
}

const c10::ClassType *wideClassReadBy(const Node *node)
{
    const auto *type = node->kind() == c10::prim::GetAttr ? node->input()->type()->castRaw<c10::ClassType>() : nullptr;
    return type != nullptr && SlotFinder::isWide(*type) ? type : nullptr;
}

bool endsOneOf(const std::vector<bool> &sites, const Node *node)
{
    const std::int32_t site = ScopedGraph::siteOf(node);
    return site >= 0 && sites[site] && node->kind() != ScopedGraph::enter();
}

// An unused result is freed right after its operator, and that belongs before the mark.
bool canCarryMark(const Node *node)
{
    const auto isUsed = [](const Value *value) {
        return !std::ranges::all_of(value->uses(), isBoundary, &jit::Use::user);
    };
    if (ScopedGraph::siteOf(node) < 0 || isBoundary(node) || !std::ranges::all_of(node->outputs(), isUsed))
        return false;
    const jit::Operator *op = node->maybeOperator();
    return op != nullptr && op->isC10Op() && !op->schema().is_vararg();
}

// The end of one of the sites, if one comes before anything else runs after this node.
const Node *endRightAfter(const Node *node, const std::vector<bool> &sites)
{
    while (!endsOneOf(sites, node)) {
        node = node->next();
        if (!isBoundary(node) && node->kind() != c10::prim::Constant)
            return nullptr;
    }
    return node;
}

} // namespace

// Writes a program's graph in one sweep over the scoped one. Nothing is made that would be removed again:
// for a large model, making and freeing nodes takes longer than the passes.
class Program::Writer
{
public:
    Writer(const ScopedGraph &scoped, const Placer &place)
        : m_place(place)
    {
        writeBlock(scoped.graph->block(), m_graph->block());
    }

    const std::shared_ptr<jit::Graph> &graph() const { return m_graph; }

    void copy(Node *node)
    {
        if (isBoundary(node) || isUnusedRead(node))
            return;
        if (const c10::ClassType *type = wideClassReadBy(node)) {
            const std::size_t slot = m_slots.slotOf(*type, node->s(c10::attr::name));
            replace(node, hookOperators().readSlot)->i_(c10::attr::index, static_cast<std::int64_t>(slot));
            return;
        }
        Node *copied = replace(node, node->kind());
        copied->copyAttributes(*node);
        for (jit::Block *block : node->blocks())
            writeBlock(block, copied->addBlock());
    }

    // A mark of its own costs the interpreter up to three instructions, and each takes longer than reading the
    // clock. Merged with an operator, it costs none.
    void copyWithMark(Node *node, std::int32_t site)
    {
        const jit::Operator &op = node->getOperator();
        IValue &held = m_operations[&op];
        if (held.isNone())
            held = heldOperation(op);
        ScopedGraph::setSite(replace(node, hookOperators().runAndMark)->ival_(c10::attr::value, held), site);
    }

    void hook(c10::Symbol kind, std::int32_t site, c10::ArrayRef<Value *> values = {})
    {
        ScopedGraph::setSite(append(kind, values), site);
    }

    Node *append(c10::Symbol kind, c10::ArrayRef<Value *> originalInputs)
    {
        Node *node = m_graph->insertNode(m_graph->create(kind, 0));
        for (const Value *input : originalInputs)
            node->addInput(m_copies[input->unique()]);
        return node;
    }

private:
    void bind(const Value *original, Value *copied)
    {
        if (original->unique() >= m_copies.size())
            m_copies.resize(2 * original->unique() + 1);
        m_copies[original->unique()] = copied->setType(original->type());
    }

    Node *replace(Node *original, c10::Symbol kind)
    {
        Node *node = append(kind, original->inputs())->setSourceRange(original->sourceRange());
        for (const Value *output : original->outputs())
            bind(output, node->addOutput());
        return node;
    }

    void writeBlock(jit::Block *original, jit::Block *block)
    {
        const jit::WithInsertPoint within(block);
        for (const Value *input : original->inputs())
            bind(input, block->addInput());
        if (const Node *owner = original->owningNode(); owner != nullptr && owner->kind() == c10::prim::Loop)
            hook(hookOperators().checkpoint, ScopedGraph::siteOf(owner));
        for (Node *node : original->nodes())
            node->kind() == c10::prim::Loop ? copy(node) : m_place(*this, node);
        for (const Value *output : original->outputs())
            block->registerOutput(m_copies[output->unique()]);
    }

    const Placer &m_place;
    std::shared_ptr<jit::Graph> m_graph = std::make_shared<jit::Graph>();
    std::vector<Value *> m_copies; // by the original's unique()
    std::unordered_map<const jit::Operator *, IValue> m_operations;
    SlotFinder m_slots;
};

Program::Program(const ScopedGraph &scoped, const Placer &place)
    : m_code(std::make_shared<jit::Code>(Writer(scoped, place).graph(), "layerscope"))
{}

Program Program::observing(const ScopedGraph &scoped)
{
    return {scoped, [&hooks = hookOperators()](Writer &writer, Node *node) {
                const std::int32_t site = ScopedGraph::siteOf(node);
                if (isBoundary(node)) {
                    writer.hook(node->kind() == ScopedGraph::enter() ? hooks.begin : hooks.end, site, node->inputs());
                } else if (site >= 0) {
                    writer.hook(hooks.begin, site, node->inputs());
                    writer.copy(node);
                    writer.hook(hooks.end, site, node->outputs());
                } else {
                    if (dividesIntegers(node))
                        writer.append(hooks.checkDivisor, node->inputs().slice(1));
                    writer.copy(node);
                }
            }};
}

Program Program::marking(const ScopedGraph &scoped, const std::vector<bool> &sites)
{
    const Node *alreadyMarked = nullptr;
    return {scoped, [&](Writer &writer, Node *node) {
                if (const Node *end = canCarryMark(node) ? endRightAfter(node, sites) : nullptr) {
                    writer.copyWithMark(node, ScopedGraph::siteOf(end));
                    alreadyMarked = end;
                    return;
                }
                writer.copy(node);
                if (node != alreadyMarked && endsOneOf(sites, node))
                    writer.hook(hookOperators().mark, ScopedGraph::siteOf(node));
            }};
}

Program Program::plain(const ScopedGraph &scoped, const std::vector<bool> &sites)
{
    return {scoped, [&](Writer &writer, Node *node) {
                writer.copy(node);
                if (endsOneOf(sites, node))
                    writer.hook(hookOperators().checkpoint, ScopedGraph::siteOf(node));
            }};
}

} // namespace lscope
