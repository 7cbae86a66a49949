#include "measure/macformulas.h"
#include "probes/operandwriter.h"
#include "probes/torch.h"
#include "support/testing.h"

#include <ATen/core/dispatch/Dispatcher.h>

namespace lscope::test {

// The operators that only a GPU runs, on made-up arguments. Each goes to its place by its name in libtorch's schema.
class MacFormulasTest : public QObject
{
    Q_OBJECT

    using Named = std::map<std::string, IValue>;

    static at::Tensor of(at::IntArrayRef shape, at::ScalarType dtype = at::kFloat) { return at::empty(shape, dtype); }
    static at::Tensor numbers(const std::vector<int> &values) { return at::tensor(values); }

    static Operands plain(const std::vector<IValue> &values)
    {
        OperandWriter writer;
        writer.begin(nullptr, OperandWriter::Contents::OnHost);
        for (const IValue &value : values)
            writer.add(value);
        return decodeOperands({writer.operands().words, writer.operands().wordCount});
    }

    static std::int64_t macsOf(const std::string &name, const Named &given, const at::Tensor &result = {})
    {
        const auto handle = c10::Dispatcher::singleton().findSchemaOrThrow(("aten::" + name).c_str(), "");
        std::vector<IValue> inputs(handle.schema().arguments().size());
        for (const auto &[argument, value] : given)
            inputs.at(handle.schema().argumentIndexWithName(argument).value_or(-1)) = value;
        const MacFormula formula = macFormulaFor("aten::" + name);
        return formula ? formula({plain(inputs), plain({result})}) : -1;
    }

private Q_SLOTS:
    void groupedProductsStopAtTheLastOffset()
    {
        for (const char *name : {"_grouped_mm", "_scaled_grouped_mm", "_scaled_grouped_mm_v2"}) {
            const auto macs = [&](at::IntArrayRef left, at::IntArrayRef right, const IValue &offsets) {
                return macsOf(name, {{"self", of(left)}, {"mat2", of(right)}, {"offs", offsets}});
            };
            QCOMPARE(macs({12, 5}, {3, 5, 7}, numbers({4, 4, 10})), 10 * 5 * 7);
            QCOMPARE(macs({3, 2, 5}, {5, 12}, numbers({4, 4, 10})), 2 * 5 * 10);
            QCOMPARE(macs({2, 12}, {12, 7}, numbers({4, 4, 10})), 2 * 10 * 7);
            QCOMPARE(macs({3, 2, 5}, {3, 5, 7}, {}), 3 * 2 * 5 * 7);
        }
    }

    void scaledProductsCountPackedNumbers()
    {
        for (const char *name : {"_scaled_mm", "_scaled_mm_v2"}) {
            const auto macs = [&](at::ScalarType dtype) {
                return macsOf(name, {{"self", of({2, 16}, dtype)}, {"mat2", of({16, 3}, dtype)}}, of({2, 3}));
            };
            QCOMPARE(macs(at::kFloat8_e4m3fn), 2 * 16 * 3);
            QCOMPARE(macs(at::ScalarType::Float4_e2m1fn_x2), 2 * 32 * 3);
        }
    }

    void recurrentKernelsCountTheirMatricesOnce()
    {
        const std::vector weights{of({24, 4}), of({24, 6}), of({24}), of({24})};
        QCOMPARE(macsOf("_cudnn_rnn", {{"input", of({5, 2, 4})}, {"weight", weights}, {"weight_buf", of({288, 1})}}),
                 10 * 24 * (4 + 6));
        QCOMPARE(macsOf("miopen_rnn", {{"input", of({7, 4})}, {"weight", weights}}), 7 * 24 * (4 + 6));
    }

    // 2 items, 3 heads, 5 queries, 7 keys of width 8, values of width 4.
    void attentionKernelsKnowTheirLayouts()
    {
        constexpr int expected = 2 * 3 * 5 * 7 * (8 + 4);
        QCOMPARE(macsOf("_cudnn_attention_forward",
                        {{"query", of({2, 3, 5, 8})}, {"key", of({2, 3, 7, 8})}, {"value", of({2, 3, 7, 4})}}),
                 expected);
        for (const char *name : {"_flash_attention_forward", "_efficient_attention_forward"}) {
            QCOMPARE(
                macsOf(name, {{"query", of({2, 5, 3, 8})}, {"key", of({2, 7, 3, 8})}, {"value", of({2, 7, 3, 4})}}),
                expected);
        }
    }

    // Sequences of 2 and 3 queries, with 1 and 6 keys.
    void packedSequencesAttendOnlyToThemselves()
    {
        constexpr int perPair = 3 * (8 + 4);
        Named packed{{"query", of({5, 3, 8})},
                     {"key", of({7, 1, 8})},
                     {"value", of({7, 1, 4})},
                     {"cum_seq_q", numbers({0, 2, 5})},
                     {"cum_seq_k", numbers({0, 1, 7})}};
        QCOMPARE(macsOf("_cudnn_attention_forward", packed), (2 * 1 + 3 * 6) * perPair);
        QCOMPARE(macsOf("_flash_attention_forward", packed), (2 * 1 + 3 * 6) * perPair);
        packed["seqused_k"] = numbers({1, 4});
        QCOMPARE(macsOf("_flash_attention_forward", packed), (2 * 1 + 3 * 4) * perPair);
        QCOMPARE(macsOf("_efficient_attention_forward", {{"query", of({1, 5, 3, 8})},
                                                         {"key", of({1, 7, 3, 8})},
                                                         {"value", of({1, 7, 3, 4})},
                                                         {"cu_seqlens_q", numbers({0, 2, 5})},
                                                         {"cu_seqlens_k", numbers({0, 1, 7})}}),
                 (2 * 1 + 3 * 6) * perPair);
    }

    void gradientsOfAttentionCostTwiceAsMuch()
    {
        constexpr int expected = 2 * (2 * 3 * 5 * 7 * (8 + 4));
        for (const char *name :
             {"_scaled_dot_product_flash_attention_backward", "_scaled_dot_product_cudnn_attention_backward"})
            QCOMPARE(
                macsOf(name, {{"grad_out", of({2, 3, 5, 4})}, {"query", of({2, 3, 5, 8})}, {"key", of({2, 3, 7, 8})}}),
                expected);
        QCOMPARE(macsOf("_scaled_dot_product_efficient_attention_backward",
                        {{"grad_out_", of({2, 3, 5, 4})}, {"query", of({2, 3, 5, 8})}, {"key", of({2, 3, 7, 8})}}),
                 expected);
        for (const char *name : {"_flash_attention_backward", "_efficient_attention_backward"})
            QCOMPARE(
                macsOf(name, {{"query", of({2, 5, 3, 8})}, {"key", of({2, 7, 3, 8})}, {"value", of({2, 7, 3, 4})}}),
                expected);
    }

    void recurrentKernelsCountTheGradientsThatAreWanted()
    {
        const auto macs = [](bool ofInput, bool ofWeights) {
            return macsOf("_cudnn_rnn_backward", {{"input", of({7, 4})},
                                                  {"weight", std::vector{of({24, 4})}},
                                                  {"output_mask", std::array{ofInput, false, false, ofWeights}}});
        };
        QCOMPARE(macs(true, true), 2 * 7 * 24 * 4);
        QCOMPARE(macs(false, true), 7 * 24 * 4);
    }

    void convolutionKernelsCountAsConvolutions()
    {
        const Named depthwise{{"self", of({1, 6, 5, 5})}, {"weight", of({6, 1, 3, 3})}};
        for (const char *name : {"_conv_depthwise2d", "miopen_depthwise_convolution", "cudnn_convolution"})
            QCOMPARE(macsOf(name, depthwise, of({1, 6, 3, 3})), 6 * 9 * 9);
        for (const char *name : {"slow_conv_transpose2d", "miopen_convolution_transpose"})
            QCOMPARE(macsOf(name, depthwise, of({1, 1, 7, 7})), 6 * 25 * 9);
    }
};

REGISTER_TEST(MacFormulasTest)

} // namespace lscope::test

#include "macformulastest.moc"
