#include "script/graph/parameters.h"

#include "measure/parametercensus.h"

namespace lscope {
namespace {

class Census
{
public:
    Census(const ScriptModel &model, std::vector<Module> &modules)
        : m_model(model)
        , m_modules(modules)
    {}

    void add(const IValue &value, std::int32_t owner)
    {
        forEachTensor(value, [&](const at::Tensor &tensor) {
            // A shared module loads as two objects that hold the same data.
            const bool hasData = tensor.has_storage() && !tensor.is_meta() && !tensor.is_nested();
            const void *address = hasData ? tensor.const_data_ptr() : tensor.unsafeGetTensorImpl();
            const auto packed = m_model.packedLinears().lower_bound({tensor.unsafeGetTensorImpl(), nullptr});
            const bool isInt8 =
                packed != m_model.packedLinears().end() && packed->first.first == tensor.unsafeGetTensorImpl();
            m_census.hold({address, tensor.numel()}, tensor.numel(), isInt8 ? tensor.numel() : bytesOf(tensor), owner);
        });
        forEachCustomObject(value, [&](const ObjectPtr &object) {
            std::int64_t count = 0;
            std::int64_t bytes = 0;
            for (const WeightInfo &weight : m_model.packedWeights().in(object)) {
                count += weight.count;
                bytes += weight.bytes;
            }
            m_census.hold({object.get(), 0}, count, bytes, owner);
        });
    }

    void settle() { m_census.settle(m_modules); }

private:
    const ScriptModel &m_model;
    std::vector<Module> &m_modules;
    ParameterCensus m_census;
};

bool isOnlyRunningStatistic(const jit::Value *constant)
{
    return std::ranges::all_of(constant->uses(), [](const jit::Use &use) {
        const c10::FunctionSchema *schema = use.user->maybeSchema();
        return schema && use.offset < schema->arguments().size()
               && schema->arguments()[use.offset].name().starts_with("running_");
    });
}

// A frozen file no longer says what was a parameter. Scalars, indices and running statistics were not.
void addFrozenWeights(const ScriptModel &model, Census &census)
{
    for (const jit::Method &method : model.root().get_methods()) {
        forEachNode(method.graph()->block(), [&](jit::Node *node) {
            const auto value = node->kind() == c10::prim::Constant ? jit::toIValue(node->output()) : std::nullopt;
            if (!value || isOnlyRunningStatistic(node->output()))
                return;
            forEachCustomObject(*value, [&](const ObjectPtr &object) { census.add(object, 0); });
            forEachTensor(*value, [&](const at::Tensor &tensor) {
                if (tensor.dim() > 0 && (tensor.is_floating_point() || tensor.is_complex() || tensor.is_quantized()))
                    census.add(tensor, 0);
            });
        });
    }
}

} // namespace

void countParameters(const ScriptModel &model, std::vector<Module> &modules)
{
    Census census(model, modules);
    for (std::int32_t index = 0; index < std::ssize(modules); ++index) {
        const ObjectPtr &object = model.object(index);
        const c10::ClassTypePtr type = object->type();
        std::vector<std::string> shapes;
        for (std::size_t slot = 0; slot < object->slots().size(); ++slot) {
            const IValue &value = object->getSlot(slot);
            forEachCustomObject(value, [&](const ObjectPtr &packed) { census.add(packed, index); });
            if (type->is_parameter(slot) && value.isTensor() && value.toTensor().defined()) {
                census.add(value, index);
                shapes.push_back(std::format("{}: {}", type->getAttributeName(slot), shapesOf(value)));
            }
        }
        modules[index].settings = shortened(joined(shapes, ", "), 200);
    }
    if (model.isFrozen())
        addFrozenWeights(model, census);
    census.settle();
}

} // namespace lscope
