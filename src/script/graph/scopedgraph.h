#pragma once

#include "script/graph/scriptmodel.h"

namespace lscope {

// A place in the code where a hook can go.
struct Site
{
    enum class Kind : std::uint8_t { Call, Operator, Loop };

    Kind kind = Kind::Call;
    std::int32_t module = 0; // the one that is called, or whose code this is
    bool isForward = false;  // Call: of forward, rather than of a helper method
    std::string name;        // Operator: "aten::add_"
    const c10::FunctionSchema *schema = nullptr;
    jit::SourceRange source;
};

// One method as a single graph that remembers where each node came from. Calls stand between an
// enter and a leave node, which take the call's inputs and outputs. These nodes, the operators and
// the loops carry their site. Site 0 is the call of the root, which is the graph's first input.
struct ScopedGraph
{
    std::shared_ptr<jit::Graph> graph;
    std::vector<Site> sites;
    bool hasForks = false;

    static c10::Symbol enter();
    static c10::Symbol leave();
    static void setSite(jit::Node *node, std::int32_t site);
    static std::int32_t siteOf(const jit::Node *node); // -1 if it has none
};

// By the reader of the model's kind of file. Devices that are written into the code become `device`.
ScopedGraph scopedGraphOf(const ScriptModel &model, const std::string &method, c10::Device device);

// Inlines every call of a TorchScript method.
ScopedGraph inlineMethod(const ScriptModel &model, const std::string &method, c10::Device device);

// Removes the enter and leave nodes from a scoped graph, so that TorchScript itself can run it.
std::shared_ptr<jit::Graph> withoutBoundaries(std::shared_ptr<jit::Graph> graph);

// "file.py:12", or nothing if the model file does not record it.
std::string sourceLineOf(const jit::SourceRange &range);

} // namespace lscope
