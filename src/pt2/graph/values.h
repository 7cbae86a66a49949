#pragma once

#include "pt2/parse/program.h"
#include "script/graph/scriptmodel.h"

namespace lscope {

// Turns an export's arguments into the values of a graph. Whatever that takes goes in at the insertion point.
class ExportValues
{
public:
    // Adds the graph's inputs, and takes their containers apart.
    ExportValues(const ExportProgram &program, const ScriptModel &model, jit::Graph &graph, c10::Device device);

    // As the type that an operator declares, where there is one.
    jit::Value *valueOf(const ExportArgument &argument, const c10::TypePtr &declared = nullptr);
    std::vector<jit::Value *> valuesOf(const ExportArguments &arguments);

    // For a dtype argument. It follows the weights that had this type, as the model's `x.dtype` would have.
    jit::Value *followingDtype(const ExportArgument &dtype);

    void bind(const ExportArgument &result, jit::Value *value);
    c10::TypePtr typeOf(const ExportArgument &argument) const;

    c10::Device deviceFor(const std::string &type) const;
    jit::Node *append(c10::Symbol kind, c10::ArrayRef<jit::Value *> inputs, std::size_t outputCount = 1);

private:
    void unpack(const ExportInput &input, jit::Value *value);
    jit::Value *fetchModule(std::int32_t module);
    jit::Value *fetch(const StoredTensor &tensor);
    jit::Value *listOf(const ExportArguments &items, const c10::TypePtr &elementType);
    jit::Value *converted(jit::Value *value, const c10::TypePtr &type);
    IValue constantOf(const ExportArgument &argument) const;

    const ExportProgram &m_program;
    jit::Graph &m_graph;
    c10::Device m_device;
    std::vector<jit::Value *> m_values;                     // by variable
    std::map<at::ScalarType, const StoredTensor *> m_typed; // the first parameter of each floating-point type
};

// The type of an argument of forward.
c10::TypePtr typeOfExportInput(const ExportInput &input);

} // namespace lscope
