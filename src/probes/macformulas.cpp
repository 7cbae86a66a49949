#include "probes/macformulas.h"

#include "base/strings.h"

namespace lscope {
namespace {

using std::int64_t;

const at::Tensor &input(const Product &product, std::size_t index)
{
    return product.inputs.at(index).toTensor();
}

const at::Tensor &result(const Product &product)
{
    return product.outputs.at(0).toTensor();
}

bool isSparse(const IValue &value)
{
    return value.isTensor() && value.toTensor().layout() != at::kStrided && value.toTensor().layout() != at::kMkldnn;
}

int64_t ratio(int64_t dividend, int64_t divisor)
{
    return divisor == 0 ? 0 : dividend / divisor;
}

// A nested tensor holds sequences of different lengths.
std::vector<at::Tensor> sequencesOf(const at::Tensor &tensor)
{
    return tensor.is_nested() ? tensor.unbind() : std::vector{tensor};
}

// Each element of the result sums over the left operand's last dimension. Linear layers of every
// kind fit this too, without a look at their weights.
template<std::size_t Left>
int64_t matrixProduct(const Product &product)
{
    const at::Tensor &left = input(product, Left);
    const IValue &right = product.inputs.at(Left + 1);
    if (isSparse(left) || isSparse(right)) {
        TORCH_CHECK(isSparse(left) != isSparse(right), "the work of two sparse operands depends on their patterns");
        const at::Tensor &sparse = isSparse(left) ? left : right.toTensor();
        const int64_t stored = denseParts(sparse).back().numel();
        return stored
               * (isSparse(left) ? ratio(result(product).numel(), ratio(left.numel(), left.size(-1)))
                                 : ratio(left.numel(), left.size(-1)));
    }
    const auto lefts = sequencesOf(left);
    const auto results = sequencesOf(result(product));
    int64_t macs = 0;
    for (std::size_t i = 0; i < lefts.size(); ++i)
        macs += lefts[i].dim() == 0 ? 0 : results.at(i).numel() * lefts[i].size(-1);
    return macs;
}

int64_t summedBatchProduct(const Product &product)
{
    return matrixProduct<1>(product) * input(product, 1).size(0);
}

int64_t outerProduct(const Product &product)
{
    return result(product).numel();
}

// With a scalar, inner, kron and tensordot only scale the other operand.
template<MacFormula Formula>
int64_t unlessScaling(const Product &product)
{
    return input(product, 0).dim() == 0 || input(product, 1).dim() == 0 ? 0 : Formula(product);
}

// A packed 4-bit type holds two numbers in each element of the summed dimension.
int64_t numbersPerElement(const at::Tensor &tensor)
{
    return tensor.scalar_type() == at::ScalarType::Float4_e2m1fn_x2 ? 2 : 1;
}

int64_t scaledProduct(const Product &product)
{
    return matrixProduct<0>(product) * numbersPerElement(input(product, 0));
}

// The offsets cut a 2-D operand into groups, and whatever lies beyond the last is skipped.
template<std::size_t Offsets>
int64_t groupedProduct(const Product &product)
{
    const at::Tensor &left = input(product, 0);
    const at::Tensor &right = input(product, 1);
    const int64_t rows = left.size(-2);
    const int64_t summed = left.size(-1) * numbersPerElement(left);
    const int64_t columns = right.size(-1);
    if (left.dim() == 3 && right.dim() == 3)
        return left.size(0) * rows * summed * columns;
    const at::Tensor &offsets = input(product, Offsets);
    const int64_t end = offsets.numel() == 0 ? 0 : offsets[-1].item<int64_t>();
    const auto used = [&](int64_t size) { return std::clamp<int64_t>(end, 0, size); };
    if (left.dim() == 3)
        return rows * summed * used(columns);
    return right.dim() == 3 ? used(rows) * summed * columns : rows * used(summed) * columns;
}

// A Euclidean distance is a product of two rows, whether or not PyTorch finds it worth a matrix product.
int64_t euclideanDistances(const Product &product)
{
    return result(product).numel() * input(product, 0).size(-1);
}

template<std::size_t Norm>
int64_t distances(const Product &product)
{
    TORCH_CHECK(product.inputs.at(Norm).toDouble() == 2, "other norms are no products");
    return euclideanDistances(product);
}

int64_t tensorContraction(const Product &product)
{
    int64_t macs = result(product).numel();
    for (const int64_t dimension : product.inputs.at(2).toIntVector())
        macs *= input(product, 0).size(dimension);
    return macs;
}

int64_t vectorProducts(const Product &product)
{
    return c10::multiply_integers(at::infer_size(input(product, 0).sizes(), input(product, 1).sizes()));
}

// x1·W for each output, and then that with x2.
int64_t bilinear(const Product &product)
{
    return result(product).numel() * (input(product, 0).size(-1) + 1) * input(product, 1).size(-1);
}

// The weights that one element of the output, or of a transposed convolution's input, meets.
int64_t kernelVolume(const Product &product, std::size_t index)
{
    const WeightInfo weight = product.packed.in(product.inputs.at(index)).at(0);
    return ratio(weight.count, weight.shape.at(0));
}

template<std::size_t Weight>
int64_t convolution(const Product &product)
{
    return result(product).numel() * kernelVolume(product, Weight);
}

int64_t transposedConvolution(const Product &product)
{
    return input(product, 0).numel() * kernelVolume(product, 1);
}

int64_t eitherConvolution(const Product &product)
{
    return product.inputs.at(6).toBool() ? transposedConvolution(product) : convolution<1>(product);
}

// The gradients of the input and of the weights each cost as much as the convolution did.
int64_t convolutionGradients(const Product &product)
{
    const auto wanted = product.inputs.back().toBoolList();
    const int64_t once = input(product, product.inputs.at(7).toBool() ? 1 : 0).numel() * kernelVolume(product, 2);
    return once * ((wanted.get(0) ? 1 : 0) + (wanted.get(1) ? 1 : 0));
}

int64_t timeBatchConvolution(const Product &product)
{
    return result(product).numel() * input(product, 1).size(0) * input(product, 1).size(1);
}

// Queries by keys, then scores by values. A causal mask saves nothing in this count.
int64_t attention(const Product &product)
{
    const auto keys = sequencesOf(input(product, 1));
    const auto results = sequencesOf(result(product));
    int64_t macs = 0;
    for (std::size_t i = 0; i < keys.size(); ++i) {
        const int64_t valueWidth = results.at(i).size(-1);
        macs += ratio(results[i].numel(), valueWidth) * keys[i].size(-2) * (keys[i].size(-1) + valueWidth);
    }
    return macs;
}

std::vector<int64_t> integersIn(const at::Tensor &tensor)
{
    const at::Tensor host = tensor.to(at::kCPU, at::kLong).contiguous();
    const std::span values(host.const_data_ptr<int64_t>(), static_cast<std::size_t>(host.numel()));
    return {values.begin(), values.end()};
}

bool isLengths(const IValue &value)
{
    return value.isTensor() && value.toTensor().defined() && value.toTensor().dim() == 1
           && at::isIntegralType(value.toTensor().scalar_type(), false);
}

// The GPU kernels take a batch, or else sequences end to end with the starts of their queries and then their keys.
// A later list of lengths says how many keys of a cache are in use; its place differs between versions.
template<std::size_t Query, std::size_t Starts, int64_t KeyDimension>
int64_t attentionKernel(const Product &product)
{
    const at::Tensor &query = input(product, Query);
    const at::Tensor &key = input(product, Query + 1);
    const int64_t width = query.size(-1) + input(product, Query + 2).size(-1);
    const IValues rest = product.inputs.slice(Starts + 2);
    const auto *inUse = std::ranges::find_if(rest, isLengths);
    if (!isLengths(product.inputs.at(Starts))) {
        TORCH_CHECK(key.dim() == 4 && inUse == rest.end(), "packed sequences need their starts");
        return ratio(query.numel(), query.size(-1)) * key.size(KeyDimension) * width;
    }
    const auto lengthsFrom = [&](std::size_t index) { return integersIn(input(product, index).diff()); };
    const std::vector<int64_t> queries = lengthsFrom(Starts);
    const std::vector<int64_t> keys = inUse == rest.end() ? lengthsFrom(Starts + 1) : integersIn(inUse->toTensor());
    int64_t pairs = 0;
    for (std::size_t i = 0; i < queries.size(); ++i)
        pairs += queries[i] * keys.at(i);
    return pairs * query.size(-2) * width;
}

// Four projections around the attention. The result can be undefined, so this goes by the inputs.
int64_t projectedAttention(const at::Tensor &query, const at::Tensor &key)
{
    const auto queries = sequencesOf(query);
    const auto keys = sequencesOf(key);
    int64_t macs = 0;
    for (std::size_t i = 0; i < queries.size(); ++i) {
        const int64_t width = queries[i].size(-1);
        macs += 2 * width * (queries[i].numel() + keys.at(i).numel()) + 2 * queries[i].numel() * keys[i].size(-2);
    }
    return macs;
}

int64_t multiHeadAttention(const Product &product)
{
    return projectedAttention(input(product, 0), input(product, 1));
}

int64_t encoderLayer(const Product &product)
{
    const at::Tensor &source = input(product, 0);
    const int64_t tokens = ratio(source.numel(), product.inputs.at(1).toInt());
    return projectedAttention(source, source) + tokens * (input(product, 14).numel() + input(product, 16).numel());
}

// Every token meets every weight matrix once, in all layers and directions.
int64_t recurrence(const Product &product, IValues weights)
{
    int64_t perToken = 0;
    for (const IValue &value : weights) {
        for (const WeightInfo &weight : product.packed.in(value))
            perToken += weight.shape.size() == 2 ? weight.count : 0;
    }
    return ratio(input(product, 0).numel(), input(product, 0).size(-1)) * perToken;
}

int64_t recurrentLayers(const Product &product)
{
    // A packed sequence has its batch sizes before the state, which moves the weights on by one.
    return recurrence(product, product.inputs.at(product.inputs.at(3).isList() ? 3 : 2));
}

int64_t recurrentKernel(const Product &product)
{
    return recurrence(product, product.inputs.at(1));
}

template<std::size_t FirstWeight>
int64_t recurrentCell(const Product &product)
{
    return recurrence(product, product.inputs.slice(FirstWeight, 2));
}

// By name without the namespace, so that quantised and mobile twins share a formula.
constexpr auto formulas = std::to_array<std::pair<MacFormula, std::string_view>>({
    {matrixProduct<0>, "mm bmm matmul linalg_matmul mv dot vdot _int_mm _sparse_mm smm hspmm "
                       "_weight_int4pack_mm_with_scales_and_zeros "
                       "_weight_int8pack_mm _weight_int4pack_mm _weight_int4pack_mm_for_cpu _dyn_quant_matmul_4bit "
                       "linear mkldnn_linear _mkl_linear _linear_pointwise _mixed_dtypes_linear linear_clamp_run "
                       "linear_relu linear_tanh linear_leaky_relu linear_dynamic linear_relu_dynamic "
                       "linear_dynamic_fp16 linear_relu_dynamic_fp16 linear_dynamic_fp16_unpacked_weight "
                       "qlinear_pointwise fbgemm_linear_fp16_weight fbgemm_linear_fp16_weight_fp32_activation "
                       "fbgemm_linear_int8_weight fbgemm_linear_int8_weight_fp32_activation "
                       "linear_with_input_q_dq_qweight_dq_output_fp32 "
                       "linear_with_input_q_dq_qweight_dq_relu_output_fp32"},
    {matrixProduct<1>, "addmm addmm_ addmv addmv_ baddbmm baddbmm_ _addmm_activation _sparse_addmm"},
    {summedBatchProduct, "addbmm addbmm_"},
    {outerProduct, "outer ger addr addr_"},
    {unlessScaling<matrixProduct<0>>, "inner"},
    {unlessScaling<outerProduct>, "kron"},
    {unlessScaling<tensorContraction>, "tensordot"},
    {scaledProduct, "_scaled_mm _scaled_mm_v2"},
    {groupedProduct<2>, "_grouped_mm"},
    {groupedProduct<4>, "_scaled_grouped_mm"},
    {groupedProduct<8>, "_scaled_grouped_mm_v2"},
    {distances<2>, "cdist _cdist_forward"},
    {distances<1>, "pdist _pdist_forward"},
    {euclideanDistances, "_euclidean_dist"},
    {vectorProducts, "linalg_vecdot"},
    {bilinear, "bilinear"},
    {convolution<1>, "conv1d conv2d conv3d _convolution_mode conv1d_relu conv2d_relu conv3d_relu conv1d_dynamic "
                     "conv2d_dynamic conv3d_dynamic conv2d_clamp_run conv2d_run mkldnn_convolution cudnn_convolution "
                     "cudnn_convolution_relu cudnn_convolution_add_relu thnn_conv2d _slow_conv2d_forward "
                     "slow_conv3d slow_conv3d_forward slow_conv_dilated2d slow_conv_dilated3d _conv_depthwise2d "
                     "conv_depthwise3d miopen_convolution miopen_depthwise_convolution miopen_convolution_relu "
                     "miopen_convolution_add_relu"},
    {convolution<2>, "conv2d_add conv2d_add_relu"},
    {transposedConvolution, "conv_transpose1d conv_transpose2d conv_transpose3d conv_transpose1d_dynamic "
                            "conv_transpose2d_dynamic conv_transpose3d_dynamic conv2d_transpose_clamp_run "
                            "cudnn_convolution_transpose miopen_convolution_transpose slow_conv_transpose2d "
                            "slow_conv_transpose3d"},
    {eitherConvolution, "convolution _convolution convolution_overrideable"},
    {convolutionGradients, "convolution_backward"},
    {timeBatchConvolution, "conv_tbc"},
    {attention, "scaled_dot_product_attention _scaled_dot_product_attention_math "
                "_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu "
                "_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention "
                "_scaled_dot_product_fused_attention_overrideable _triton_scaled_dot_attention"},
    {attentionKernel<0, 3, 1>, "_flash_attention_forward"},
    {attentionKernel<1, 4, 1>, "_flash_attention_forward_no_dropout_inplace"},
    {attentionKernel<0, 4, 1>, "_efficient_attention_forward"},
    {attentionKernel<0, 4, 2>, "_cudnn_attention_forward"},
    {multiHeadAttention, "_native_multi_head_attention _triton_multi_head_attention"},
    {encoderLayer, "_transformer_encoder_layer_fwd"},
    {recurrentLayers, "lstm gru rnn_tanh rnn_relu quantized_lstm quantized_gru"},
    {recurrentKernel, "_cudnn_rnn miopen_rnn"},
    {recurrentCell<2>, "lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell quantized_lstm_cell quantized_gru_cell "
                       "quantized_rnn_tanh_cell quantized_rnn_relu_cell quantized_lstm_cell_dynamic "
                       "quantized_gru_cell_dynamic quantized_rnn_tanh_cell_dynamic quantized_rnn_relu_cell_dynamic"},
    {recurrentCell<1>, "mkldnn_rnn_layer"},
});

// Another library's `linear` may take its arguments in any order.
bool isPyTorchs(std::string_view operatorName)
{
    return isOneOf(operatorName.substr(0, operatorName.find(':')),
                   "aten prim quantized _quantized prepacked mkldnn mkldnn_prepacked mkl onednn");
}

} // namespace

MacFormula macFormulaFor(std::string_view operatorName)
{
    static const auto byName = [] {
        std::unordered_map<std::string_view, MacFormula> map;
        for (const auto &[formula, names] : formulas) {
            for (const std::string_view name : split(names, ' '))
                map.emplace(name, formula);
        }
        return map;
    }();
    const auto found = byName.find(unqualified(operatorName));
    return found != byName.end() && isPyTorchs(operatorName) ? found->second : nullptr;
}

bool probablyMultipliesMatrices(std::string_view operatorName, IValues inputs)
{
    const std::vector<std::string_view> words = split(unqualified(operatorName), '_');
    const auto hasWord = [&](std::string_view list) {
        return std::ranges::any_of(words, [&](std::string_view word) { return isOneOf(word, list); });
    };
    if (hasWord("pack prepack unpack reorder flatten quantize upsample use choice check nms roi"))
        return false;
    // Every Fourier transform, stft's too, ends in one of these three. Its work depends on the library's plan.
    if (isOneOf(operatorName, "aten::_fft_r2c aten::_fft_c2r aten::_fft_c2c"))
        return true;
    if (isOneOf(operatorName, "aten::_cdist_backward aten::_pdist_backward"))
        return true;
    if (hasWord(
            "mm bmm addmm sspaddmm spmm gemm matmul linear qlinear trilinear attention attn lstm gru rnn "
            "transformer convolution conv conv1d conv2d conv3d qconv qconv1d qconv2d qconv3d "
            "solve inv inverse pinv svd qr geqrf ormqr householder eig eigh eigvals cholesky lu ldl lstsq det slogdet"))
        return true;
    if (isPyTorchs(operatorName))
        return false;
    int matrices = 0;
    for (const IValue &value : inputs)
        forEachTensor(value, [&](const at::Tensor &tensor) { matrices += tensor.dim() >= 2 ? 1 : 0; });
    return matrices >= 2;
}

} // namespace lscope
