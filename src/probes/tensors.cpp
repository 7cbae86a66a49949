#include "probes/tensors.h"

#include "base/error.h"
#include "measure/operand.h"

namespace lscope {
namespace {

constexpr auto dtypes = std::to_array<std::pair<std::string_view, at::ScalarType>>({
    {"float32", at::kFloat},
    {"float64", at::kDouble},
    {"float16", at::kHalf},
    {"bfloat16", at::kBFloat16},
    {"int64", at::kLong},
    {"int32", at::kInt},
    {"int16", at::kShort},
    {"int8", at::kChar},
    {"uint8", at::kByte},
    {"uint16", at::kUInt16},
    {"uint32", at::kUInt32},
    {"uint64", at::kUInt64},
    {"bool", at::kBool},
    {"complex64", at::kComplexFloat},
    {"complex128", at::kComplexDouble},
    {"float8_e4m3fn", at::kFloat8_e4m3fn},
    {"float8_e5m2", at::kFloat8_e5m2},
});

std::string shapeOf(const at::Tensor &tensor)
{
    if (tensor.is_nested())
        return std::format("{}×ragged", tensor.size(0));
    return shapeText(std::span(tensor.sizes()));
}

} // namespace

IValue withNewContainers(const IValue &value)
{
    if (value.isList()) {
        const c10::impl::GenericList copy(value.toList().elementType());
        for (const IValue &item : value.toListRef())
            copy.push_back(withNewContainers(item));
        return copy;
    }
    if (value.isGenericDict()) {
        const c10::impl::GenericDict copy = value.toGenericDict().copy();
        for (const auto &entry : copy)
            entry.setValue(withNewContainers(entry.value()));
        return copy;
    }
    if (!value.isTuple())
        return value;
    std::vector<IValue> items;
    for (const IValue &item : value.toTupleRef().elements())
        items.push_back(withNewContainers(item));
    return c10::ivalue::Tuple::createNamed(std::move(items), value.toTupleRef().type());
}

std::string shapesOf(IValues values)
{
    std::vector<std::string> shapes;
    for (const IValue &value : values)
        forEachTensor(value, [&](const at::Tensor &tensor) { shapes.push_back(shapeOf(tensor)); });
    return shapesText(std::move(shapes));
}

std::string dtypeName(at::ScalarType type)
{
    const auto *found = std::ranges::find_if(dtypes, [&](const auto &entry) { return entry.second == type; });
    return found == dtypes.end() ? lowered(c10::toString(type)) : std::string(found->first);
}

at::ScalarType dtypeNamed(std::string_view name)
{
    const auto *found = std::ranges::find_if(dtypes, [&](const auto &entry) { return entry.first == name; });
    if (found == dtypes.end())
        throw Error::usage(std::format("An input cannot have the type {}.", inQuotes(name)),
                           "Use a type such as float32.");
    return found->second;
}

IValue Arguments::operator[](std::string_view name) const
{
    const auto &declared = m_schema.arguments();
    for (std::size_t i = 0; i < std::min(declared.size(), m_values.size()); ++i) {
        if (declared[i].name() == name)
            return m_values[i];
    }
    return {};
}

} // namespace lscope
