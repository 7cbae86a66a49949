#pragma once

#include "runtime/device.h"
#include "runtime/scopedgraph.h"

namespace lscope {

// Lets every pass start from the same module state and inputs, and leaves both as they were.
// It copies only what the model writes to, so never the weights.
class ModelState
{
public:
    // Puts the model into eval() until this is destroyed.
    ModelState(const Model &model, const ScopedGraph &scoped, std::vector<IValue> inputs);
    ModelState(const ModelState &) = delete;
    ModelState &operator=(const ModelState &) = delete;
    ~ModelState();

    // The first pass calls this before each operator.
    void saveWhatIsWritten(const Site &site, IValues arguments);

    // Puts back what the last pass changed, and gives the next one's arguments.
    jit::Stack nextArguments();

    // The distinct storages of weights, buffers, constants and inputs on the device.
    std::int64_t bytesOn(const Device &device) const;

private:
    struct SavedSlot
    {
        ObjectPtr object;
        std::size_t slot = 0;
        IValue value;
        IValue content; // of a list or dict, which the model can change in place
    };

    struct SavedTensor
    {
        at::Tensor tensor;
        std::vector<std::int64_t> sizes, strides;
        std::int64_t offset = 0;
        bool requiresGrad = false;
    };

    struct SavedStorage
    {
        at::Storage storage;
        at::Tensor bytes;
        std::vector<SavedTensor> tensors;
    };

    void watch(const IValue &value);
    void saveSlots(const ObjectPtr &object, const std::set<std::string> &assigned, const std::set<std::string> &read);
    void save(const at::Tensor &written);
    void restore();

    const Model &m_model;
    std::vector<IValue> m_inputs;
    std::unordered_map<const c10::StorageImpl *, std::vector<at::Tensor>> m_tensorsOn;
    std::map<const void *, std::int64_t> m_opaqueBytes; // packed and oneDNN weights, which have no storage
    std::unordered_map<const c10::StorageImpl *, SavedStorage> m_savedStorages;
    std::set<ObjectPtr> m_visited;
    std::vector<SavedSlot> m_savedSlots;
    std::vector<SavedSlot> m_trainingFlags;
};

} // namespace lscope
