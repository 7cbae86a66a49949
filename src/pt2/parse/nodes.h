#pragma once

#include "base/json.h"
#include "pt2/parse/modules.h"

#include <functional>
#include <span>

// Reads the graphs in an export's JSON. Throws std::invalid_argument or a Json::exception where it is damaged.
namespace lscope {

// The archive writes a choice as an object with one member.
std::pair<std::string, const Json &> choiceIn(const Json &json);

// The elements of a list, where nlohmann_json would also go through an object or a single value.
const Json::array_t &listIn(const Json &json);
std::int64_t integerIn(const Json &json);

class ExportGraphReader
{
public:
    ExportGraphReader(ExportProgram &program, ExportModuleTree &modules);

    // Makes a new variable for a name, or one for each in a list. A constant stays what it is.
    ExportArgument define(const Json &argument);

    // A token orders side effects for a compiler. Here it stands for None.
    void defineToken(const Json &argument);

    // Appends the graph's nodes to the block and gives its outputs. Its inputs must be defined.
    ExportArguments readNodes(const Json &graph, ExportBlock &block);

private:
    using Resolver = std::function<ExportArgument(const std::string &name, ExportVariable::Type type)>;

    static ExportArgument read(const std::string &tag, const Json &value, const Resolver &resolve);
    ExportArgument use(const Json &argument) const;
    ExportArguments useFlattened(std::span<const Json> inputs) const;
    ExportArguments defineFlattened(const Json &arguments);
    void bind(const Json &names, const ExportArguments &values);

    void readNode(const Json &json, const Json &graph, ExportBlock &block);
    void readPlace(const Json &metadata, ExportNode &node);
    void readEffect(const Json &json, ExportNode &node);
    void readControlFlow(const Json &json, ExportNode &node);
    void readWrapper(const Json &json, ExportNode node, ExportBlock &block);
    ExportArguments readInto(const Json &input, const ExportArguments &operands, ExportBlock &block);
    ExportBlock readBody(const Json &input, std::size_t ownInputs, const ExportArguments &captured);

    ExportProgram &m_program;
    ExportModuleTree &m_modules;
    std::unordered_map<std::string, ExportArgument> m_names; // of the graph in hand
};

} // namespace lscope
