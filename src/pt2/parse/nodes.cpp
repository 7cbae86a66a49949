#include "pt2/parse/nodes.h"

#include "base/strings.h"
#include "pt2/parse/sizearithmetic.h"

#include <algorithm>
#include <charconv>
#include <format>
#include <limits>

namespace lscope {
namespace {

using ArgumentKind = ExportArgument::Kind;
using Type = ExportVariable::Type;

constexpr std::string_view operatorPrefix = "torch.ops.";
constexpr std::string_view higherOrderPrefix = "torch.ops.higher_order.";

void requireOfNode(bool condition, const char *complaint)
{
    if (!condition)
        throw std::invalid_argument(complaint);
}

UnsupportedExport onlyInPython(std::string_view target)
{
    return {std::format("uses {}, which only Python can run", printable(shortened(target, 100))),
            contains(target, "auto_functionalized")
                ? "Save the export without run_decompositions()."
                : "Call run_decompositions() on the export before you save it, or export the model without that part."};
}

// JSON has no infinities, so they come as words.
double realIn(const Json &json)
{
    if (!json.is_string())
        return json.get<double>();
    if (json == "NaN")
        return std::numeric_limits<double>::quiet_NaN();
    requireOfNode(json == "Infinity" || json == "-Infinity", "a number cannot be read");
    return (json == "Infinity" ? 1 : -1) * std::numeric_limits<double>::infinity();
}

std::optional<ExportArgument> constantIn(std::string_view tag, const Json &value)
{
    if (tag == "as_none")
        return ExportArgument();
    if (tag == "as_bool")
        return ExportArgument{.kind = ArgumentKind::Bool, .integer = value.get<bool>() ? 1 : 0};
    if (tag == "as_float")
        return ExportArgument{.kind = ArgumentKind::Float, .real = realIn(value)};
    if (tag == "as_complex")
        return ExportArgument{
            .kind = ArgumentKind::Complex, .real = realIn(value.at("real")), .imaginary = realIn(value.at("imag"))};
    if (tag == "as_string")
        return ExportArgument{.kind = ArgumentKind::String, .text = value};
    if (tag == "as_device")
        return ExportArgument{.kind = ArgumentKind::Device, .text = value.at("type")};
    static const std::map<std::string_view, ArgumentKind> numbered{{"as_int", ArgumentKind::Int},
                                                                   {"as_scalar_type", ArgumentKind::Dtype},
                                                                   {"as_layout", ArgumentKind::Layout},
                                                                   {"as_memory_format", ArgumentKind::MemoryFormat}};
    const auto found = numbered.find(tag);
    if (found == numbered.end())
        return std::nullopt;
    return ExportArgument{.kind = found->second, .integer = integerIn(value)};
}

// "as_ints" gives "as_int". Empty if the tag is not that of a list.
std::string elementTag(const std::string &tag)
{
    if (tag == "as_nested_tensors")
        return "as_tensors";
    if (tag.ends_with("_lists"))
        return tag.substr(0, tag.size() - 6) + 's';
    return tag.ends_with('s') ? tag.substr(0, tag.size() - 1) : "";
}

void flattenInto(ExportArguments &flat, ExportArgument argument)
{
    if (argument.kind != ArgumentKind::List)
        return flat.push_back(std::move(argument));
    for (ExportArgument &item : argument.items)
        flattenInto(flat, std::move(item));
}

// "torch.ops.aten.add.Tensor" gives "aten::add.Tensor".
std::string operatorName(std::string_view target)
{
    const auto parts = split(target.substr(operatorPrefix.size()), '.');
    requireOfNode(parts.size() == 3 && std::ranges::none_of(parts, &std::string_view::empty),
                  "an operator's name cannot be read");
    return std::format("{}::{}", parts[0], parts[1]) + (parts[2] == "default" ? "" : '.' + std::string(parts[2]));
}

// Python's stack, outermost first. The last frame outside PyTorch is the one that the model's author wrote.
void readSourceLine(std::string_view stack, ExportNode &node)
{
    constexpr std::string_view opening = "File \"";
    constexpr std::string_view middle = "\", line ";
    bool hasAuthors = false;
    for (std::string_view line : split(stack, '\n')) {
        line = trimmed(line);
        const std::size_t at = line.find(middle, opening.size());
        const bool isAuthors = !contains(line, "/torch/");
        if (!line.starts_with(opening) || at == std::string_view::npos || (hasAuthors && !isAuthors))
            continue;
        hasAuthors = isAuthors;
        node.sourceFile = line.substr(opening.size(), at - opening.size());
        line.remove_prefix(at + middle.size());
        std::from_chars(line.begin(), line.end(), node.sourceLine);
    }
}

// The export holds only the type itself. The Python line, which ends the stack, tells where it came from.
bool spellsOutDtype(std::string_view function, std::string_view stack)
{
    const std::size_t frame = stack.rfind("File \"");
    const std::string_view code = stack.substr(std::min(stack.find('\n', frame), stack.size()));
    return std::ranges::any_of(std::array{".float", ".double", ".half", ".bfloat16"}, [&](const std::string &type) {
        return function.ends_with(type) || (contains(code, "torch" + type) && !contains(code, ".dtype"));
    });
}

// x.to(device) is exported with the type that x had, which must not undo a conversion.
void dropUnchangedDtype(const Json &json, const Json &graph, ExportNode &node)
{
    const std::string self = json.at("inputs").at(0).at("arg").at("as_tensor").at("name");
    const std::int64_t dtype = integerIn(graph.at("tensor_values").at(self).at("dtype"));
    std::erase_if(node.inputs, [&](const ExportArgument &given) {
        return given.kind == ArgumentKind::Dtype && given.integer == dtype;
    });
}

} // namespace

std::pair<std::string, const Json &> choiceIn(const Json &json)
{
    requireOfNode(json.is_object() && json.size() == 1, "a value has no single kind");
    return {json.begin().key(), json.begin().value()};
}

const Json::array_t &listIn(const Json &json)
{
    return json.get_ref<const Json::array_t &>();
}

std::int64_t integerIn(const Json &json)
{
    requireOfNode(json.is_number_integer(), "a whole number is missing");
    return json.get<std::int64_t>();
}

ExportGraphReader::ExportGraphReader(ExportProgram &program, ExportModuleTree &modules)
    : m_program(program)
    , m_modules(modules)
{}

ExportArgument ExportGraphReader::read(const std::string &tag, const Json &value, const Resolver &resolve)
{
    if (auto constant = constantIn(tag, value))
        return std::move(*constant);
    if (tag == "as_tensor")
        return resolve(value.at("name"), Type::Tensor);
    if (tag == "as_optional_tensor" || tag == "as_sym_int" || tag == "as_sym_float" || tag == "as_sym_bool") {
        const auto [innerTag, inner] = choiceIn(value);
        if (innerTag != "as_name")
            return read(innerTag, inner, resolve);
        return resolve(inner, tag == "as_sym_int" ? Type::Int : tag == "as_sym_float" ? Type::Float : Type::Bool);
    }
    const std::string element = elementTag(tag);
    if (element.empty()) {
        throw UnsupportedExport(
            std::format("has an argument of the kind {}, which Layerscope cannot make", inQuotes(tag)),
            "Export the model without the operator that takes it.");
    }
    ExportArgument list{.kind = ArgumentKind::List};
    for (const Json &item : listIn(value))
        list.items.push_back(read(element, item, resolve));
    return list;
}

ExportArgument ExportGraphReader::define(const Json &argument)
{
    const auto [tag, value] = choiceIn(argument);
    return read(tag, value, [&](const std::string &name, Type type) {
        m_program.variables.push_back({.type = type, .isDiscarded = contains(name, "_unused_")});
        return m_names[name] = {.kind = ArgumentKind::Variable, .integer = std::ssize(m_program.variables) - 1};
    });
}

ExportArgument ExportGraphReader::use(const Json &argument) const
{
    const auto [tag, value] = choiceIn(argument);
    return read(tag, value, [&](const std::string &name, Type /*type*/) {
        const auto found = m_names.find(name);
        if (found == m_names.end())
            throw std::invalid_argument(std::format("its graph uses {}, which nothing makes", inQuotes(name)));
        return found->second;
    });
}

ExportArguments ExportGraphReader::useFlattened(std::span<const Json> inputs) const
{
    ExportArguments flat;
    for (const Json &input : inputs)
        flattenInto(flat, use(input.at("arg")));
    return flat;
}

ExportArguments ExportGraphReader::defineFlattened(const Json &arguments)
{
    ExportArguments flat;
    for (const Json &argument : listIn(arguments))
        flattenInto(flat, define(argument));
    return flat;
}

// Lets the names stand for values that exist already.
void ExportGraphReader::bind(const Json &names, const ExportArguments &values)
{
    constexpr const char *complaint = "a part of its graph is given the wrong number of values";
    std::size_t next = 0;
    for (const Json &name : listIn(names)) {
        const auto [tag, value] = choiceIn(name);
        if (constantIn(tag, value)) {
            ++next;
            continue;
        }
        read(tag, value, [&](const std::string &text, Type /*type*/) {
            requireOfNode(next < values.size(), complaint);
            return m_names[text] = values[next++];
        });
    }
    requireOfNode(next == values.size() || values.empty(), complaint);
}

ExportArguments ExportGraphReader::readNodes(const Json &graph, ExportBlock &block)
{
    for (const Json &node : listIn(graph.at("nodes")))
        readNode(node, graph, block);
    ExportArguments outputs;
    for (const Json &output : listIn(graph.at("outputs")))
        flattenInto(outputs, use(output));
    return outputs;
}

void ExportGraphReader::readPlace(const Json &metadata, ExportNode &node)
{
    node.calls = m_modules.callsIn(metadata.value("nn_module_stack", ""));
    const std::string stack = metadata.value("stack_trace", "");
    readSourceLine(stack, node);
    node.keepsDtype = spellsOutDtype(metadata.value("torch_fn", ""), stack);
}

void ExportGraphReader::readNode(const Json &json, const Json &graph, ExportBlock &block)
{
    const std::string target = json.at("target");
    // It repeats what held while exporting, and would forbid another device or type.
    if (target == "torch.ops.aten._assert_tensor_metadata.default")
        return;
    ExportNode node;
    readPlace(json.at("metadata"), node);
    if (target.starts_with(higherOrderPrefix)) {
        node.target = target.substr(higherOrderPrefix.size());
        if (node.target == "wrap_with_set_grad_enabled" || node.target == "wrap_with_autocast")
            return readWrapper(json, std::move(node), block);
        if (node.target == "with_effects")
            readEffect(json, node);
        else
            readControlFlow(json, node);
        return block.nodes.push_back(std::move(node));
    }
    if (target.starts_with(operatorPrefix)) {
        node.target = operatorName(target);
    } else {
        node.kind = ExportNode::Kind::Arithmetic;
        node.target = target.substr(target.rfind('.') + 1);
        if (!findSizeFunction(node.target))
            throw onlyInPython(target);
    }
    for (const Json &input : listIn(json.at("inputs")))
        node.inputs.emplace_back(use(input.at("arg"))).name = input.at("name");
    for (const Json &output : listIn(json.at("outputs")))
        node.outputs.push_back(define(output));
    if (node.target == "aten::to.dtype_layout")
        dropUnchangedDtype(json, graph, node);
    block.nodes.push_back(std::move(node));
}

void ExportGraphReader::defineToken(const Json &argument)
{
    m_names[argument.at("as_tensor").at("name")] = {};
}

// An operator between two tokens, which only keep it in its place.
void ExportGraphReader::readEffect(const Json &json, ExportNode &node)
{
    const std::string target = json.at("inputs").at(1).at("arg").at("as_operator");
    if (!target.starts_with(operatorPrefix) || target.starts_with(higherOrderPrefix))
        throw onlyInPython(target);
    node.target = operatorName(target);
    for (const Json &input : std::span(listIn(json.at("inputs"))).subspan(2))
        node.inputs.emplace_back(use(input.at("arg"))).name = input.at("name");
    defineToken(json.at("outputs").at(0));
    for (const Json &output : std::span(listIn(json.at("outputs"))).subspan(1))
        node.outputs.push_back(define(output));
    if (node.outputs.size() == 1 && node.outputs.front().kind == ArgumentKind::None)
        node.outputs.clear();
}

ExportArguments ExportGraphReader::readInto(const Json &input, const ExportArguments &operands, ExportBlock &block)
{
    const Json &graph = input.at("arg").at("as_graph").at("graph");
    auto outer = std::exchange(m_names, {});
    bind(graph.at("inputs"), operands);
    ExportArguments outputs = readNodes(graph, block);
    m_names = std::move(outer);
    return outputs;
}

// The graph's first inputs are the block's own. The others become the outer values that they are given.
ExportBlock ExportGraphReader::readBody(const Json &input, std::size_t ownInputs, const ExportArguments &captured)
{
    ExportBlock block;
    const Json::array_t &inputs = listIn(input.at("arg").at("as_graph").at("graph").at("inputs"));
    auto outer = std::exchange(m_names, {});
    for (std::size_t i = 0; i < std::min(ownInputs, inputs.size()); ++i)
        flattenInto(block.inputs, define(inputs[i]));
    m_names = std::move(outer);
    requireOfNode(block.inputs.size() == ownInputs, "a loop's body has the wrong number of inputs");
    ExportArguments operands = block.inputs;
    operands.insert(operands.end(), captured.begin(), captured.end());
    block.outputs = readInto(input, operands, block);
    return block;
}

void ExportGraphReader::readControlFlow(const Json &json, ExportNode &node)
{
    const std::span<const Json> inputs = listIn(json.at("inputs"));
    const auto operands = [&](std::size_t index) { return useFlattened(inputs.subspan(index, 1)); };
    const auto list = [](ExportArguments items) {
        return ExportArgument{.kind = ArgumentKind::List, .items = std::move(items)};
    };
    if (node.target == "cond" && inputs.size() == 4) {
        node.kind = ExportNode::Kind::Cond;
        node.inputs = {use(inputs[0].at("arg"))};
        node.blocks = {readBody(inputs[1], 0, operands(3)), readBody(inputs[2], 0, operands(3))};
    } else if (node.target == "while_loop" && inputs.size() == 4) {
        node.kind = ExportNode::Kind::While;
        node.inputs = operands(2);
        for (const Json &graph : inputs.first(2))
            node.blocks.push_back(readBody(graph, node.inputs.size(), operands(3)));
    } else if ((node.target == "scan" && inputs.size() == 4) || (node.target == "map_impl" && inputs.size() == 3)) {
        node.kind = ExportNode::Kind::Scan;
        const std::size_t last = inputs.size() - 1;
        node.inputs = {list(node.target == "scan" ? operands(1) : ExportArguments()), list(operands(last - 1))};
        node.blocks = {readBody(inputs[0], node.inputs[0].items.size() + node.inputs[1].items.size(), operands(last))};
    } else {
        throw onlyInPython(json.at("target").get<std::string>());
    }
    node.outputs = defineFlattened(json.at("outputs"));
}

// The wrapped nodes join the block: a wrapper can begin and end in the middle of a call.
void ExportGraphReader::readWrapper(const Json &json, ExportNode node, ExportBlock &block)
{
    const bool isAutocast = node.target == "wrap_with_autocast";
    const std::size_t settings = isAutocast ? 4 : 1;
    const std::span<const Json> inputs = listIn(json.at("inputs"));
    requireOfNode(inputs.size() > settings, "a wrapper has no graph");
    node.kind = isAutocast ? ExportNode::Kind::Autocast : ExportNode::Kind::GradMode;
    for (const Json &setting : inputs.first(settings))
        node.inputs.push_back(use(setting.at("arg")));
    const auto calls = node.calls;
    block.nodes.push_back(std::move(node));
    const std::size_t first = block.nodes.size();
    const ExportArguments outputs = readInto(inputs[settings], useFlattened(inputs.subspan(settings + 1)), block);
    for (ExportNode &inner : std::span(block.nodes).subspan(first)) {
        if (!inner.calls)
            inner.calls = calls;
    }
    block.nodes.push_back({.kind = ExportNode::Kind::EndMode, .calls = block.nodes.back().calls});
    bind(json.at("outputs"), outputs);
}

} // namespace lscope
