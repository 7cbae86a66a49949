// The TorchScript reader. A loaded module takes no hooks, so they go into a copy of its code.
#include "script/graph/autocast.h"
#include "script/graph/hooks.h"
#include "script/graph/operatorkinds.h"
#include "script/graph/scopedgraph.h"

#include <ranges>

namespace lscope {
namespace {

using jit::Block;
using jit::Node;
using jit::Value;
using ValueList = std::vector<Value *>;

class Inliner
{
public:
    Inliner(const ScriptModel &model, c10::Device device)
        : m_model(model)
        , m_device(device)
    {}

    ScopedGraph run(const std::string &methodName)
    {
        jit::Function &method = m_model.root().get_method(methodName).function();
        ValueList inputs;
        for (const Value *input : jit::toGraphFunction(method).graph()->inputs())
            inputs.push_back(m_graph.addInput()->setType(c10::unshapedType(input->type())));
        m_self = inputs.front();
        m_moduleOf[m_self] = 0;
        for (Value *output : callModule(0, method, inputs, {}))
            m_graph.registerOutput(output);
        sinkModuleLookups();
        return std::move(m_result);
    }

private:
    // One function being copied.
    struct Frame
    {
        std::int32_t module = 0;
        // Inside a library function such as F.relu, the line that called it says more than its own.
        std::optional<jit::SourceRange> caller;
        std::unordered_map<const Value *, Value *> copies;

        jit::SourceRange sourceOf(const Node *node) const { return caller.value_or(node->sourceRange()); }

        ValueList copiesOf(c10::ArrayRef<Value *> originals) const
        {
            ValueList result;
            for (const Value *original : originals)
                result.push_back(copies.at(original));
            return result;
        }

        void bind(c10::ArrayRef<Value *> originals, c10::ArrayRef<Value *> values)
        {
            for (std::size_t i = 0; i < originals.size(); ++i)
                copies[originals[i]] = values.at(i);
        }
    };

    std::int32_t addSite(Site site)
    {
        m_result.sites.push_back(std::move(site));
        return static_cast<std::int32_t>(m_result.sites.size() - 1);
    }

    Node *append(c10::Symbol kind, c10::ArrayRef<Value *> inputs, std::size_t outputCount)
    {
        return m_graph.insertNode(m_graph.create(kind, inputs, outputCount));
    }

    ValueList copyBlock(Block *block, Frame &frame)
    {
        for (Node *node : block->nodes())
            frame.bind(node->outputs(), copyNode(node, frame));
        return frame.copiesOf(block->outputs());
    }

    ValueList copyFunction(jit::Graph &function, const ValueList &inputs, Frame frame)
    {
        frame.bind(function.inputs(), inputs);
        return copyBlock(function.block(), frame);
    }

    ValueList callModule(std::int32_t module, jit::Function &method, const ValueList &inputs,
                         const jit::SourceRange &source)
    {
        // A traced module that is called twice has forward1; an LSTM has forward__0.
        const std::int32_t site =
            addSite({.module = module, .isForward = method.name().starts_with("forward"), .source = source});
        ScopedGraph::setSite(append(ScopedGraph::enter(), c10::ArrayRef(inputs).slice(1), 0), site);
        ValueList outputs = copyFunction(*jit::toGraphFunction(method).graph(), inputs, {.module = module});
        ScopedGraph::setSite(append(ScopedGraph::leave(), outputs, 0), site);
        return outputs;
    }

    ValueList copyNode(Node *node, Frame &frame)
    {
        ValueList inputs = frame.copiesOf(node->inputs());
        switch (node->kind()) {
        case c10::prim::CallMethod:
            return copyMethodCall(node, inputs, frame);
        case c10::prim::CallFunction: {
            auto *function =
                jit::tryToGraphFunction(*node->input(0)->type()->expectRef<c10::FunctionType>().function());
            if (!function)
                break;
            inputs.erase(inputs.begin());
            return copyFunction(*function->graph(), inputs, {frame.module, frame.sourceOf(node)});
        }
        case c10::prim::fork: {
            // Run in line, so that steps never overlap.
            m_result.hasForks = true;
            const ValueList result = copyFunction(*node->g(c10::attr::Subgraph), inputs, {frame.module, frame.caller});
            return {append(hookOperators().completedFuture, result, 1)->output()->setType(node->output()->type())};
        }
        case c10::prim::If:
            // PyTorch folds these too, even with its optimiser off.
            if (const auto condition = jit::constant_as<bool>(inputs.front()))
                return copyBlock(node->blocks()[*condition ? 0 : 1], frame);
            break;
        case c10::prim::Constant:
        case c10::aten::device:
            if (isForeignDevice(node, inputs))
                return {m_graph.insertConstant(m_device)};
            break;
        default:
            break;
        }
        return copyAsItIs(node, inputs, frame);
    }

    // Tracing writes the device into the code, where a map location does not reach. In a trace from a GPU, and
    // in scripted code, whose lines have a column, "cpu" is the author's choice.
    bool isForeignDevice(Node *node, const ValueList &inputs) const
    {
        const auto value = jit::toIValue(inputs.empty() ? node->output() : inputs.front());
        if (!value || !(inputs.empty() ? value->isDevice() : value->isString()))
            return false;
        const bool isCpu = value->isDevice() ? value->toDevice().is_cpu() : value->toStringRef().starts_with("cpu");
        const auto original = node->sourceRange().findSourceRangeThatGenerated();
        return !isCpu || (!m_device.is_cpu() && !m_model.wasTracedOnGpu() && (!original || original->start() == 0));
    }

    ValueList copyAsItIs(Node *node, const ValueList &inputs, Frame &frame)
    {
        Node *copy = append(node->kind(), inputs, 0);
        copy->copyAttributes(*node);
        copy->setSourceRange(node->sourceRange());
        for (const Value *output : node->outputs())
            copy->addOutput()->setType(output->type());
        if (node->kind() == c10::prim::Loop)
            ScopedGraph::setSite(
                copy, addSite({.kind = Site::Kind::Loop, .module = frame.module, .source = frame.sourceOf(node)}));
        for (Block *block : node->blocks()) {
            Block *inner = copy->addBlock();
            for (const Value *input : block->inputs())
                frame.copies[input] = inner->addInput()->setType(input->type());
            const jit::WithInsertPoint within(inner);
            for (Value *output : copyBlock(block, frame))
                inner->registerOutput(output);
        }
        trackModule(copy);
        if (m_operators.doesTensorWork(copy)) {
            const std::string name = copy->kind() == c10::prim::CallMethod ? "method::" + copy->s(c10::attr::name)
                                                                           : copy->kind().toQualString();
            ScopedGraph::setSite(copy, addSite({Site::Kind::Operator, frame.module, false, name, copy->maybeSchema(),
                                                frame.sourceOf(node)}));
        }
        return copy->outputs().vec();
    }

    std::int32_t moduleOf(const Value *value) const
    {
        const auto found = m_moduleOf.find(value);
        return found == m_moduleOf.end() ? -1 : found->second;
    }

    void trackModule(Node *node)
    {
        if (node->kind() != c10::prim::GetAttr && node->kind() != c10::prim::unchecked_cast)
            return;
        std::int32_t module = moduleOf(node->input());
        if (module >= 0 && node->kind() == c10::prim::GetAttr)
            module = m_model.child(module, node->s(c10::attr::name));
        if (module >= 0) {
            m_moduleOf[node->output()] = module;
            m_moduleLookups.push_back(node);
        }
    }

    // A parent looks up all its children before it calls the first, which would be charged for them all.
    void sinkModuleLookups()
    {
        for (Node *lookup : m_moduleLookups | std::views::reverse) {
            Node *firstUser = nullptr;
            for (const jit::Use &use : lookup->output()->uses()) {
                Node *user = use.user;
                while (user->owningBlock() != lookup->owningBlock())
                    user = user->owningBlock()->owningNode();
                if (!firstUser || user->isBefore(firstUser))
                    firstUser = user;
            }
            if (firstUser)
                lookup->moveBefore(firstUser);
            else if (lookup->input()->uses().size() < 2000) // libtorch searches them; a Program skips what stays
                lookup->destroy();
        }
    }

    ValueList copyMethodCall(Node *node, const ValueList &inputs, Frame &frame)
    {
        const Value *receiver = inputs.front();
        if (const std::int32_t module = moduleOf(receiver); module >= 0)
            return callKnownModule(module, node, inputs, frame);
        if (receiver->type()->is_module() || receiver->type()->cast<c10::InterfaceType>())
            return dispatch(candidatesFor(receiver), node, inputs, frame);
        if (const auto type = receiver->type()->cast<c10::ClassType>()) {
            if (auto *method = jit::tryToGraphFunction(type->getMethod(node->s(c10::attr::name))))
                return copyFunction(*method->graph(), inputs, {frame.module, frame.sourceOf(node)});
        }
        return copyAsItIs(node, inputs, frame);
    }

    ValueList callKnownModule(std::int32_t module, const Node *node, ValueList inputs, const Frame &frame)
    {
        const c10::ClassTypePtr type = m_model.object(module)->type();
        if (inputs.front()->type() != type) {
            inputs.front() = append(c10::prim::unchecked_cast, inputs.front(), 1)->output()->setType(type);
            m_moduleOf[inputs.front()] = module;
        }
        jit::Function &method = type->getMethod(node->s(c10::attr::name));
        if (module == frame.module)
            return copyFunction(*jit::toGraphFunction(method).graph(), inputs, {module, frame.caller});
        return callModule(module, method, inputs, frame.sourceOf(node));
    }

    // The modules that a value chosen at run time can be.
    std::vector<std::int32_t> candidatesFor(const Value *receiver) const
    {
        const Node *origin = receiver->node();
        const std::int32_t container =
            origin->kind() == c10::prim::ModuleContainerIndex ? moduleOf(origin->input(0)) : -1;
        const std::vector<Module> &modules = m_model.modules();
        std::vector<std::int32_t> candidates;
        for (std::int32_t index = std::max(container, 0) + 1; index < modules[std::max(container, 0)].subtreeEnd;
             ++index) {
            const bool canBe = container >= 0 ? modules[index].parent == container && !isBeingDispatched(index)
                                              : !isBeingDispatched(index)
                                                    && m_model.object(index)->type()->isSubtypeOf(*receiver->type());
            if (canBe)
                candidates.push_back(index);
        }
        return candidates;
    }

    bool isBeingDispatched(std::int32_t module) const
    {
        return std::ranges::find(m_dispatching, module) != m_dispatching.end();
    }

    Value *fetch(std::int32_t module)
    {
        if (module == 0)
            return m_self;
        const Module &info = m_model.modules()[module];
        Value *parent = fetch(info.parent);
        Node *child = append(c10::prim::GetAttr, parent, 1)->s_(c10::attr::name, info.name);
        return child->output()->setType(m_model.object(module)->type());
    }

    // One branch for each module that the receiver can be, and the plain call for any other.
    ValueList dispatch(c10::ArrayRef<std::int32_t> candidates, Node *node, const ValueList &inputs, Frame &frame)
    {
        if (candidates.empty())
            return copyAsItIs(node, inputs, frame);
        Value *isIt = append(hookOperators().isSameObject, {inputs.front(), fetch(candidates.front())}, 1)->output();
        Node *branch = append(c10::prim::If, isIt->setType(c10::BoolType::get()), 1);
        branch->output()->setType(node->output()->type());
        {
            const jit::WithInsertPoint within(branch->addBlock());
            m_dispatching.push_back(candidates.front());
            branch->blocks()[0]->registerOutput(callKnownModule(candidates.front(), node, inputs, frame).front());
            m_dispatching.pop_back();
        }
        const jit::WithInsertPoint within(branch->addBlock());
        branch->blocks()[1]->registerOutput(dispatch(candidates.slice(1), node, inputs, frame).front());
        return {branch->output()};
    }

    const ScriptModel &m_model;
    c10::Device m_device;
    ScopedGraph m_result{std::make_shared<jit::Graph>()};
    jit::Graph &m_graph = *m_result.graph;
    Value *m_self = nullptr;
    std::unordered_map<const Value *, std::int32_t> m_moduleOf;
    std::vector<Node *> m_moduleLookups;
    std::vector<std::int32_t> m_dispatching; // a module cannot be a candidate inside its own code
    OperatorFilter m_operators;
};

} // namespace

ScopedGraph inlineMethod(const ScriptModel &model, const std::string &method, c10::Device device)
{
    ScopedGraph scoped = Inliner(model, device).run(method);
    if (!model.isFrozen()) // freezing has written the casts already
        applyAutocast(scoped);
    return scoped;
}

} // namespace lscope
