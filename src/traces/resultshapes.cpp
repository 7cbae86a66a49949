#include "traces/resultshapes.h"

#include "base/strings.h"
#include "measure/operand.h"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace lscope {
namespace {

// Each rule throws std::logic_error where the inputs do not fit.
using Shape = std::vector<std::int64_t>;
using Rule = Shape (*)(const Operands &inputs);

void require(bool condition)
{
    if (!condition)
        throw std::domain_error("the inputs do not tell the result");
}

// A nested tensor looks like a scalar here.
const Operand &tensorAt(const Operands &inputs, std::size_t index)
{
    require(inputs.at(index).dim() > 0);
    return inputs[index];
}

Shape withLast(Shape shape, std::int64_t size)
{
    shape.back() = size;
    return shape;
}

template<std::size_t Left>
Shape matrixProduct(const Operands &inputs)
{
    const Operand &left = tensorAt(inputs, Left);
    const Operand &right = tensorAt(inputs, Left + 1);
    Shape shape; // from the last size to the first
    if (right.dim() > 1)
        shape.push_back(right.size(-1));
    if (left.dim() > 1)
        shape.push_back(left.size(-2));
    for (std::int64_t place = 3; place <= std::max(std::ssize(left.shape), std::ssize(right.shape)); ++place) {
        const auto sizeIn = [&](const Operand &side) {
            return place <= std::ssize(side.shape) ? side.size(-place) : 1;
        };
        shape.push_back(sizeIn(left) == 1 ? sizeIn(right) : sizeIn(left));
    }
    return {shape.rbegin(), shape.rend()};
}

Shape summedBatchProduct(const Operands &inputs)
{
    return {tensorAt(inputs, 1).size(-2), tensorAt(inputs, 2).size(-1)};
}

template<std::size_t Left>
Shape outerProduct(const Operands &inputs)
{
    return {tensorAt(inputs, Left).count, tensorAt(inputs, Left + 1).count};
}

Shape linear(const Operands &inputs)
{
    require(tensorAt(inputs, 1).dim() == 2);
    return withLast(tensorAt(inputs, 0).shape, inputs[1].size(0));
}

Shape attention(const Operands &inputs)
{
    return withLast(tensorAt(inputs, 0).shape, tensorAt(inputs, 2).size(-1));
}

Shape distances(const Operands &inputs)
{
    require(tensorAt(inputs, 0).dim() == tensorAt(inputs, 1).dim());
    return withLast(inputs[0].shape, inputs[1].size(-2));
}

// One number stands for all dimensions.
std::int64_t settingAt(const Operand &list, std::size_t dimension)
{
    constexpr std::int64_t most = 1 << 20;
    require(list.isListOf(Operand::Kind::Int));
    const std::int64_t value = list.items.at(list.items.size() == 1 ? 0 : dimension).integer;
    require(value >= 0 && value < most);
    return value;
}

// The stride, the padding and the dilation follow the bias.
Shape convolution(const Operands &inputs)
{
    const Operand &weight = tensorAt(inputs, 1);
    Shape shape = tensorAt(inputs, 0).shape;
    require(weight.dim() > 2 && shape.size() + 1 >= weight.dim());
    const bool isTransposed = inputs.size() > 8 && inputs[6].integer != 0;
    const std::size_t dimensions = weight.dim() - 2;
    const std::size_t first = shape.size() - dimensions;
    shape[first - 1] =
        isTransposed ? weight.shape[1] * std::clamp<std::int64_t>(inputs[8].integer, 1, 1 << 20) : weight.shape[0];
    for (std::size_t dimension = 0; dimension < dimensions; ++dimension) {
        const std::int64_t stride = std::max<std::int64_t>(settingAt(inputs.at(3), dimension), 1);
        const std::int64_t lost = settingAt(inputs.at(5), dimension) * (weight.shape[dimension + 2] - 1)
                                  - 2 * settingAt(inputs[4], dimension);
        std::int64_t &size = shape[first + dimension];
        size = isTransposed ? (size - 1) * stride + lost + settingAt(inputs[7], dimension) + 1
                            : (size - lost - 1) / stride + 1;
    }
    return shape;
}

Shape transposedConvolution(const Operands &inputs)
{
    return convolution({inputs.at(0),
                        inputs.at(1),
                        {},
                        inputs.at(3),
                        inputs.at(4),
                        inputs.at(7),
                        Operand::of(true),
                        inputs.at(5),
                        inputs.at(6)});
}

constexpr auto rules = std::to_array<std::pair<Rule, std::string_view>>({
    {matrixProduct<0>, "mm bmm matmul mv dot vdot _int_mm _scaled_mm _scaled_mm_v2"},
    {matrixProduct<1>, "addmm addmm_ addmv addmv_ baddbmm baddbmm_ _addmm_activation"},
    {summedBatchProduct, "addbmm addbmm_"},
    {outerProduct<0>, "outer ger"},
    {outerProduct<1>, "addr addr_"},
    {linear, "linear _weight_int8pack_mm"},
    {distances, "_cdist_forward _euclidean_dist"},
    {convolution, "conv1d conv2d conv3d convolution _convolution"},
    {transposedConvolution, "conv_transpose1d conv_transpose2d conv_transpose3d"},
    {attention, "scaled_dot_product_attention _scaled_dot_product_attention_math _scaled_dot_product_flash_attention "
                "_scaled_dot_product_flash_attention_for_cpu _scaled_dot_product_efficient_attention "
                "_scaled_dot_product_cudnn_attention _scaled_dot_product_fused_attention_overrideable"},
});

} // namespace

std::vector<std::int64_t> resultWordsOf(std::string_view operatorName, std::span<const std::int64_t> inputWords)
{
    const std::string_view name = unqualified(operatorName);
    const auto *rule = std::ranges::find_if(rules, [&](const auto &entry) { return isOneOf(name, entry.second); });
    if (rule == rules.end() || !operatorName.starts_with("aten::"))
        return {};
    try {
        const Operands inputs = decodeOperands(inputWords);
        Shape words = rule->first(inputs);
        double count = 1;
        for (const std::int64_t size : words)
            count *= static_cast<double>(size == 0 ? 1 : size);
        require(count < 1e12 && std::ranges::none_of(words, [](std::int64_t size) { return size < 0; }));
        // A narrow product has a wider result, and the trace does not say which.
        const Operand &first = inputs.front();
        const std::int64_t elementBytes = first.count > 0 && first.bytes > first.count ? first.bytes / first.count : 0;
        words.insert(words.begin(), operandWord(OperandTag::Tensor, words.size(), NumberKind::Other, elementBytes));
        return words;
    } catch (const std::logic_error &) {
        return {};
    }
}

} // namespace lscope
