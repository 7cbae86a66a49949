// The torch.export reader. It writes the archive's nodes as a TorchScript graph, so that the same interpreter
// runs both kinds of file, and frees each tensor at its last use.
#include "pt2/graph/graph.h"

#include "pt2/graph/operators.h"
#include "pt2/graph/values.h"
#include "pt2/parse/sizearithmetic.h"
#include "script/graph/failures.h"
#include "script/graph/modeoperators.h"
#include "script/graph/operatorkinds.h"

namespace lscope {
namespace {

using jit::Node;
using jit::Value;
using ValueList = std::vector<Value *>;
using ArgumentKind = ExportArgument::Kind;

const ExportArgument *argumentNamed(const ExportNode &node, const std::string &name)
{
    const auto found = std::ranges::find(node.inputs, name, &ExportArgument::name);
    return found == node.inputs.end() ? nullptr : &*found;
}

// With names for the arguments that it gives by position.
ExportNode withNames(ExportNode node)
{
    const auto overload = findExportedOperator(node.target);
    if (!overload)
        throw MissingOperator(node.target);
    const std::vector<c10::Argument> &declared = overload->schema().arguments();
    for (std::size_t i = 0; i < std::min(node.inputs.size(), declared.size()) && node.inputs[i].name.empty(); ++i)
        node.inputs[i].name = declared[i].name();
    return node;
}

class Builder
{
public:
    Builder(const ExportProgram &program, const ScriptModel &model, c10::Device device)
        : m_program(program)
        , m_values(program, model, m_graph, device)
    {
        for (const ExportModule &module : m_program.modules)
            m_modules.push_back(module.parent < 0 ? 0 : model.child(m_modules[module.parent], module.name));
    }

    ScopedGraph run()
    {
        // Ahead of the nodes that take the inputs apart.
        enter(0, m_graph.inputs().slice(1))->moveAfter(m_graph.param_node());
        const ValueList outputs = addBlock(m_program.body);
        Value *result =
            outputs.size() == 1 ? outputs.front() : m_graph.insertNode(m_graph.createTuple(outputs))->output();
        leave(result);
        m_graph.registerOutput(result);
        return std::move(m_result);
    }

private:
    Node *append(c10::Symbol kind, c10::ArrayRef<Value *> inputs, std::size_t outputCount = 1)
    {
        return m_values.append(kind, inputs, outputCount);
    }

    Value *compute(c10::Symbol kind, c10::ArrayRef<Value *> inputs, const c10::TypePtr &type)
    {
        return append(kind, inputs)->output()->setType(type);
    }

    std::int32_t addSite(Node *node, Site site)
    {
        const auto index = static_cast<std::int32_t>(m_result.sites.size());
        m_result.sites.push_back(std::move(site));
        ScopedGraph::setSite(node, index);
        return index;
    }

    std::int32_t currentModule() const { return m_result.sites[m_openCalls.back()].module; }

    Node *enter(std::int32_t module, c10::ArrayRef<Value *> inputs)
    {
        Node *node = append(ScopedGraph::enter(), inputs, 0);
        m_openCalls.push_back(addSite(node, {.module = module, .isForward = true}));
        return node;
    }

    void leave(c10::ArrayRef<Value *> outputs)
    {
        ScopedGraph::setSite(append(ScopedGraph::leave(), outputs, 0), m_openCalls.back());
        m_openCalls.pop_back();
    }

    jit::SourceRange sourceOf(const ExportNode &node)
    {
        if (node.sourceFile.empty())
            return {};
        std::shared_ptr<jit::Source> &source = m_sources[{node.sourceFile, node.sourceLine}];
        if (!source)
            source = std::make_shared<jit::Source>(std::string_view("\n"), node.sourceFile, node.sourceLine);
        return {source, 0, 0};
    }

    ValueList addBlock(const ExportBlock &block)
    {
        for (const ExportNode &node : block.nodes)
            addNode(node);
        return m_values.valuesOf(block.outputs);
    }

    void bindAll(const ExportArguments &results, c10::ArrayRef<Value *> values)
    {
        TORCH_CHECK(results.empty() || results.size() == values.size(), "a node has the wrong number of results");
        for (std::size_t i = 0; i < results.size(); ++i)
            m_values.bind(results[i], values[i]);
    }

    void addNode(const ExportNode &node)
    {
        using Kind = ExportNode::Kind;
        switch (node.kind) {
        case Kind::Operator:
            return addOperator(withNames(node));
        case Kind::Arithmetic:
            return addArithmetic(node);
        case Kind::Cond:
            return addCond(node);
        case Kind::While:
            return addWhile(node);
        case Kind::Scan:
            return addScan(node);
        case Kind::GradMode:
            return beginMode(modeOperators().beginGradMode, m_values.valuesOf(node.inputs));
        case Kind::Autocast:
            return beginAutocast(node);
        case Kind::EndMode:
            if (m_openModes.back())
                append(modeOperators().endMode, m_openModes.back(), 0);
            return m_openModes.pop_back();
        case Kind::Enter:
            enter(m_modules[node.calls.value_or(std::vector<ExportCall>()).at(0).module],
                  m_values.valuesOf(node.inputs));
            return;
        case Kind::Leave:
            return leave(m_values.valuesOf(node.inputs));
        }
    }

    void beginMode(c10::Symbol kind, const ValueList &settings)
    {
        m_openModes.push_back(compute(kind, settings, c10::CapsuleType::get()));
    }

    // Autocast for the device of the export goes with the model. For another, it applies if the model runs there.
    void beginAutocast(const ExportNode &node)
    {
        ValueList settings = m_values.valuesOf(node.inputs);
        const std::string &type = node.inputs.front().text;
        const c10::Device device = m_values.deviceFor(type);
        // An export on a machine without a GPU records every CUDA region as disabled.
        const bool reachesGpu = type == "cuda" && device.is_cuda() && node.inputs.at(2).integer != 0;
        settings.front() = m_graph.insertConstant(device);
        if (type == m_program.device || reachesGpu)
            return beginMode(modeOperators().beginAutocast, settings);
        m_openModes.push_back(nullptr);
    }

    void addArithmetic(const ExportNode &node)
    {
        const auto function = findSizeFunction(node.target);
        if (!function)
            throw MissingOperator(node.target);
        TORCH_CHECK(node.inputs.size() <= 3 && node.outputs.size() == 1
                        && node.outputs.front().kind == ArgumentKind::Variable,
                    "arithmetic on sizes has the wrong number of operands");
        const ExportArgument &result = node.outputs.front();
        ValueList inputs{m_graph.insertConstant(static_cast<std::int64_t>(*function)),
                         m_graph.insertConstant(static_cast<std::int64_t>(m_program.variables[result.integer].type))};
        for (std::size_t i = 0; i < 3; ++i)
            inputs.push_back(m_values.valueOf(i < node.inputs.size() ? node.inputs[i] : ExportArgument()));
        m_values.bind(result, compute(exportOperators().arithmetic, inputs, m_values.typeOf(result)));
    }

    // Whether the node has a plain number for an argument that is declared a tensor.
    bool givesNumberForTensor(const ExportNode &node, const c10::FunctionSchema &schema) const
    {
        return std::ranges::any_of(schema.arguments(), [&](const c10::Argument &declared) {
            const ExportArgument *given = argumentNamed(node, declared.name());
            return given != nullptr && declared.type()->kind() == c10::TypeKind::TensorType
                   && given->kind != ArgumentKind::None && m_values.typeOf(*given)->kind() != c10::TypeKind::TensorType;
        });
    }

    // x + 1 is exported as add.Tensor. A script calls add.Scalar, which shows no tensor that the model never made.
    std::shared_ptr<jit::Operator> overloadFor(const ExportNode &node) const
    {
        auto overload = findExportedOperator(node.target);
        const c10::FunctionSchema &schema = overload->schema();
        if (!givesNumberForTensor(node, schema) || !schema.name().starts_with("aten::"))
            return overload;
        const bool hasMode = schema.overload_name() == "Tensor_mode";
        const auto twin = findExportedOperator(schema.name() + (hasMode ? ".Scalar_mode" : ".Scalar"));
        const bool fits = twin != nullptr && !givesNumberForTensor(node, twin->schema())
                          && std::ranges::equal(schema.arguments(), twin->schema().arguments(), {},
                                                &c10::Argument::name, &c10::Argument::name);
        return fits ? twin : overload;
    }

    Value *argumentFor(const ExportNode &node, const c10::Argument &declared)
    {
        const ExportArgument *given = argumentNamed(node, declared.name());
        if (!given) {
            const auto &usual = declared.default_value();
            TORCH_CHECK(usual, node.target, " lacks its argument ", declared.name());
            return m_graph.insertConstant(*usual);
        }
        if (given->kind == ArgumentKind::Dtype && !node.keepsDtype && node.target != "aten::view.dtype")
            return m_values.followingDtype(*given);
        // One number stands for all of a list of fixed length, such as a stride.
        if (const auto length = declared.N(); length && m_values.typeOf(*given)->isSubtypeOf(*c10::NumberType::get()))
            return m_values.valueOf({.kind = ArgumentKind::List, .items = ExportArguments(*length, *given)},
                                    declared.type());
        return m_values.valueOf(*given, declared.type());
    }

    void addOperator(const ExportNode &node)
    {
        const std::shared_ptr<jit::Operator> overload = overloadFor(node);
        const std::vector<c10::Argument> &declared = overload->schema().arguments();
        for (const ExportArgument &given : node.inputs) {
            if (std::ranges::find(declared, given.name, &c10::Argument::name) == declared.end())
                throw MissingOperator(std::format("{} with the argument {}", node.target, given.name));
        }
        ValueList inputs;
        for (const c10::Argument &argument : declared)
            inputs.push_back(argumentFor(node, argument));
        bindAll(node.outputs, call(*overload, inputs, node)->outputs());
    }

    Node *call(const jit::Operator &overload, const ValueList &inputs, const ExportNode &origin)
    {
        const c10::FunctionSchema &schema = overload.schema();
        Node *node = nullptr;
        const auto writeAs = [&](c10::Symbol name) {
            if (node != nullptr)
                node->destroy();
            node = append(name, inputs, 0);
            for (const c10::Argument &result : schema.returns())
                node->addOutput()->setType(result.type());
        };
        writeAs(c10::Symbol::fromQualString(schema.name()));
        // TorchScript bars a few overloads, such as max.other, under their own names.
        if (!node->matches(schema))
            writeAs(unambiguousNameOf(overload));
        TORCH_CHECK(node->maybeSchema(), "the arguments of ", origin.target, " have the wrong types");
        const bool isStep = m_operators.doesTensorWork(node);
        // An export leaves out the contiguous() calls that did nothing with its example's strides. Another device
        // or memory format has others, and then the view needs the copy that the model would have made.
        if (schema.overload_name().empty() && isOneOf(schema.name(), "aten::view aten::_unsafe_view"))
            writeAs(c10::aten::reshape);
        else if (node->schema().name() == schema.name() && node->schema().overload_name() != schema.overload_name())
            writeAs(unambiguousNameOf(overload));
        if (isStep)
            addSite(node, {Site::Kind::Operator, currentModule(), false, schema.name(), &schema, sourceOf(origin)});
        return node;
    }

    Value *call(const char *target, const ValueList &inputs, const ExportNode &origin)
    {
        return call(*findExportedOperator(target), inputs, origin)->output();
    }

    Value *truthOf(const ValueList &condition)
    {
        TORCH_CHECK(condition.size() == 1, "a condition has several values");
        if (condition.front()->type()->kind() == c10::TypeKind::BoolType)
            return condition.front();
        return compute(c10::aten::Bool, condition, c10::BoolType::get());
    }

    static void finishBlock(jit::Block *block, const ValueList &outputs, c10::ArrayRef<Value *> like)
    {
        TORCH_CHECK(std::ranges::equal(outputs, like, [](Value *a, Value *b) { return *a->type() == *b->type(); }),
                    "a branch or a loop gives the wrong results");
        for (Value *output : outputs)
            block->registerOutput(output);
    }

    void addCond(const ExportNode &node)
    {
        Node *branch = append(c10::prim::If, truthOf(m_values.valuesOf(node.inputs)), 0);
        for (const ExportArgument &output : node.outputs)
            branch->addOutput()->setType(m_values.typeOf(output));
        for (const ExportBlock &block : node.blocks) {
            jit::Block *inner = branch->addBlock();
            const jit::WithInsertPoint within(inner);
            finishBlock(inner, addBlock(block), branch->outputs());
        }
        bindAll(node.outputs, branch->outputs());
    }

    // The body's inputs are the turn and then what is carried.
    Node *addLoop(const ExportNode &origin, Value *turns, Value *condition, const ValueList &carried)
    {
        Node *loop = append(c10::prim::Loop, {turns, condition}, 0);
        addSite(loop, {.kind = Site::Kind::Loop, .module = currentModule(), .source = sourceOf(origin)});
        jit::Block *body = loop->addBlock();
        body->addInput()->setType(c10::IntType::get());
        for (Value *value : carried) {
            loop->addInput(value);
            body->addInput()->setType(value->type());
            loop->addOutput()->setType(value->type());
        }
        return loop;
    }

    ValueList addBlock(const ExportBlock &block, c10::ArrayRef<Value *> inputs)
    {
        bindAll(block.inputs, inputs);
        return addBlock(block);
    }

    void addWhile(const ExportNode &node)
    {
        const ValueList first = m_values.valuesOf(node.inputs);
        Value *endless = m_graph.insertConstant(std::numeric_limits<std::int64_t>::max());
        Node *loop = addLoop(node, endless, truthOf(addBlock(node.blocks[0], first)), first);
        {
            jit::Block *body = loop->blocks().front();
            const jit::WithInsertPoint within(body);
            const ValueList next = addBlock(node.blocks[1], body->inputs().slice(1));
            body->registerOutput(truthOf(addBlock(node.blocks[0], next)));
            finishBlock(body, next, loop->outputs());
        }
        bindAll(node.outputs, loop->outputs());
    }

    // Runs the body on each slice along the first dimension, and stacks what it gives beyond what is carried.
    void addScan(const ExportNode &node)
    {
        const ValueList carried = m_values.valuesOf(node.inputs[0].items);
        const ValueList sliced = m_values.valuesOf(node.inputs[1].items);
        const ExportBlock &step = node.blocks.front();
        TORCH_CHECK(!sliced.empty() && step.outputs.size() >= carried.size(), "a loop gives the wrong results");
        Value *zero = m_graph.insertConstant(0);
        Value *always = m_graph.insertConstant(true);
        ValueList lists(step.outputs.size() - carried.size());
        for (Value *&list : lists)
            list = m_graph.insertNode(m_graph.createList(c10::TensorType::get(), {}))->output();
        Node *loop = addLoop(node, call("aten::size.int", {sliced.front(), zero}, node), always, carried);
        {
            jit::Block *body = loop->blocks().front();
            const jit::WithInsertPoint within(body);
            ValueList inputs = body->inputs().slice(1).vec();
            for (Value *whole : sliced)
                inputs.push_back(call("aten::select.int", {whole, zero, body->inputs().front()}, node));
            ValueList outputs = addBlock(step, inputs);
            for (std::size_t i = 0; i < lists.size(); ++i)
                m_graph.insert(c10::aten::append, {lists[i], outputs[carried.size() + i]});
            outputs.resize(carried.size());
            body->registerOutput(always);
            finishBlock(body, outputs, loop->outputs());
        }
        ValueList results = loop->outputs().vec();
        for (Value *list : lists)
            results.push_back(call("aten::stack", {list, zero}, node));
        bindAll(node.outputs, results);
    }

    const ExportProgram &m_program;
    ScopedGraph m_result{std::make_shared<jit::Graph>()};
    jit::Graph &m_graph = *m_result.graph;
    ExportValues m_values;
    std::vector<std::int32_t> m_modules; // the model's index for each of the program's
    std::vector<std::int32_t> m_openCalls;
    ValueList m_openModes; // null for one that has no effect
    std::map<std::pair<std::string, std::size_t>, std::shared_ptr<jit::Source>> m_sources;
    OperatorFilter m_operators;
};

} // namespace

ScopedGraph buildExportedGraph(const ExportProgram &program, const ScriptModel &model, c10::Device device)
{
    return Builder(program, model, device).run();
}

} // namespace lscope
