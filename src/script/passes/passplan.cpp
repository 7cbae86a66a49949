#include "script/passes/passplan.h"

#include "measure/profileof.h"

namespace lscope {
namespace {

// A call site is one or the other for all of its calls, so that its hooks can be fixed in the graph.
enum class Role : std::uint8_t {
    NeverRan,
    Helper, // a method other than forward that touches no tensor: not a call at all
    Layer,
    Parent,
};

std::vector<Role> rolesOf(const ScopedGraph &scoped, const Description &description)
{
    std::vector<Role> roles(scoped.sites.size(), Role::NeverRan);
    const auto promote = [&](std::int32_t site, Role role) { roles[site] = std::max(roles[site], role); };
    roles.front() = Role::Parent;
    std::vector<std::int32_t> open;
    for (std::size_t index = 0; index < description.siteOfEvent.size(); ++index) {
        const std::int32_t site = description.siteOfEvent[index];
        const Event::Kind kind = description.capture.events[index].kind;
        if (kind == Event::Kind::OperatorBegin && site >= 0) {
            promote(open.back(), Role::Layer);
        } else if (kind == Event::Kind::CallBegin) {
            promote(site, scoped.sites[site].isForward ? Role::Layer : Role::Helper);
            open.push_back(site);
        } else if (kind == Event::Kind::CallEnd) {
            open.pop_back();
            if (!open.empty() && roles[site] != Role::Helper)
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

void noteRoles(const std::vector<Role> &roles, Description &description)
{
    for (std::size_t index = 0; Event &event : description.capture.events) {
        const std::int32_t site = description.siteOfEvent[index++];
        if (event.kind != Event::Kind::CallBegin && event.kind != Event::Kind::CallEnd)
            continue;
        if (roles[site] == Role::Helper)
            event = {.kind = Event::Kind::Tick};
        else if (roles[site] == Role::Parent && event.kind == Event::Kind::CallBegin)
            event.flags |= Event::IsParent;
    }
}

// Only for steps, since finding a line takes long.
void noteSourceLines(const ScopedGraph &scoped, const Timeline &timeline, Description &description)
{
    TextPool texts(description.capture.texts);
    std::vector<TextId> lines(scoped.sites.size(), -1);
    const auto lineAt = [&](std::int32_t event) {
        const std::int32_t site = description.siteOfEvent[event];
        return lines[site] = lines[site] < 0 ? texts.add(sourceLineOf(scoped.sites[site].source)) : lines[site];
    };
    for (const Segment &step : timeline.segments) {
        if (step.phase == Phase::Forward)
            description.capture.events[step.origin].text = lineAt(step.origin);
    }
    // A trace records lines only for operators, so a layer's first one speaks for it.
    for (std::int32_t last = -1; const Timeline::Item &op : timeline.operators) {
        const Segment &step = timeline.segments[op.segment];
        if (std::exchange(last, op.segment) != op.segment && step.phase == Phase::Forward && lineAt(step.origin) == 0)
            description.capture.events[step.origin].text = lineAt(op.begin);
    }
}

BackwardPlan planBackward(const Timeline &timeline, const Description &description)
{
    BackwardPlan plan{.isSlow = description.hasSlowBackward};
    for (const Segment &step : timeline.segments) {
        plan.stepCount += step.phase == Phase::Forward ? 0 : 1;
        for (std::int32_t index = step.begin; step.phase == Phase::Backward && index < step.end; ++index) {
            if (const Event &event = description.capture.events[index]; event.kind == Event::Kind::NodeBegin)
                plan.nodes.push_back({event.key, index == step.begin && !plan.nodes.empty()});
        }
    }
    return plan;
}

} // namespace

std::pair<Profile, PassPlan> planPasses(const ScopedGraph &scoped, Description &description)
{
    const std::vector<Role> roles = rolesOf(scoped, description);
    noteRoles(roles, description);
    const Capture &capture = description.capture;
    const Timeline timeline(capture);
    noteSourceLines(scoped, timeline, description);

    PassPlan plan{.backward = planBackward(timeline, description)};
    markSites(scoped, roles, plan);
    for (const Segment &step : timeline.segments) {
        if (step.phase == Phase::Forward)
            plan.steps.sites.push_back(description.siteOfEvent[step.origin]);
    }
    for (const Timeline::Item &op : timeline.operators) {
        if (timeline.segments[op.segment].phase == Phase::Forward)
            plan.operators.sites.push_back(description.siteOfEvent[op.begin]);
    }
    return {profileOf(capture, timeline, Steps(capture, timeline)), std::move(plan)};
}

} // namespace lscope
