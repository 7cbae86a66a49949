#include "traces/arguments.h"

#include "base/strings.h"
#include "measure/listeners.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace lscope {
namespace {

namespace dom = simdjson::dom;
using Words = std::vector<std::int64_t>;

// By the C++ type's name. 0 if it is not known.
std::size_t elementBytesOf(std::string_view type)
{
    constexpr auto sizes = std::to_array<std::pair<std::string_view, std::size_t>>({{"c10::complex<double>", 16},
                                                                                    {"c10::complex<float>", 8},
                                                                                    {"c10::complex", 4},
                                                                                    {"double", 8},
                                                                                    {"long", 8},
                                                                                    {"float", 4},
                                                                                    {"int", 4},
                                                                                    {"unsigned int", 4},
                                                                                    {"c10::qint32", 4},
                                                                                    {"c10::Half", 2},
                                                                                    {"c10::BFloat16", 2},
                                                                                    {"short", 2},
                                                                                    {"bool", 1},
                                                                                    {"signed char", 1},
                                                                                    {"unsigned char", 1},
                                                                                    {"c10::Float", 1},
                                                                                    {"c10::qint8", 1},
                                                                                    {"c10::quint8", 1}});
    const auto *found = std::ranges::find_if(sizes, [&](const auto &entry) { return type.starts_with(entry.first); });
    return found == sizes.end() ? 0 : found->second;
}

NumberKind numberKindOf(std::string_view type)
{
    using enum NumberKind;
    constexpr auto kinds = std::to_array<std::pair<std::string_view, NumberKind>>({{"int", Integer},
                                                                                   {"long", Integer},
                                                                                   {"signed char", Integer},
                                                                                   {"double", Float64},
                                                                                   {"float", Float32},
                                                                                   {"c10::Half", Float16},
                                                                                   {"c10::BFloat16", BFloat16},
                                                                                   {"c10::Float8", Float8},
                                                                                   {"c10::Float4", Float4Pair}});
    const auto *found = std::ranges::find_if(kinds, [&](const auto &entry) { return type.starts_with(entry.first); });
    return found == kinds.end() ? Other : found->second;
}

void addTensor(Words &words, dom::element sizes, std::string_view type, bool isStrided)
{
    constexpr double mostElements = 1e12; // so that no formula overflows
    Words shape;
    double count = 1;
    if (!sizes.is_array())
        return words.push_back(operandWord(OperandTag::Shapeless));
    for (const dom::element size : dom::array(sizes)) {
        shape.push_back(size.is_int64() ? static_cast<std::int64_t>(size) : -1);
        count *= static_cast<double>(std::max<std::int64_t>(shape.back(), 1));
    }
    if (count > mostElements || (!isStrided && !shape.empty())
        || std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; }))
        return words.push_back(operandWord(OperandTag::Shapeless));
    const NumberKind numbers = numberKindOf(type);
    words.push_back(operandWord(OperandTag::Tensor, shape.size(), numbers, elementBytesOf(type)));
    words.insert(words.end(), shape.begin(), shape.end());
}

// A long list, and any list in an older trace, has no sizes.
void addTensors(Words &words, dom::array sizes)
{
    words.push_back(operandWord(OperandTag::List, std::max<std::size_t>(sizes.size(), 1)));
    for (const dom::element tensor : sizes)
        addTensor(words, tensor, "", true);
    if (sizes.size() == 0)
        words.push_back(operandWord(OperandTag::Shapeless));
}

template<typename Number>
bool readsAs(std::string_view text, Number &number)
{
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end();
}

void addScalar(Words &words, std::string_view text)
{
    std::int64_t integer = 0;
    double real = 0;
    if (text == "True" || text == "False")
        words.insert(words.end(), {operandWord(OperandTag::Bool), text == "True" ? 1 : 0});
    else if (readsAs(text, integer))
        words.insert(words.end(), {operandWord(OperandTag::Int), integer});
    else if (readsAs(text, real))
        words.insert(words.end(), {operandWord(OperandTag::Float), std::bit_cast<std::int64_t>(real)});
    else
        words.push_back(operandWord(OperandTag::None));
}

// "[2, 2]"
void addScalars(Words &words, std::string_view text)
{
    const std::string_view inner = text.substr(1, text.size() - 2);
    const std::vector<std::string_view> items = inner.empty() ? std::vector<std::string_view>() : split(inner, ',');
    words.push_back(operandWord(OperandTag::List, items.size()));
    for (const std::string_view item : items)
        addScalar(words, trimmed(item));
}

// The items of one list, for as long as it lives.
class List
{
public:
    List(std::string_view text, dom::parser &parser)
    {
        if (dom::array array; parser.parse(text.data(), text.size()).get(array) == simdjson::SUCCESS) {
            for (const dom::element item : array)
                m_items.push_back(item);
        }
    }

    const std::vector<dom::element> &items() const { return m_items; }

    std::string_view textAt(std::size_t index) const
    {
        return index < m_items.size() && m_items[index].is_string() ? std::string_view(m_items[index]) : "";
    }

    bool isEmptyAt(std::size_t index) const
    {
        return index < m_items.size() && m_items[index].is_array() && dom::array(m_items[index]).size() == 0;
    }

private:
    std::vector<dom::element> m_items;
};

} // namespace

std::vector<std::int64_t> operandWordsOf(const ArgumentTexts &texts)
{
    thread_local std::array<dom::parser, 4> parsers;
    const List sizes(texts.sizes, parsers[0]);
    const List types(texts.types, parsers[1]);
    const List strides(texts.strides, parsers[2]);
    const List scalars(texts.scalars, parsers[3]);
    Words words;
    for (std::size_t index = 0; index < sizes.items().size(); ++index) {
        const dom::element shape = sizes.items()[index];
        const std::string_view type = types.textAt(index);
        const std::string_view scalar = scalars.textAt(index);
        if (type == "TensorList" && shape.is_array())
            addTensors(words, shape);
        else if (!type.empty() && !isOneOf(type, "Scalar ScalarList GenericList") && shape.is_array())
            addTensor(words, shape, type, !strides.isEmptyAt(index));
        else if (scalar.starts_with('[') && scalar.ends_with(']'))
            addScalars(words, scalar);
        else
            addScalar(words, scalar);
    }
    return words;
}

std::string_view argumentNamesOf(std::string_view operatorName)
{
    constexpr auto known = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"conv1d conv2d conv3d", "input weight bias stride padding dilation groups"},
        {"conv_transpose1d conv_transpose2d conv_transpose3d",
         "input weight bias stride padding output_padding groups dilation"},
        {"linear", "input weight bias"},
        {"layer_norm", "input normalized_shape weight bias eps"},
        {"rms_norm", "input normalized_shape weight eps"},
        {"group_norm", "input num_groups weight bias eps"},
        {"batch_norm", "input weight bias running_mean running_var training momentum eps"},
        {"embedding", "weight indices padding_idx"},
        {"max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d", "self kernel_size stride padding"},
        {"adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d", "self output_size"},
        {"dropout dropout_", "input p"},
    });
    const auto *found =
        std::ranges::find_if(known, [&](const auto &entry) { return isOneOf(unqualified(operatorName), entry.first); });
    return found != known.end() && operatorName.starts_with("aten::") ? found->second : "";
}

} // namespace lscope
