#include "script/graph/autocast.h"

#include "script/graph/modeoperators.h"

#include <torch/csrc/jit/passes/autocast.h>

namespace lscope {
namespace {

using jit::Node;
using jit::Value;

bool isAutocast(const Value *object)
{
    const auto *type = object->type()->castRaw<c10::ClassType>();
    const auto name = type ? type->name() : std::nullopt;
    return name && name->qualifiedName().starts_with("__torch__.torch.") && name->name() == "autocast"
           && type->hasAttribute("fast_dtype");
}

std::vector<Node *> nodesOnAutocast(jit::Graph &graph, c10::Symbol kind)
{
    std::vector<Node *> nodes;
    forEachNode(graph.block(), [&](Node *node) {
        if (node->kind() == kind && isAutocast(node->input(0)))
            nodes.push_back(node);
    });
    return nodes;
}

// The constant that comes out of the constructor's `default if dtype is None else dtype`.
std::optional<IValue> constantBehind(const Value *value)
{
    const Node *node = value->node();
    if (node->kind() == c10::prim::unchecked_cast)
        return constantBehind(node->input());
    if (node->kind() == c10::aten::__is__ || node->kind() == c10::aten::__isnot__) {
        const auto left = constantBehind(node->input(0));
        const auto right = constantBehind(node->input(1));
        if (left && right)
            return IValue(left->is(*right) == (node->kind() == c10::aten::__is__));
    }
    if (const auto condition = node->kind() == c10::prim::If ? constantBehind(node->input()) : std::nullopt)
        return constantBehind(node->blocks()[condition->toBool() ? 0 : 1]->outputs()[value->offset()]);
    return jit::toIValue(value);
}

// The pass reads only plain constants. libtorch's own folding would also drop dead code.
void foldSettings(jit::Graph &graph)
{
    for (Node *assignment : nodesOnAutocast(graph, c10::prim::SetAttr)) {
        if (const auto setting = constantBehind(assignment->input(1))) {
            const jit::WithInsertPoint before(assignment);
            assignment->replaceInput(1, graph.insertConstant(*setting));
        }
    }
}

void addSitesOfCasts(ScopedGraph &scoped)
{
    forEachNode(scoped.graph->block(), [&](Node *node) {
        const bool isCast = node->kind() == c10::aten::_autocast_to_reduced_precision
                            || node->kind() == c10::aten::_autocast_to_full_precision;
        if (!isCast || ScopedGraph::siteOf(node) >= 0 || !node->hasUses())
            return;
        const std::int32_t user = ScopedGraph::siteOf(node->output()->uses().front().user);
        if (user < 0)
            return;
        Site site = scoped.sites[user];
        site.name = node->kind().toQualString();
        site.schema = node->maybeSchema();
        ScopedGraph::setSite(node, static_cast<std::int32_t>(scoped.sites.size()));
        scoped.sites.push_back(std::move(site));
    });
}

// Switches the dispatcher's autocast as Python does, by whatever the settings are when the region is entered.
void switchWhileRunning(jit::Graph &graph)
{
    std::unordered_map<const Value *, std::vector<Value *>> openModes;
    forEachNode(graph.block(), [&](Node *node) {
        if ((node->kind() != c10::prim::Enter && node->kind() != c10::prim::Exit) || !isAutocast(node->input()))
            return;
        const jit::WithInsertPoint before(node);
        std::vector<Value *> &modes = openModes[node->input()];
        if (node->kind() == c10::prim::Enter) {
            const auto setting = [&](const char *name) { return graph.insertGetAttr(node->input(), name); };
            const std::array settings{graph.insert(c10::aten::device, {setting("device")}), setting("fast_dtype"),
                                      setting("_enabled"), graph.insertConstant(IValue())};
            Node *begin = graph.insertNode(graph.create(modeOperators().beginAutocast, settings));
            modes.push_back(begin->output()->setType(c10::CapsuleType::get()));
        } else if (!modes.empty()) {
            graph.insertNode(graph.create(modeOperators().endMode, modes.back(), 0));
            modes.pop_back();
        }
    });
}

} // namespace

void applyAutocast(ScopedGraph &scoped)
{
    if (nodesOnAutocast(*scoped.graph, c10::prim::Enter).empty())
        return;
    foldSettings(*scoped.graph);
    const std::shared_ptr<jit::Graph> withCasts = scoped.graph->copy();
    try {
        jit::Autocast(withCasts);
    } catch (const c10::Error &) {
        // It refuses a setting or a callee that is known only at run time, so Python is the only guide.
        return switchWhileRunning(*scoped.graph);
    }
    scoped.graph = withCasts;
    addSitesOfCasts(scoped);
}

} // namespace lscope
