#include "runtime/modelstate.h"

namespace lscope {
namespace {

at::Tensor asBytes(const at::Storage &storage)
{
    return at::empty({0}, at::TensorOptions(storage.device()).dtype(at::kByte)).set_(storage);
}

// The norms update their running statistics without declaring it.
bool updatesStatistics(const Arguments &arguments)
{
    const IValue flag = arguments["training"].isNone() ? arguments["use_input_stats"] : arguments["training"];
    return flag.isBool() && flag.toBool();
}

void refill(const IValue &container, const IValue &content)
{
    const IValue fresh = withNewContainers(content);
    if (container.isList()) {
        container.toList().clear();
        container.toList().append(fresh.toList());
    } else if (container.isGenericDict()) {
        container.toGenericDict().clear();
        for (const auto &entry : fresh.toGenericDict())
            container.toGenericDict().insert(entry.key(), entry.value());
    }
}

} // namespace

ModelState::ModelState(const Model &model, const ScopedGraph &scoped, std::vector<IValue> inputs)
    : m_model(model)
    , m_inputs(std::move(inputs))
{
    std::set<std::string> assigned;
    std::set<std::string> read;
    forEachNode(scoped.graph->block(), [&](jit::Node *node) {
        if (node->kind() == c10::prim::SetAttr)
            assigned.insert(node->s(c10::attr::name));
        else if (node->kind() == c10::prim::GetAttr)
            read.insert(node->s(c10::attr::name));
        else if (node->kind() == c10::prim::Constant)
            watch(jit::toIValue(node->output()).value_or(IValue()));
    });
    for (const IValue &input : m_inputs)
        watch(input);
    for (std::int32_t module = 0; module < std::ssize(model.modules()); ++module) {
        for (const IValue &value : model.object(module)->slots())
            watch(value);
    }
    // Last, because nothing undoes this if the constructor throws.
    for (std::int32_t module = 0; module < std::ssize(model.modules()); ++module) {
        const ObjectPtr &object = model.object(module);
        const auto slot = object->type()->findAttributeSlot("training");
        if (slot && object->getSlot(*slot).isBool() && object->getSlot(*slot).toBool()) {
            m_trainingFlags.push_back({object, *slot, true, {}});
            object->setSlot(*slot, false);
        }
        saveSlots(object, assigned, read);
    }
}

ModelState::~ModelState()
{
    try {
        restore();
    } catch (const std::exception &) { // NOLINT(bugprone-empty-catch)
        // Only a lost device gets here, and the run's own error already says so.
    }
    for (const SavedSlot &flag : m_trainingFlags)
        flag.object->setSlot(flag.slot, flag.value);
}

void ModelState::watch(const IValue &value)
{
    forEachTensor(value, [&](const at::Tensor &tensor) {
        for (const at::Tensor &part : denseParts(tensor)) {
            if (part.has_storage())
                m_tensorsOn[part.storage().unsafeGetStorageImpl()].push_back(part);
            else
                m_opaqueBytes[part.unsafeGetTensorImpl()] = bytesOf(part);
        }
    });
    forEachCustomObject(value, [&](const ObjectPtr &object) {
        std::int64_t &bytes = m_opaqueBytes[object.get()] = 0;
        for (const WeightInfo &weight : m_model.packedWeights().in(object))
            bytes += weight.bytes;
    });
}

void ModelState::saveSlots(const ObjectPtr &object, const std::set<std::string> &assigned,
                           const std::set<std::string> &read)
{
    if (!m_visited.insert(object).second)
        return;
    const c10::ClassTypePtr type = object->type();
    for (std::size_t slot = 0; slot < object->slots().size(); ++slot) {
        const IValue &value = object->getSlot(slot);
        const std::string &name = type->getAttributeName(slot);
        const bool isContainer = value.isList() || value.isGenericDict();
        if (assigned.contains(name) || (isContainer && read.contains(name)))
            m_savedSlots.push_back({object, slot, value, withNewContainers(value)});
        if (value.isObject() && !value.isModule() && !value.isCustomClass())
            saveSlots(value.toObject(), assigned, read);
    }
}

void ModelState::saveWhatIsWritten(const Site &site, IValues arguments)
{
    if (!site.schema)
        return;
    const std::vector<c10::Argument> &declared = site.schema->arguments();
    for (std::size_t i = 0; i < std::min(declared.size(), arguments.size()); ++i) {
        const bool isWritten = declared[i].alias_info() != nullptr && declared[i].alias_info()->isWrite();
        if (isWritten || (declared[i].name().starts_with("running_") && updatesStatistics({*site.schema, arguments})))
            forEachTensor(arguments[i], [this](const at::Tensor &tensor) { save(tensor); });
    }
}

void ModelState::save(const at::Tensor &written)
{
    if (!written.has_storage())
        return;
    const c10::StorageImpl *key = written.storage().unsafeGetStorageImpl();
    const auto watched = m_tensorsOn.find(key);
    if (watched == m_tensorsOn.end() || m_savedStorages.contains(key))
        return;
    // The copy waits on the host, so that it takes none of a GPU's memory.
    SavedStorage saved{written.storage(), asBytes(written.storage()).to(at::kCPU, at::kByte, false, true), {}};
    for (const at::Tensor &tensor : watched->second) {
        if (!tensor.is_nested()) {
            saved.tensors.push_back({tensor, tensor.sizes().vec(), tensor.strides().vec(), tensor.storage_offset(),
                                     tensor.requires_grad()});
        }
    }
    m_savedStorages.emplace(key, std::move(saved));
}

void ModelState::restore()
{
    const at::NoGradGuard noGradients;
    for (const SavedSlot &saved : m_savedSlots) {
        refill(saved.value, saved.content);
        saved.object->setSlot(saved.slot, saved.value);
    }
    for (const auto &[key, saved] : m_savedStorages) {
        asBytes(saved.storage).narrow(0, 0, saved.bytes.numel()).copy_(saved.bytes);
        for (const SavedTensor &was : saved.tensors) {
            const at::Tensor &tensor = was.tensor;
            if (!was.requiresGrad && tensor.requires_grad() && !tensor.is_view())
                tensor.detach_();
            if (tensor.sizes() != was.sizes || tensor.strides() != was.strides || tensor.storage_offset() != was.offset
                || !tensor.storage().is_alias_of(saved.storage))
                tensor.set_(saved.storage, was.offset, was.sizes, was.strides);
        }
    }
}

jit::Stack ModelState::nextArguments()
{
    restore();
    jit::Stack stack{m_model.object(0)};
    for (const IValue &input : m_inputs)
        stack.push_back(withNewContainers(input));
    return stack;
}

std::int64_t ModelState::bytesOn(const Device &device) const
{
    std::int64_t bytes = 0;
    for (const auto &[key, tensors] : m_tensorsOn) {
        if (tensors.front().device() == device.handle())
            bytes += device.blockBytes(static_cast<std::int64_t>(tensors.front().storage().nbytes()));
    }
    if (device.handle().is_cpu()) {
        for (const auto &[key, size] : m_opaqueBytes)
            bytes += size;
    }
    return bytes;
}

} // namespace lscope
