#include "script/passes/passplan.h"

#include "base/strings.h"

namespace lscope {
namespace {

using Event = Recording::Event;

// A call site is one or the other for all of its calls, so that its hooks can be fixed in the graph.
enum class Role : std::uint8_t {
    NeverRan,
    Helper, // a method other than forward that touches no tensor: not a call at all
    Layer,
    Parent,
};

std::vector<Role> rolesOf(const ScopedGraph &scoped, const Recording &recording)
{
    std::vector<Role> roles(scoped.sites.size(), Role::NeverRan);
    const auto promote = [&](std::int32_t site, Role role) { roles[site] = std::max(roles[site], role); };
    roles.front() = Role::Parent;
    std::vector<std::int32_t> open;
    for (const Event &event : recording.events) {
        const Site &site = scoped.sites[event.site];
        if (site.kind == Site::Kind::Operator) {
            promote(open.back(), Role::Layer);
        } else if (!event.isEnd) {
            promote(event.site, site.isForward ? Role::Layer : Role::Helper);
            open.push_back(event.site);
        } else {
            open.pop_back();
            if (!open.empty() && roles[event.site] != Role::Helper)
                promote(open.back(), Role::Parent);
        }
    }
    return roles;
}

void markSites(const ScopedGraph &scoped, const std::vector<Role> &roles, PassPlan &plan)
{
    plan.steps.markedSites.resize(scoped.sites.size());
    plan.operators.markedSites.resize(scoped.sites.size());
    std::vector<bool> isInParent{true};
    forEachNode(scoped.graph->block(), [&](const jit::Node *node) {
        const std::int32_t site = ScopedGraph::siteOf(node);
        if (node->kind() == ScopedGraph::enter()) {
            plan.steps.markedSites[site] =
                isInParent.back() && (roles[site] == Role::Layer || roles[site] == Role::NeverRan);
            isInParent.push_back(isInParent.back() && (roles[site] == Role::Parent || roles[site] == Role::Helper));
        } else if (node->kind() == ScopedGraph::leave()) {
            isInParent.pop_back();
        } else if (site >= 0 && scoped.sites[site].kind == Site::Kind::Operator) {
            plan.steps.markedSites[site] = isInParent.back();
            plan.operators.markedSites[site] = true;
        }
    });
}

class Outliner
{
public:
    Outliner(const ScopedGraph &scoped, const Recording &recording, Profile &profile)
        : m_scoped(scoped)
        , m_events(recording.events)
        , m_roles(rolesOf(scoped, recording))
        , m_profile(profile)
        , m_texts(profile.texts = recording.texts)
        , m_sourceLines(scoped.sites.size(), -1)
        , m_hasSettings(profile.modules.size())
    {}

    PassPlan run()
    {
        markSites(m_scoped, m_roles, m_plan);
        for (std::size_t index = 0; index < m_events.size(); ++index) {
            const Event &event = m_events[index];
            m_plan.events.push_back(eventId(event.site, event.isEnd));
            if (m_scoped.sites[event.site].kind == Site::Kind::Operator) {
                if (event.isEnd)
                    addOperator({index - 1, index});
            } else if (m_roles[event.site] != Role::Helper) {
                event.isEnd ? endCall(index) : beginCall(index);
            }
        }
        return std::move(m_plan);
    }

private:
    struct OpenCall
    {
        std::size_t event = 0;
        std::size_t call = 0;
        std::size_t firstOperator = 0;
    };

    std::int32_t stepCount() const { return static_cast<std::int32_t>(m_profile.steps.size()); }

    Tensors tensorsOf(PassPlan::Span span) const
    {
        const Event &begin = m_events[span.begin];
        const Event &end = m_events[span.end];
        return {begin.shapes, end.shapes, begin.bytes, end.bytes};
    }

    TextId sourceLine(std::int32_t site)
    {
        if (m_sourceLines[site] < 0)
            m_sourceLines[site] = m_texts.add(sourceLineOf(m_scoped.sites[site].source));
        return m_sourceLines[site];
    }

    void addStep(PassPlan::Span span, TextId op, TextId settings, TextId source)
    {
        const std::int32_t site = m_events[span.end].site;
        m_profile.steps.push_back({m_scoped.sites[site].module, op, settings, source, tensorsOf(span), {}});
        m_plan.steps.sites.push_back(site);
        m_plan.steps.spans.push_back(span);
    }

    void addOperator(PassPlan::Span span)
    {
        const Event &end = m_events[span.end];
        const TextId name = m_texts.add(m_scoped.sites[end.site].name);
        m_profile.operators.push_back(
            {stepCount(), name, end.count.macs, end.count.bytes, notMeasured, tensorsOf(span), {}});
        m_plan.operators.sites.push_back(end.site);
        m_plan.operators.spans.push_back(span);
        if (m_plan.steps.markedSites[end.site])
            addStep(span, name, m_events[span.begin].settings, sourceLine(end.site));
    }

    void beginCall(std::size_t event)
    {
        m_open.push_back({event, m_profile.calls.size(), m_profile.operators.size()});
        m_profile.calls.push_back({.module = m_scoped.sites[m_events[event].site].module, .firstStep = stepCount()});
    }

    void endCall(std::size_t event)
    {
        const OpenCall open = m_open.back();
        m_open.pop_back();
        Call &call = m_profile.calls[open.call];
        const std::int32_t site = m_events[event].site;
        if (m_plan.steps.markedSites[site]) {
            const auto operators = std::span(m_plan.operators.spans).subspan(open.firstOperator);
            // A trace records lines only for operators.
            const bool useOperator = sourceLine(site) == 0 && !operators.empty();
            addStep({open.event, event}, 0, settingsOfLayer(call.module, operators),
                    sourceLine(useOperator ? m_events[operators.front().end].site : site));
        } else if (site == 0 && m_profile.modules.size() == 1) {
            settingsOfLayer(0, m_plan.operators.spans);
        }
        call.endStep = stepCount();
        call.tensors = tensorsOf({open.event, event});
    }

    // An operator speaks for its layer only where it is the one that matters.
    TextId settingsOfLayer(std::int32_t module, std::span<const PassPlan::Span> operators)
    {
        std::set<TextId> candidates;
        for (const PassPlan::Span &span : operators) {
            if (operators.size() == 1 || m_events[span.begin].definesLayer)
                candidates.insert(m_events[span.begin].settings);
        }
        std::string &settings = m_profile.modules[module].settings;
        if (candidates.size() != 1 || *candidates.begin() == 0)
            return m_texts.add(settings);
        if (!m_hasSettings[module])
            settings = m_profile.text(*candidates.begin());
        m_hasSettings[module] = true;
        return *candidates.begin();
    }

    const ScopedGraph &m_scoped;
    const std::deque<Event> &m_events;
    std::vector<Role> m_roles;
    Profile &m_profile;
    TextPool m_texts;
    std::vector<TextId> m_sourceLines; // by site; -1 until asked for
    std::vector<bool> m_hasSettings;
    std::vector<OpenCall> m_open;
    PassPlan m_plan;
};

// A backward step is a run of autograd's nodes that the same forward step made. A node that stores a
// parameter's gradient goes with the one before it, which computed that.
void addBackwardSteps(const Recording &recording, PassPlan &plan, Profile &profile)
{
    const std::vector<PassPlan::Span> &spans = plan.steps.spans;
    if (spans.empty())
        return;
    const auto nodesMade = [&](const PassPlan::Span &span) { return recording.events[span.end].autogradNodes; };
    TextPool texts(profile.texts);
    std::vector<std::string_view> names;
    std::size_t cause = spans.size() - 1;
    const auto endStep = [&] {
        const Step &forward = profile.steps[cause];
        const TextId settings = texts.add(shortened(joined(std::exchange(names, {}), ", "), 200));
        profile.steps.push_back({forward.module, forward.op, settings, forward.source, {}, {}, Phase::Backward});
        ++plan.backward.stepCount;
    };
    for (const Recording::BackwardNode &node : recording.backwardNodes) {
        const std::size_t maker = std::ranges::upper_bound(spans, node.number, {}, nodesMade) - spans.begin();
        const bool isAnother = node.number != BackwardPass::unnumbered && maker < spans.size() && maker != cause;
        plan.backward.nodes.push_back({node.number, isAnother && !names.empty()});
        if (plan.backward.nodes.back().startsStep)
            endStep();
        cause = isAnother ? maker : cause;
        const std::string_view name = std::string_view(node.name).substr(node.name.rfind(':') + 1);
        if (std::ranges::find(names, name) == names.end())
            names.push_back(name);
    }
    if (!names.empty())
        endStep();
    plan.backward.isSlow = recording.hasSlowBackward;
}

} // namespace

PassPlan makePassPlan(const ScopedGraph &scoped, const Recording &recording, Profile &profile)
{
    PassPlan plan = Outliner(scoped, recording, profile).run();
    if (!recording.backwardNodes.empty())
        addBackwardSteps(recording, plan, profile);
    return plan;
}

void addOptimizerStep(OptimizerStep &optimizer, PassPlan &plan, Profile &profile)
{
    if (plan.backward.stepCount == 0)
        return;
    const bool isMomentum = optimizer.kind() == Optimizer::Momentum;
    const auto module = static_cast<std::int32_t>(profile.modules.size());
    const auto step = static_cast<std::int32_t>(profile.steps.size());
    profile.modules.push_back({.parent = 0,
                               .name = "(optimizer)",
                               .type = std::string(titleOf(isMomentum ? Optimizer::Sgd : optimizer.kind())),
                               .settings = isMomentum ? "momentum=0.9" : ""});
    linkModules(profile.modules);
    profile.calls.push_back({module, step, step + 1});
    profile.steps.push_back({.module = module,
                             .settings = TextPool(profile.texts).add(profile.modules.back().settings),
                             .phase = Phase::Optimizer});
    ++plan.backward.stepCount;
    plan.backward.optimizerStep = [&optimizer] { optimizer.run(); };
}

} // namespace lscope
