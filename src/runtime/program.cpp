#include "runtime/program.h"

#include "runtime/hooks.h"

namespace lscope {
namespace {

using jit::Node;

void insertHook(Node *before, c10::Symbol hook, std::int32_t site, c10::ArrayRef<jit::Value *> values = {})
{
    jit::Graph &graph = *before->owningGraph();
    const jit::WithInsertPoint here(before);
    std::vector<jit::Value *> inputs{graph.insertConstant(site)};
    inputs.insert(inputs.end(), values.begin(), values.end());
    graph.insertNode(graph.create(hook, inputs, 0));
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
    std::vector<Node *> nodes;
    forEachNode(graph->block(), [&](Node *node) { nodes.push_back(node); });
    for (Node *node : nodes) {
        const std::int32_t site = ScopedGraph::siteOf(node);
        if (node->kind() == c10::prim::Loop)
            insertHook(*node->blocks().front()->nodes().begin(), hookOperators().checkpoint, site);
        else
            placeHooks(node, site);
        if (isBoundary(node))
            node->destroy();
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
