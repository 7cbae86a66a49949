#include "pt2/parse/parser.h"

#include "base/strings.h"
#include "pt2/parse/calls.h"
#include "pt2/parse/nodes.h"

#include <algorithm>
#include <deque>
#include <format>
#include <set>

namespace lscope {
namespace {

using std::int64_t;
using Role = StoredTensor::Role;

constexpr int64_t stridedLayout = 7;
constexpr const char *leaveItOut = "Export the model without it.";

void require(bool condition, const std::string &complaint)
{
    if (!condition)
        throw std::invalid_argument(complaint);
}

void checkVersion(const Json &root)
{
    const Json &version = root.at("schema_version");
    const int64_t major = integerIn(version.at("major"));
    if (major == exportSchemaVersion)
        return;
    throw UnsupportedExport(std::format("has export schema version {}.{}, and Layerscope reads only version {}", major,
                                        integerIn(version.at("minor")), exportSchemaVersion),
                            major > exportSchemaVersion
                                ? "Use a newer Layerscope, or export the model with PyTorch 2.9 to 2.16."
                                : "Export the model again with PyTorch 2.9 or newer.");
}

std::vector<int64_t> fixedSizesIn(const Json &list)
{
    std::vector<int64_t> sizes;
    for (const Json &size : listIn(list))
        sizes.push_back(integerIn(size.at("as_int")));
    return sizes;
}

// Whether every element lies within the record.
bool fits(const StoredTensor &tensor, std::uint64_t recordBytes)
{
    const auto isNegative = [](int64_t number) { return number < 0; };
    const int64_t bytes = exportDtype(tensor.dtype).bytes;
    if (tensor.sizes.size() != tensor.strides.size() || tensor.offset < 0 || recordBytes % bytes != 0
        || std::ranges::any_of(tensor.sizes, isNegative) || std::ranges::any_of(tensor.strides, isNegative))
        return false;
    if (std::ranges::count(tensor.sizes, 0) > 0)
        return true;
    int64_t last = tensor.offset;
    for (std::size_t i = 0; i < tensor.sizes.size(); ++i) {
        int64_t span = 0;
        if (__builtin_mul_overflow(tensor.sizes[i] - 1, tensor.strides[i], &span)
            || __builtin_add_overflow(last, span, &last))
            return false;
    }
    return std::cmp_less(last, recordBytes / bytes);
}

InputSpec constantInput(const ExportArgument &value)
{
    switch (value.kind) {
    case ExportArgument::Kind::Int:
        return {.kind = InputSpec::Kind::Int, .integer = value.integer};
    case ExportArgument::Kind::Bool:
        return {.kind = InputSpec::Kind::Bool, .integer = value.integer};
    case ExportArgument::Kind::Float:
        return {.kind = InputSpec::Kind::Float, .real = value.real};
    case ExportArgument::Kind::String:
        return {.kind = InputSpec::Kind::String, .text = value.text};
    default:
        require(value.kind == ExportArgument::Kind::None, "an input is of no known kind");
        return {};
    }
}

// A size is a number, or an expression with the value that it had in the example.
int64_t readSize(const Json &size, ExportInput &input)
{
    const auto [tag, value] = choiceIn(size);
    input.symbols.push_back(tag == "as_int" ? "" : value.at("expr_str").get<std::string>());
    return integerIn(tag == "as_int" ? value : value.at("hint").at("as_int"));
}

std::vector<InputSpec> keysIn(const Json &treeSpec)
{
    const Json &written = treeSpec.at("context");
    Json context = written.is_string() ? parsedJson(written.get<std::string>()) : written;
    std::vector<InputSpec> keys;
    for (const Json &key : listIn(context.is_object() ? context.at("dict_context") : context)) {
        keys.push_back(key.is_string() ? InputSpec{.kind = InputSpec::Kind::String, .text = key}
                                       : InputSpec{.kind = InputSpec::Kind::Int, .integer = integerIn(key)});
    }
    return keys;
}

class Parser
{
public:
    Parser(const ExportTexts &texts, const std::function<std::uint64_t(const std::string &)> &sizeOfRecord)
        : m_root(parsedJson(texts.program))
        , m_sizeOfRecord(sizeOfRecord)
    {
        checkVersion(m_root);
        m_weights = parsedJson(texts.weights).at("config");
        m_constants = parsedJson(texts.constants).at("config");
    }

    ExportProgram run()
    {
        const Json &module = m_root.at("graph_module");
        const Json &graph = module.at("graph");
        for (const Json &entry : listIn(module.at("module_call_graph")))
            m_modules.addListed(entry.at("fqn").get<std::string>());
        readInputs(graph, listIn(module.at("signature").at("input_specs")));
        nestInputs(module.at("module_call_graph").at(0).at("signature"));
        // A strict export's graph leaves out the weights that it does not use.
        for (const auto &[path, payload] : m_weights.get_ref<const Json::object_t &>()) {
            if (!m_storedPaths.contains(path))
                store(path, payload.at("is_param").get<bool>() ? Role::Parameter : Role::Buffer);
        }
        const ExportArguments outputs = m_graphs.readNodes(graph, m_program.body);
        readOutputs(outputs, listIn(module.at("signature").at("output_specs")));
        readConstraints();
        markCalls(m_program);
        return std::move(m_program);
    }

private:
    void noteDevice(const Json &meta)
    {
        if (const std::string type = meta.at("device").at("type"); type != "cpu")
            m_program.device = type;
    }

    std::int32_t store(const std::string &path, Role role)
    {
        const bool isWeight = m_weights.contains(path);
        require(isWeight || m_constants.contains(path), std::format("the tensor {} is missing", inQuotes(path)));
        require(m_storedPaths.insert(path).second, std::format("it has the tensor {} twice", inQuotes(path)));
        const Json &payload = (isWeight ? m_weights : m_constants).at(path);
        if (payload.at("use_pickle").get<bool>() || payload.at("tensor_meta").at("layout") != stridedLayout) {
            throw UnsupportedExport(std::format("holds {} as a tensor subclass or a sparse tensor, which only Python "
                                                "can load",
                                                inQuotes(path)),
                                    "Export the model with plain, dense tensors.");
        }
        const Json &meta = payload.at("tensor_meta");
        noteDevice(meta);
        const std::size_t dot = path.rfind('.');
        StoredTensor tensor{
            .role = role,
            .module = dot == std::string::npos ? 0 : m_modules.moduleAt(std::string_view(path).substr(0, dot)),
            .name = path.substr(dot + 1),
            .record = (isWeight ? "data/weights/" : "data/constants/") + payload.at("path_name").get<std::string>(),
            .dtype = integerIn(meta.at("dtype")),
            .sizes = fixedSizesIn(meta.at("sizes")),
            .strides = fixedSizesIn(meta.at("strides")),
            .offset = integerIn(meta.at("storage_offset").at("as_int")),
            .requiresGrad = role == Role::Parameter && meta.at("requires_grad").get<bool>(),
            .device = meta.at("device").at("type")};
        const std::uint64_t bytes = m_sizeOfRecord(tensor.record);
        if (bytes == 0 && !fits(tensor, bytes)) {
            throw UnsupportedExport(
                std::format("has no data for {}: it was exported with fake or meta tensors", inQuotes(path)),
                "Export the model with real weights. Random ones will do.");
        }
        require(fits(tensor, bytes), std::format("the data of {} does not fit its shape", inQuotes(path)));
        m_program.tensors.push_back(std::move(tensor));
        return static_cast<std::int32_t>(m_program.tensors.size() - 1);
    }

    ExportInput userInput(const Json &graph, const Json &json, const ExportArgument &argument)
    {
        if (argument.kind != ExportArgument::Kind::Variable)
            return {.example = constantInput(argument)};
        ExportInput input{.variable = static_cast<std::int32_t>(argument.integer)};
        if (!json.contains("as_tensor")) {
            const std::string name = json.at("as_sym_int").at("as_name");
            input.example = {.kind = InputSpec::Kind::Int};
            input.example.integer = readSize(graph.at("sym_int_values").at(name), input);
            if (input.symbols.front().empty())
                input.symbols.clear();
            m_targets["input " + name] = argument;
            return input;
        }
        const std::string name = json.at("as_tensor").at("name");
        const Json &meta = graph.at("tensor_values").at(name);
        noteDevice(meta);
        input.example = InputSpec::tensor(std::string(exportDtype(integerIn(meta.at("dtype"))).name), {});
        for (const Json &size : listIn(meta.at("sizes")))
            input.example.shape.push_back(readSize(size, input));
        m_targets["input " + name] = argument;
        return input;
    }

    void readInputs(const Json &graph, const Json::array_t &specs)
    {
        static const std::map<std::string, Role> roles{
            {"parameter", Role::Parameter}, {"buffer", Role::Buffer}, {"tensor_constant", Role::Constant}};
        const Json::array_t &inputs = listIn(graph.at("inputs"));
        require(inputs.size() == specs.size(), "its signature does not match its graph's inputs");
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const auto [tag, spec] = choiceIn(specs[i]);
            if (tag == "custom_obj") {
                const std::string type = spec.at("arg").at("class_fqn");
                throw UnsupportedExport(std::format("holds an object of the custom class {}", inQuotes(type)),
                                        leaveItOut);
            }
            if (tag == "token") {
                m_graphs.defineToken(inputs[i]);
                continue;
            }
            const ExportArgument argument = m_graphs.define(inputs[i]);
            if (tag == "user_input" || tag == "constant_input") {
                m_leaves.push_back(userInput(graph, inputs[i], argument));
                continue;
            }
            if (!roles.contains(tag))
                throw UnsupportedExport(std::format("has an input of the kind {}", inQuotes(tag)), leaveItOut);
            require(inputs[i].contains("as_tensor"), "a weight is not a tensor");
            const std::string path = spec.at(tag + "_name");
            m_program.variables.back().stored = store(path, roles.at(tag));
            m_targets[path] = argument;
        }
    }

    // Named tuples, dataclasses and other registered classes all become tuples of their fields.
    ExportInput nested(const Json &treeSpec)
    {
        if (treeSpec.at("type").is_null()) {
            require(!m_leaves.empty(), "its arguments do not match its graph's inputs");
            ExportInput leaf = std::move(m_leaves.front());
            m_leaves.pop_front();
            return leaf;
        }
        const std::string type = treeSpec.at("type");
        ExportInput input{
            .example = {.kind = type == "builtins.list" ? InputSpec::Kind::List : InputSpec::Kind::Tuple}};
        for (const Json &child : listIn(treeSpec.at("children_spec")))
            input.items.push_back(nested(child));
        if (type == "builtins.dict" || type == "collections.OrderedDict" || type == "collections.defaultdict") {
            input.example = {.kind = InputSpec::Kind::Dict, .keys = keysIn(treeSpec)};
            require(input.example.keys.size() == input.items.size(), "a dict's keys do not match its values");
        }
        return input;
    }

    // The whole is a pair: the positional arguments, and a dict of the keyword arguments.
    void nestInputs(const Json &signature)
    {
        ExportInput whole = nested(parsedJson(signature.at("in_spec").get<std::string>()).at(1));
        require(m_leaves.empty() && whole.items.size() == 2 && whole.items[1].example.kind == InputSpec::Kind::Dict,
                "its arguments do not match its graph's inputs");
        const Json names = signature.value("forward_arg_names", Json());
        m_program.inputs = std::move(whole.items[0].items);
        for (std::size_t i = 0; i < m_program.inputs.size(); ++i)
            m_program.inputs[i].name = i < names.size() ? names.at(i).get<std::string>() : std::format("arg{}", i);
        ExportInput &keywords = whole.items[1];
        for (std::size_t i = 0; i < keywords.items.size(); ++i)
            m_program.inputs.emplace_back(std::move(keywords.items[i])).name = keywords.example.keys[i].text;
    }

    // A decomposed export changes nothing in place. It returns the new values, for its caller to write back.
    void readOutputs(const ExportArguments &outputs, const Json::array_t &specs)
    {
        require(outputs.size() == specs.size(), "its signature does not match its graph's outputs");
        std::vector<ExportNode> &nodes = m_program.body.nodes;
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            const auto [tag, spec] = choiceIn(specs[i]);
            if (tag == "token")
                continue;
            if (!tag.ends_with("_mutation")) {
                m_program.body.outputs.push_back(outputs[i]);
                continue;
            }
            const std::string name = spec.at(tag.substr(0, tag.rfind('_')) + "_name");
            const auto target = m_targets.find(tag == "user_input_mutation" ? "input " + name : name);
            require(target != m_targets.end(), std::format("it changes {}, which it does not have", inQuotes(name)));
            ExportNode copy{.target = "aten::copy_", .inputs = {target->second, outputs[i]}};
            copy.inputs[0].name = "self";
            copy.inputs[1].name = "src";
            nodes.push_back({.kind = ExportNode::Kind::GradMode, .inputs = {{.kind = ExportArgument::Kind::Bool}}});
            nodes.push_back(std::move(copy));
            nodes.push_back({.kind = ExportNode::Kind::EndMode});
        }
    }

    void readConstraints()
    {
        const auto bound = [](const Json &json) {
            return json.is_null() ? std::nullopt : std::optional(integerIn(json));
        };
        for (const auto &[symbol, range] : m_root.at("range_constraints").get_ref<const Json::object_t &>())
            m_program.ranges[symbol] = {bound(range.at("min_val")), bound(range.at("max_val"))};
        m_program.guards = m_root.value("guards_code", std::vector<std::string>());
    }

    const Json m_root;
    Json m_weights;
    Json m_constants;
    const std::function<std::uint64_t(const std::string &)> &m_sizeOfRecord;
    ExportProgram m_program;
    ExportModuleTree m_modules{m_program.modules};
    ExportGraphReader m_graphs{m_program, m_modules};
    std::deque<ExportInput> m_leaves;
    std::set<std::string> m_storedPaths;
    std::map<std::string, ExportArgument> m_targets; // what an output can be written back to
};

} // namespace

ExportProgram parseExportProgram(const ExportTexts &texts,
                                 const std::function<std::uint64_t(const std::string &)> &sizeOfRecord)
{
    try {
        return Parser(texts, sizeOfRecord).run();
    } catch (const Json::exception &error) {
        // After a tag such as "[json.exception.out_of_range.403] ".
        const std::string_view reason = error.what();
        throw std::invalid_argument("its JSON cannot be read: " + shortened(reason.substr(reason.find(' ') + 1), 120));
    }
}

const ExportDtype &exportDtype(int64_t number)
{
    static constexpr auto dtypes = std::to_array<ExportDtype>({
        {1, "uint8", 1},
        {2, "int8", 1},
        {3, "int16", 2},
        {4, "int32", 4},
        {5, "int64", 8},
        {6, "float16", 2},
        {7, "float32", 4},
        {8, "float64", 8},
        {9, "complex32", 4},
        {10, "complex64", 8},
        {11, "complex128", 16},
        {12, "bool", 1},
        {13, "bfloat16", 2},
        {28, "uint16", 2},
        {29, "float8_e4m3fn", 1},
        {30, "float8_e5m2", 1},
        {31, "float8_e4m3fnuz", 1},
        {32, "float8_e5m2fnuz", 1},
        {33, "float8_e8m0fnu", 1},
        {34, "uint32", 4},
        {35, "uint64", 8},
    });
    const auto *found = std::ranges::find(dtypes, number, &ExportDtype::number);
    if (found == dtypes.end()) {
        throw UnsupportedExport(std::format("has a tensor type that Layerscope does not know, number {}", number),
                                "Use a newer Layerscope, or export the model with another type.");
    }
    return *found;
}

} // namespace lscope
