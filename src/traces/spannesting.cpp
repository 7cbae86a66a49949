#include "traces/spannesting.h"

#include "base/strings.h"
#include "profile/limits.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

using Span = RawTrace::Span;
using SpanKind = Span::Kind;

// A trace has no paths, so a module is its name within its caller.
class ModuleTree
{
public:
    std::int32_t childOf(std::int32_t parent, TextId name)
    {
        const auto [entry, isNew] = m_children.try_emplace({parent, name}, m_nodes.size());
        if (isNew) {
            m_nodes[parent].children.push_back(entry->second);
            m_nodes.push_back({name});
            m_firstWithName.try_emplace(name, entry->second);
        }
        return entry->second;
    }

    // Checkpointing calls a module again without its parents.
    std::int32_t anywhere(TextId name)
    {
        const auto found = m_firstWithName.find(name);
        return found == m_firstWithName.end() ? childOf(0, name) : found->second;
    }

    // Returns each node's module.
    std::vector<std::int32_t> layOut(const std::vector<std::string> &texts, std::vector<Module> &modules) const
    {
        std::vector<std::int32_t> moduleOf(m_nodes.size());
        std::vector<std::tuple<std::int32_t, std::int32_t, int>> waiting{{0, -1, 0}}; // with its parent and depth
        while (!waiting.empty()) {
            const auto [node, parent, depth] = waiting.back();
            waiting.pop_back();
            if (m_nodes.size() > maxModules || depth > maxModuleDepth) {
                throw TraceError(std::format("has more than {} modules, or nests them more than {} deep",
                                             withThousands(maxModules), withThousands(maxModuleDepth)),
                                 "Record a part of the model, or a trace without with_stack.");
            }
            // "Linear_3"
            const std::string name = shortened(texts[m_nodes[node].name], 100);
            moduleOf[node] = static_cast<std::int32_t>(modules.size());
            modules.push_back(
                {.parent = parent, .name = name, .type = node == 0 ? "Trace" : name.substr(0, name.rfind('_'))});
            for (auto child = m_nodes[node].children.rbegin(); child != m_nodes[node].children.rend(); ++child)
                waiting.emplace_back(*child, moduleOf[node], depth + 1);
        }
        linkModules(modules);
        return moduleOf;
    }

private:
    struct Node
    {
        TextId name = 0;
        std::vector<std::int32_t> children;
    };

    std::vector<Node> m_nodes{1};
    std::map<std::pair<std::int32_t, TextId>, std::int32_t> m_children;
    std::map<TextId, std::int32_t> m_firstWithName;
};

class Nester
{
public:
    Nester(RawTrace &trace, const std::function<bool(std::int32_t)> &launchesCollective)
        : m_spans(trace.spans)
        , m_launchesCollective(launchesCollective)
        , m_open(trace.threads.size())
        , m_roles(trace.spans.size())
    {
        // An operator is "namespace::name". The rest are autograd's functions, compiled regions and the like.
        for (const std::string &name : trace.texts) {
            const bool isOperator = contains(name, "::") && !contains(unqualified(name), "::");
            m_names.push_back(isCollective(name) ? Name::Collective : isOperator ? Name::Operator : Name::Wrapper);
        }
    }

    std::vector<SpanRole> run(const std::vector<std::string> &texts, std::vector<Module> &modules)
    {
        for (std::size_t index = 0; index < m_spans.size(); ++index) {
            if (m_spans[index].kind >= SpanKind::Module)
                place(index);
        }
        for (const auto &[index, caller] : m_backwardCalls) {
            const TextId name = m_spans[index].name;
            m_roles[index].module = caller ? m_tree.childOf(m_roles[*caller].module, name) : m_tree.anywhere(name);
        }
        const std::vector<std::int32_t> moduleOf = m_tree.layOut(texts, modules);
        for (SpanRole &role : m_roles)
            role.module = role.module < 0 ? -1 : moduleOf[role.module];
        return std::move(m_roles);
    }

private:
    enum class Name : std::uint8_t { Operator, Collective, Wrapper };

    struct Open
    {
        std::size_t index = 0;
        std::optional<std::size_t> call; // the innermost, within the innermost node
        bool isInNode = false;
        bool isInCollective = false;
    };

    void place(std::size_t index)
    {
        constexpr std::size_t deepest = 4000;
        Span &span = m_spans[index];
        std::vector<Open> &open = m_open[span.thread];
        // Python's clock is not quite the operators', and an operator cannot hold a part of a call.
        for (; !open.empty(); open.pop_back()) {
            Span &outer = m_spans[open.back().index];
            if (outer.kind == SpanKind::Operator && span.kind < SpanKind::Operator && outer.endNs < span.endNs)
                outer.endNs = std::min(outer.endNs, span.startNs);
            if (outer.endNs > span.startNs)
                break;
        }
        Open own = open.empty() ? Open() : open.back();
        if (!open.empty()) {
            span.endNs = std::min(span.endNs, m_spans[own.index].endNs);
            dissolveAround(index, open);
        }
        if (span.kind == SpanKind::Module && own.isInNode)
            m_backwardCalls.emplace_back(index, own.call);
        else if (span.kind == SpanKind::Module)
            m_roles[index].module = m_tree.childOf(own.call ? m_roles[*own.call].module : 0, span.name);
        own.index = index;
        own.call = span.kind == SpanKind::Module ? index : span.kind == SpanKind::Node ? std::nullopt : own.call;
        own.isInNode |= span.kind == SpanKind::Node;
        own.isInCollective |= span.kind == SpanKind::Operator && m_names[span.name] == Name::Collective;
        open.push_back(own);
        if (open.size() > deepest) {
            throw TraceError(std::format("nests its calls and operators more than {} deep", withThousands(deepest)),
                             "Record a part of the model.");
        }
    }

    void dissolveAround(std::size_t index, const std::vector<Open> &open)
    {
        const Span &span = m_spans[index];
        Span &parent = m_spans[open.back().index];
        // A node's own call repeats it.
        m_roles[index].isDissolved =
            parent.kind == SpanKind::Node && span.kind == SpanKind::Operator && span.name == parent.name;
        if (parent.kind == SpanKind::Operator && span.kind == SpanKind::Operator) {
            m_roles[open.back().index].isDissolved |= m_names[parent.name] == Name::Wrapper;
            parent.node = parent.node < 0 && !m_roles[open.back().index].isDissolved ? span.node : parent.node;
        }
        const bool isExchange =
            span.kind == SpanKind::Launch ? m_launchesCollective(span.detail) : m_names[span.name] == Name::Collective;
        if (span.kind >= SpanKind::Operator && (!isExchange || open.back().isInCollective))
            return;
        for (auto outer = open.rbegin(); outer != open.rend() && m_spans[outer->index].kind == SpanKind::Operator;
             ++outer)
            m_roles[outer->index].isDissolved = true;
    }

    std::deque<Span> &m_spans;
    const std::function<bool(std::int32_t)> &m_launchesCollective;
    std::vector<Name> m_names;             // by text
    std::vector<std::vector<Open>> m_open; // by thread
    std::vector<SpanRole> m_roles;
    ModuleTree m_tree;
    // With their callers. They get their places last, since a trace can begin after their forward pass.
    std::vector<std::pair<std::size_t, std::optional<std::size_t>>> m_backwardCalls;
};

} // namespace

void sortSpans(RawTrace &trace)
{
    const auto isEarlier = [&](const Span &one, const Span &other) {
        if (one.startNs != other.startNs)
            return one.startNs < other.startNs;
        const auto orderOf = [&](const Span &span) {
            return std::tuple(span.kind == SpanKind::Launch, -span.endNs, span.kind, span.id,
                              std::string_view(trace.texts[span.name]));
        };
        return orderOf(one) < orderOf(other);
    };
    // Operators are the most, and usually come in order. Among the others they would be quicksort's worst case.
    const auto isOther = [](const Span &span) {
        return span.kind != SpanKind::Operator && span.kind != SpanKind::Node;
    };
    std::deque<Span> &spans = trace.spans;
    std::vector<Span> others;
    std::ranges::copy_if(spans, std::back_inserter(others), isOther);
    std::erase_if(spans, isOther);
    if (!std::ranges::is_sorted(spans, isEarlier))
        std::ranges::sort(spans, isEarlier);
    std::ranges::stable_sort(others, isEarlier);
    std::ranges::inplace_merge(spans, spans.insert(spans.end(), others.begin(), others.end()), isEarlier);
}

std::vector<SpanRole> nestSpans(RawTrace &trace, const std::function<bool(std::int32_t)> &launchesCollective,
                                Capture &capture)
{
    return Nester(trace, launchesCollective).run(trace.texts, capture.modules);
}

} // namespace lscope
