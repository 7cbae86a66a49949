#include "pt2/parse/calls.h"

#include "base/strings.h"
#include "pt2/parse/parser.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace lscope {
namespace {

using Calls = std::vector<ExportCall>;
using NodeKind = ExportNode::Kind;

// Export asks for a dynamic size once, as early as it can, so in whichever call comes first. That reads no data.
bool asksForSize(const ExportNode &node)
{
    return std::ranges::any_of(std::array{"aten::sym_size", "aten::sym_numel", "aten::sym_stride",
                                          "aten::sym_storage_offset", "aten::sym_is_contiguous"},
                               [&](const char *name) { return node.target.starts_with(name); });
}

template<typename Visit>
void forEachUse(const ExportNode &node, const Visit &visit)
{
    if (asksForSize(node))
        return;
    forEachVariable(node.inputs, visit);
    for (const ExportBlock &block : node.blocks) {
        for (const ExportNode &inner : block.nodes)
            forEachUse(inner, visit);
        forEachVariable(block.outputs, visit);
    }
}

std::size_t sharedDepth(const Calls &a, const Calls &b)
{
    return std::ranges::mismatch(a, b).in1 - a.begin();
}

// A body may record its calls from the root, or only from where it begins.
Calls within(Calls outer, const Calls &calls)
{
    const auto isOpen = [&](const ExportCall &call) {
        return std::ranges::find(outer, call.module, &ExportCall::module) != outer.end();
    };
    const auto firstNew = std::ranges::find_if_not(calls, isOpen);
    outer.insert(outer.end(), firstNew, calls.end());
    return outer;
}

ExportArgument reference(std::size_t variable)
{
    return {.kind = ExportArgument::Kind::Variable, .integer = static_cast<std::int64_t>(variable)};
}

// An export lacks the casts that a branch skipped or that decomposing dropped. So a type that the code spells out
// can stay in a converted model only where its call goes on to cast back.
void settleDtypes(ExportBlock &block)
{
    const auto isFloating = [](const ExportArgument &given) {
        return given.kind == ExportArgument::Kind::Dtype && contains(exportDtype(given.integer).name, "float");
    };
    std::set<std::pair<std::int32_t, std::int32_t>> castingBack;
    for (ExportNode &node : std::views::reverse(block.nodes)) {
        const Calls calls = node.calls.value_or(Calls());
        const ExportCall call = calls.empty() ? ExportCall() : calls.back();
        if (node.keepsDtype && node.target != "aten::type_as")
            node.keepsDtype = castingBack.contains({call.module, call.number});
        else if (node.target == "aten::type_as"
                 || (node.target.starts_with("aten::to.") && std::ranges::any_of(node.inputs, isFloating)))
            castingBack.emplace(call.module, call.number);
    }
}

class CallMarker
{
public:
    explicit CallMarker(const ExportProgram &program)
        : m_program(program)
    {
        for (const StoredTensor &tensor : program.tensors)
            ++m_holders[tensor.record];
    }

    // `outer` are the calls that are open around the block.
    void mark(ExportBlock &block, const Calls &outer)
    {
        if (&block != &m_program.body)
            placeByWeights(block, outer);
        placeTheRest(block, outer);
        settleDtypes(block);
        const Lifetimes lifetimes = lifetimesIn(block);
        std::vector<ExportNode> marked;
        std::vector<std::size_t> origins; // of each open call: its first node
        std::vector<std::size_t> enters;  // and where its Enter is in `marked`
        std::vector<std::size_t> places;  // where each node is in `marked`
        Calls open = outer;
        for (std::size_t i = 0; i <= block.nodes.size(); ++i) {
            const Calls wanted = i < block.nodes.size() ? block.nodes[i].calls.value_or(outer) : outer;
            for (const std::size_t depth = sharedDepth(open, wanted); open.size() > depth; open.pop_back()) {
                const Span span{block.nodes, origins.back(), i};
                marked[enters.back()].inputs = takenBy(span, lifetimes);
                marked.push_back({.kind = NodeKind::Leave, .inputs = givenBy(span, lifetimes, open.size())});
                origins.pop_back();
                enters.pop_back();
            }
            while (open.size() < wanted.size()) {
                open.push_back(wanted[open.size()]);
                origins.push_back(i);
                enters.push_back(marked.size());
                marked.push_back({.kind = NodeKind::Enter, .calls = Calls{open.back()}});
            }
            if (i < block.nodes.size()) {
                places.push_back(marked.size());
                marked.emplace_back();
            }
        }
        for (std::size_t i = 0; i < places.size(); ++i) {
            ExportNode &node = marked[places[i]] = std::move(block.nodes[i]);
            for (ExportBlock &inner : node.blocks)
                mark(inner, node.calls.value_or(outer));
        }
        block.nodes = std::move(marked);
    }

private:
    struct Span
    {
        const std::vector<ExportNode> &nodes;
        std::size_t begin = 0;
        std::size_t end = 0;
    };

    // By variable, as indices of the block's nodes.
    struct Lifetimes
    {
        std::unordered_map<std::size_t, std::size_t> made;
        std::unordered_map<std::size_t, std::size_t> lastUsed;
    };

    bool isActivation(std::size_t variable) const
    {
        const ExportVariable &info = m_program.variables[variable];
        return info.type == ExportVariable::Type::Tensor && info.stored < 0;
    }

    // Export moves and merges these, and keeps their old places. They must not split a call in two.
    bool isBookkeeping(const ExportNode &node) const
    {
        if (node.kind != NodeKind::Operator)
            return node.blocks.empty();
        bool givesTensors = false;
        forEachVariable(node.outputs, [&](std::size_t variable) { givesTensors |= isActivation(variable); });
        return !givesTensors && node.target.starts_with("aten::") && !node.target.starts_with("aten::_foreach");
    }

    // The one module whose weights the node reads, unless they are tied to another's. Else the root.
    std::int32_t ownerOfWeights(const ExportNode &node, std::set<std::size_t> &weights) const
    {
        std::set<std::int32_t> owners;
        forEachVariable(node.inputs, [&](std::size_t variable) {
            if (const std::int32_t stored = m_program.variables[variable].stored; stored >= 0) {
                const StoredTensor &tensor = m_program.tensors[stored];
                owners.insert(m_holders.at(tensor.record) == 1 ? tensor.module : 0);
                weights.insert(variable);
            } else if (const auto derived = m_derivedWeights.find(variable); derived != m_derivedWeights.end()) {
                owners.insert(derived->second);
            }
        });
        return owners.size() == 1 ? *owners.begin() : 0;
    }

    bool isBelow(std::int32_t module, std::int32_t ancestor) const
    {
        const bool isOther = module != ancestor;
        while (module > ancestor)
            module = m_program.modules[module].parent;
        return isOther && module == ancestor;
    }

    // The bodies of cond and the loops record no modules. An operator there goes to the layer whose weights it reads.
    void placeByWeights(ExportBlock &block, const Calls &outer)
    {
        std::set<std::size_t> readInCall;
        for (ExportNode &node : block.nodes) {
            std::set<std::size_t> weights;
            const std::int32_t owner =
                node.kind == NodeKind::Operator && !node.calls ? ownerOfWeights(node, weights) : 0;
            if (!isBelow(owner, outer.empty() ? 0 : outer.back().module))
                continue;
            if (std::ranges::any_of(weights, [&](std::size_t weight) { return readInCall.contains(weight); })) {
                --m_unrecordedCall;
                readInCall.clear();
            }
            readInCall.merge(weights);
            node.calls.emplace(outer).push_back({owner, m_unrecordedCall});
            // A decomposed linear layer transposes its weight first.
            if (node.target.starts_with("aten::permute"))
                forEachVariable(node.outputs, [&](std::size_t variable) { m_derivedWeights[variable] = owner; });
        }
    }

    // Gives every node its calls, which begin with `outer`.
    void placeTheRest(ExportBlock &block, const Calls &outer) const
    {
        std::vector<Calls> following(block.nodes.size() + 1, outer); // those of the next node that does work
        for (std::size_t i = block.nodes.size(); i-- > 0;) {
            const ExportNode &node = block.nodes[i];
            following[i] = isBookkeeping(node) ? following[i + 1] : within(outer, node.calls.value_or(outer));
        }
        Calls previous = outer;
        std::set<std::pair<std::int32_t, std::int32_t>> begun;
        for (std::size_t i = 0; i < block.nodes.size(); ++i) {
            ExportNode &node = block.nodes[i];
            Calls calls = isBookkeeping(node) && node.calls == previous ? previous : following[i];
            // An assignment to a buffer is written back at the end, in the name of a call that is long over.
            if (node.target == "aten::copy_" && !calls.empty()
                && begun.contains({calls.back().module, calls.back().number}))
                calls.resize(sharedDepth(calls, previous));
            if (!isBookkeeping(node)) {
                for (const ExportCall &call : calls)
                    begun.emplace(call.module, call.number);
            }
            node.calls = previous = calls;
        }
    }

    static Lifetimes lifetimesIn(const ExportBlock &block)
    {
        Lifetimes lifetimes;
        for (std::size_t i = 0; i < block.nodes.size(); ++i) {
            const auto noteMade = [&](std::size_t variable) { lifetimes.made[variable] = i; };
            forEachDefinition(block.nodes[i], noteMade);
            forEachUse(block.nodes[i], [&](std::size_t variable) { lifetimes.lastUsed[variable] = i; });
        }
        forEachVariable(block.outputs, [&](std::size_t variable) { lifetimes.lastUsed[variable] = SIZE_MAX; });
        return lifetimes;
    }

    template<typename Visit>
    static void forEachDefinition(const ExportNode &node, const Visit &visit)
    {
        forEachVariable(node.outputs, visit);
        for (const ExportBlock &block : node.blocks) {
            forEachVariable(block.inputs, visit);
            for (const ExportNode &inner : block.nodes)
                forEachDefinition(inner, visit);
        }
    }

    ExportArguments takenBy(const Span &span, const Lifetimes &lifetimes) const
    {
        ExportArguments taken;
        std::unordered_set<std::size_t> seen;
        for (std::size_t i = span.begin; i < span.end; ++i) {
            forEachUse(span.nodes[i], [&](std::size_t variable) {
                const auto made = lifetimes.made.find(variable);
                const bool isOlder = made == lifetimes.made.end() || made->second < span.begin;
                if (isOlder && isActivation(variable) && seen.insert(variable).second)
                    taken.push_back(reference(variable));
            });
        }
        return taken;
    }

    // What is used afterwards, and what the call's own operators made for nobody: a layer returns that too,
    // such as an LSTM's last state.
    ExportArguments givenBy(const Span &span, const Lifetimes &lifetimes, std::size_t depth) const
    {
        ExportArguments given;
        for (std::size_t i = span.begin; i < span.end; ++i) {
            const ExportNode &node = span.nodes[i];
            const bool isInPlace = node.target.ends_with('_') || contains(node.target, "_.");
            const bool mayBeReturned = node.calls && node.calls->size() == depth && (!isInPlace || i + 1 == span.end);
            forEachVariable(node.outputs, [&](std::size_t variable) {
                const auto used = lifetimes.lastUsed.find(variable);
                const bool isGiven = used == lifetimes.lastUsed.end()
                                         ? mayBeReturned && !m_program.variables[variable].isDiscarded
                                         : used->second >= span.end;
                if (isGiven && isActivation(variable))
                    given.push_back(reference(variable));
            });
        }
        return given;
    }

    const ExportProgram &m_program;
    std::unordered_map<std::string, int> m_holders; // by record
    std::unordered_map<std::size_t, std::int32_t> m_derivedWeights;
    std::int32_t m_unrecordedCall = -1; // recorded ones count up from 0
};

} // namespace

void markCalls(ExportProgram &program)
{
    CallMarker(program).mark(program.body, {});
}

} // namespace lscope
