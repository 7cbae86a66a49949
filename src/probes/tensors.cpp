#include "probes/tensors.h"

#include "base/error.h"
#include "base/strings.h"

namespace lscope {
namespace {

// Script classes can refer to each other in a circle.
constexpr int maxDepth = 16;

void walk(const IValue &value, const std::function<void(const IValue &)> &visitLeaf, int depth = 0)
{
    const auto walkAll = [&](const auto &items) {
        for (const IValue &item : items)
            walk(item, visitLeaf, depth + 1);
    };
    if (depth > maxDepth)
        return;
    if (value.isTensor() || value.isCustomClass()) {
        visitLeaf(value);
    } else if (value.isList()) {
        if (!value.isIntList() && !value.isDoubleList())
            walkAll(value.toListRef());
    } else if (value.isTuple()) {
        walkAll(value.toTupleRef().elements());
    } else if (value.isGenericDict()) {
        for (const auto &entry : value.toGenericDict())
            walk(entry.value(), visitLeaf, depth + 1);
    } else if (value.isObject() && !value.isModule()) {
        walkAll(value.toObjectRef().slots());
    }
}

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
    return tensor.dim() == 0 ? "scalar" : joinedNumbers(tensor.sizes(), "×");
}

} // namespace

void forEachTensor(const IValue &value, const std::function<void(const at::Tensor &)> &visit)
{
    walk(value, [&](const IValue &leaf) {
        if (leaf.isTensor() && leaf.toTensor().defined())
            visit(leaf.toTensor());
    });
}

void forEachCustomObject(const IValue &value, const std::function<void(const ObjectPtr &)> &visit)
{
    walk(value, [&](const IValue &leaf) {
        if (leaf.isObject())
            visit(leaf.toObject());
    });
}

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

std::vector<at::Tensor> denseParts(const at::Tensor &tensor)
{
    switch (tensor.layout()) {
    case at::kSparse:
        return {tensor._indices(), tensor._values()};
    case at::kSparseCsr:
    case at::kSparseBsr:
        return {tensor.crow_indices(), tensor.col_indices(), tensor.values()};
    case at::kSparseCsc:
    case at::kSparseBsc:
        return {tensor.ccol_indices(), tensor.row_indices(), tensor.values()};
    default:
        return {tensor};
    }
}

std::int64_t bytesOf(const at::Tensor &tensor)
{
    std::int64_t bytes = 0;
    for (const at::Tensor &part : denseParts(tensor))
        bytes += part.numel() * part.element_size();
    return tensor.scalar_type() == at::kQUInt4x2 ? (bytes + 1) / 2 : bytes;
}

std::int64_t bytesOf(IValues values)
{
    std::int64_t bytes = 0;
    for (const IValue &value : values)
        forEachTensor(value, [&](const at::Tensor &tensor) { bytes += bytesOf(tensor); });
    return bytes;
}

std::string shapesOf(IValues values)
{
    constexpr int mostShown = 8;
    std::string text;
    int count = 0;
    for (const IValue &value : values) {
        forEachTensor(value, [&](const at::Tensor &tensor) {
            if (++count <= mostShown)
                text += (count > 1 ? ", " : "") + shapeOf(tensor);
        });
    }
    return count > mostShown ? std::format("{} and {} more", text, count - mostShown) : text;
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

std::string_view unqualified(std::string_view operatorName)
{
    const std::size_t separator = operatorName.find("::");
    return separator == std::string_view::npos ? operatorName : operatorName.substr(separator + 2);
}

bool isOneOf(std::string_view word, std::string_view list)
{
    if (word.empty())
        return false;
    for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
        const std::size_t end = at + word.size();
        if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' '))
            return true;
    }
    return false;
}

} // namespace lscope
