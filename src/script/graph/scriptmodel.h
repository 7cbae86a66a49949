#pragma once

#include "probes/packedweights.h"
#include "probes/tensors.h"
#include "profile/inputspec.h"
#include "profile/modeldescription.h"

namespace lscope {

class ScriptModel;
struct ScopedGraph;

// What the reader of another kind of file than TorchScript does for its model.
class ForeignFormat
{
public:
    virtual ~ForeignFormat() = default;

    // The model's one method.
    virtual ScopedGraph graphOf(const ScriptModel &model, c10::Device device) const = 0;
    // Throws unless the graph is valid for these arguments.
    virtual void checkInputs(const std::vector<InputSpec> &arguments) const = 0;
    // Replaces random values by recorded ones, where the file has those for this recipe.
    virtual void fillInput(std::size_t argument, const InputSpec &spec, const IValue &value) const = 0;
};

// A loaded module, flattened into the list that profiles use.
class ScriptModel
{
public:
    explicit ScriptModel(const jit::Module &root, std::shared_ptr<const ForeignFormat> format = {});

    const jit::Module &root() const { return m_root; }
    const std::vector<Module> &modules() const { return m_modules; }
    const ObjectPtr &object(std::int32_t module) const { return m_objects[module]; }
    std::int32_t child(std::int32_t parent, const std::string &name) const; // -1 if there is none

    // Freezing removes the modules and turns the weights into constants of the code.
    bool isFrozen() const;

    // Then the CPU is in its code only where its author asked for it.
    bool wasTracedOnGpu() const { return m_wasTracedOnGpu; }
    void setTracedOnGpu(bool was) { m_wasTracedOnGpu = was; }

    // Null for TorchScript.
    const ForeignFormat *foreignFormat() const { return m_format.get(); }

    PackedWeights &packedWeights() const { return m_packedWeights; }

    // The int8 stand-ins of linear layers, by their weight and bias. See int8linears.h.
    using LinearKey = std::pair<const void *, const void *>;
    std::map<LinearKey, IValue> &packedLinears() const { return m_packedLinears; }

private:
    void add(const ObjectPtr &object, std::int32_t parent, const std::string &name, int depth);

    jit::Module m_root;
    std::shared_ptr<const ForeignFormat> m_format;
    bool m_wasTracedOnGpu = false;
    std::vector<Module> m_modules;
    std::vector<ObjectPtr> m_objects;
    std::map<std::pair<std::int32_t, std::string>, std::int32_t> m_children;
    mutable PackedWeights m_packedWeights;
    mutable std::map<LinearKey, IValue> m_packedLinears;
};

// Calls the function for the nodes of a block and of the blocks within it, in order.
void forEachNode(jit::Block *block, const std::function<void(jit::Node *)> &visit);

} // namespace lscope
