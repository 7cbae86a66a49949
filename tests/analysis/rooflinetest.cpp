#include "analysis/figures/roofline.h"
#include "analysis/findings/findings.h"
#include "measure/ratemeasuring.h"
#include "profile/profilefile.h"
#include "report/report.h"
#include "support/profiles.h"
#include "support/testing.h"
#include "support/traces.h"

namespace lscope::test {

// Ideal times, limits and the findings that follow from them, on a device of 100 MACs and 10 bytes a nanosecond.
class RooflineTest : public QObject
{
    Q_OBJECT

    static Row rowOf(const RatedLayer &layer)
    {
        const Views views = viewsOf(ratedProfile({layer}));
        const Row &row = rowAt(*views.table(View::Tree), "0");
        return {.timeNs = row.timeNs,
                .computeLimitedNs = row.computeLimitedNs,
                .memoryLimitedNs = row.memoryLimitedNs,
                .movedBytes = row.movedBytes,
                .hasUnratedWork = row.hasUnratedWork};
    }

    static QStringList kindsIn(const std::vector<Finding> &findings)
    {
        QStringList kinds;
        for (const Finding &finding : findings)
            kinds << qt(nameOf(finding.kind));
        return kinds;
    }

private slots:
    void theLongerOfMacsAndBytesIsTheIdeal()
    {
        const Row computing = rowOf({"aten::linear", 125, 10'000'000, 100'000});
        QCOMPARE(idealTimeOf(computing), 100'000);
        QCOMPARE(efficiencyPctOf(computing), 80);
        QCOMPARE(limitOf(computing), Limit::Compute);
        const Row reading = rowOf({"aten::linear", 200, 250'000, 1'000'000});
        QCOMPARE(efficiencyPctOf(reading), 50);
        QCOMPARE(limitOf(reading), Limit::Memory);
        QCOMPARE(limitOf(rowOf({"aten::linear", 401, 250'000, 1'000'000})), Limit::Overhead);
    }

    void anOperatorWithoutMacsCountsWhatItTouches()
    {
        QCOMPARE(rowOf({"aten::relu", 10, 0, 8000}).movedBytes, 8000);
        QCOMPARE(rowOf({"aten::relu_", 10, 0, 8000}).movedBytes, 4000);
        QCOMPARE(rowOf({"aten::embedding", 10, 0, 8000}).movedBytes, 4000);
        QCOMPARE(rowOf({"aten::transpose", 10, 0, 8000}).movedBytes, 0);
        QCOMPARE(rowOf({"aten::moveaxis", 10, 0, 8000}).movedBytes, 0);
        QCOMPARE(rowOf({"aten::contiguous", 10, 0, 8000}).movedBytes, 0);
        Profile profile = ratedProfile({{"aten::contiguous", 10, 0, 8000}});
        profile.operators[0].memory.layerBytes = 4000;
        QCOMPARE(Roofline(profile).movedBytesOf(profile.operators[0]), 8000);
    }

    void whatIsNotKnownHasNoIdealTime()
    {
        QCOMPARE(idealTimeOf(rowOf({"vllm::paged_attention", 10, 0, 8000})), Figure());
        QCOMPARE(idealTimeOf(rowOf({"aten::odd_product", 10, notMeasured, 8000})), Figure());
        QCOMPARE(idealTimeOf(rowOf({"aten::linear", 10, 5, 8000, "float8"})), Figure());
        const Views mixed = viewsOf(ratedProfile({{"aten::relu", 10, 0, 8000}, {"own::kernel", 10, 0, 8000}}));
        QCOMPARE(report(mixed, {.view = "tree", .format = Format::Csv, .columns = {"ideal_time_ns", "limit"}}),
                 "ideal_time_ns,limit\r\n,\r\n800,overhead\r\n,\r\n");
        QCOMPARE(idealTimeOf(viewsOf(smallProfile()).table(View::Tree)->rows.front()), Figure());
    }

    void smallDataComesFromTheCacheButWeightsDoNot()
    {
        Profile profile = ratedProfile({{"aten::relu", 10, 0, 8000}, {"aten::linear", 10, 1, 8000}});
        profile.run.peakRates.bandwidths = {{1000, 40e9}, {1'000'000, 10e9}};
        profile.modules.front().paramBytes = 2'000'000;
        const Views views = viewsOf(decodeProfile(encodeProfile(profile), "saved"));
        QCOMPARE(idealTimeOf(rowAt(*views.table(View::Layers), "0")), 200);
        QCOMPARE(idealTimeOf(rowAt(*views.table(View::Layers), "1")), 800);
        QCOMPARE(idealTimeOf(views.table(View::Tree)->rows.front()), 1000);
        QCOMPARE(idealTimeOf(views.table(View::Tree, Values::Total)->rows.front()), 9000);
    }

    void findingsGoByWhatCouldBeWon()
    {
        const RatedLayer product{"aten::conv2d", 250, 20'000'000, 100'000};
        const auto findings =
            findingsOf(viewsOf(ratedProfile({product, product, product, {"aten::max_pool2d", 250, 0, 100'000}})));
        QCOMPARE(kindsIn(findings), QStringList({"slow_operator", "compute_limit"}));
        QCOMPARE(fullTextOf(findings[0]),
                 "aten::max_pool2d takes 25% of the time (250 µs) in 3, where memory bandwidth would allow 10.0 µs. "
                 "Try channels-last, which uses different kernels for this operator.");
        QCOMPARE(findings[0].gainNs, 240'000);
        QCOMPARE(findings[1].gainNs, Figure()); // only trying tells
    }

    void decodeIsLimitedByMemory()
    {
        const RatedLayer reading{"aten::linear", 1234, 2'621'440, 10 << 20};
        Profile profile = ratedProfile(std::vector(4, reading));
        VERIFY_CONTAINS(findingsOf(viewsOf(profile)).at(0).text,
                        "The matrix multiplications are memory-bound: they move 40.0 MiB, at 85%");
        RatedLayer second = reading;
        const auto textFor = [&](const char *firstOperator, const char *shapes) {
            const RatedLayer first{firstOperator, 1, 0, 100};
            profile = ratedProfile({first, reading, second, first, reading, second});
            const TextId inputs = TextPool(profile.texts).add(shapes);
            profile.ranges = {{RangeKind::Call, 0, {0, 3}, inputs}, {RangeKind::Call, 0, {3, 6}, inputs}};
            return findingsOf(viewsOf(profile)).at(0).text;
        };
        VERIFY_CONTAINS(
            textFor("aten::embedding", "1×1, 1×40"),
            "Decode is memory-bound: it reads 20.0 MiB for each token, at 85% of this machine's bandwidth.");
        VERIFY_CONTAINS(textFor("aten::embedding", "8×1"), "20.0 MiB for each batch of tokens");
        VERIFY_CONTAINS(textFor("aten::relu", "8×1"),
                        "matrix multiplications are memory-bound"); // one feature, and no token
        second = {"aten::linear", 1234, 262'144, 1 << 20};          // far from the limit, but read all the same
        VERIFY_CONTAINS(textFor("aten::embedding", "1×1"), "it reads 11.0 MiB for each token, at 47%");
    }

    void convolutionsAreCalledSo()
    {
        const RatedLayer convolution{"aten::conv2d", 500, 40'000'000, 1000};
        const auto textWith = [&](const char *other) {
            return report(viewsOf(ratedProfile({convolution, {other, 500, 40'000'000, 1000}})), {.view = "findings"});
        };
        VERIFY_CONTAINS(textWith("aten::conv2d"), "Compute-bound convolutions take");
        VERIFY_CONTAINS(textWith("aten::linear"), "Compute-bound convolutions and matrix multiplications take");
    }

    void prefillIsToldFromDecode()
    {
        const RatedLayer embedding{"aten::embedding", 100, 0, 100};
        const RatedLayer reading{"aten::linear", 900, 1000, 8'000'000};
        Profile profile = ratedProfile(
            {embedding, {"aten::linear", 3900, 195'000'000, 8'000'000}, embedding, reading, embedding, reading});
        TextPool texts(profile.texts);
        profile.ranges = {{RangeKind::Call, 0, {0, 2}, texts.add("1×40, 1×40")},
                          {RangeKind::Call, 0, {2, 4}, texts.add("1×1, 1×41")},
                          {RangeKind::Call, 0, {4, 6}, texts.add("1×1, 1×42")}};
        const auto text = [&] { return report(viewsOf(profile), {.view = "findings"}); };
        VERIFY_CONTAINS(text(), "Prefill of 1×40 tokens takes 4.00 ms, compared with 1.00 ms for one decode call. "
                                "Compute-bound matrix multiplications take 98% of the prefill, at 50% of");
        profile.ranges.erase(profile.ranges.begin());
        profile.run.warmup = 2;
        VERIFY_CONTAINS(text(), "the prefill ran before them");
        profile.run.warmup = 0;
        QVERIFY(text().find("refill") == std::string::npos);
    }

    void activationsCountOnlyWithGradients()
    {
        Profile profile = smallProfile();
        profile.blocks[0].kind = BlockKind::Activation;
        QVERIFY(!kindsIn(findingsOf(viewsOf(profile))).contains("activations"));
        profile.run.mode = Mode::Autograd;
        const auto findings = findingsOf(viewsOf(profile));
        QCOMPARE(findings.at(kindsIn(findings).indexOf("activations")).gainBytes, 10'200);
        profile.ranges = {{RangeKind::Call, 0, {0, 1}, TextPool(profile.texts).add("20×7, 3")}};
        VERIFY_CONTAINS(report(viewsOf(profile), {.view = "findings"}),
                        "at most 600 B for each of the input's 20 rows");
    }

    void tinyStepsAreOverhead()
    {
        const auto findings =
            findingsOf(viewsOf(ratedProfile(std::vector<RatedLayer>(100, {"aten::linear", 2, 16, 100}))));
        QCOMPARE(kindsIn(findings), QStringList("overhead"));
        VERIFY_CONTAINS(findings[0].text, "100 small calls take 100% of the time");
    }

    void whatFollowsTheIterationsIsNotDividedAmongThem()
    {
        Profile profile = ratedProfile(std::vector<RatedLayer>(100, {"aten::linear", 2, 16, 100}));
        profile.run.isRecording = true;
        profile.stepTimes.ns.resize(profile.steps.size());
        profile.hookedPassNs = {20'000, 20'000};
        profile.plainPassNs.clear();
        profile.ranges = {{RangeKind::Iteration, 0, {0, 10}}, {RangeKind::Iteration, 0, {10, 20}}};
        VERIFY_CONTAINS(report(viewsOf(profile), {.view = "findings"}), "10 small calls in each iteration");
    }

    void aTypeThatTheDeviceLacksIsNamed()
    {
        const auto findings =
            findingsOf(viewsOf(ratedProfile({{"aten::linear", 5000, 10'000'000, 100'000, "float16"}})));
        QCOMPARE(kindsIn(findings), QStringList("slow_type"));
        VERIFY_CONTAINS(
            findings[0].text,
            "no fast float16 matrix multiplications: they reach 2.00 GMAC/s, while float32 reaches 100 GMAC/s");
    }

    void aGpuIsKnownByWholeWordsOfItsName()
    {
        const auto sheetFor = [](const char *name) { return publishedPeakRates(name).publishedFor; };
        QCOMPARE(sheetFor("NVIDIA H100 80GB HBM3"), "H100 SXM");
        QCOMPARE(sheetFor("NVIDIA H100 PCIe"), "H100 PCIe");
        QCOMPARE(sheetFor("NVIDIA A100-SXM4-40GB"), "A100 40 GB");
        for (const char *unknown : {"NVIDIA L20", "NVIDIA A16", "NVIDIA A100-SXM4-40GB MIG 1g.5gb", ""})
            QCOMPARE(sheetFor(unknown), "");
    }

    void tf32CountsForTheProductsThatUsedIt()
    {
        Profile profile = ratedProfile({{"aten::conv2d", 10, 1000, 8000}, {"aten::linear", 10, 1000, 8000}});
        profile.run.deviceName = "NVIDIA A100-SXM4-40GB";
        TextPool texts(profile.texts);
        profile.kernels = {{0, texts.add("sm80_xmma_fprop_tf32f32"), 5}, {1, texts.add("ampere_sgemm_128x64"), 5}};
        const ProductRate rate = *publishedPeakRatesOf(profile).rateOf("float32");
        QCOMPARE(rate.convolutionMacsPerSecond, 78e12);
        QCOMPARE(rate.matrixMacsPerSecond, 9.75e12);
        profile.kernels[1].name = texts.add("cutlass_80_tensorop_s1688gemm");
        QCOMPARE(publishedPeakRatesOf(profile).rateOf("float32")->matrixMacsPerSecond, 78e12);
    }

    void aTraceTakesItsGpusPublishedPeaks()
    {
        Profile profile = trainingTrace().profile();
        profile.run.deviceName = "NVIDIA H200";
        QCOMPARE(sourceOf(publishedPeakRatesOf(profile)), "published for the H200 SXM");
        QCOMPARE(productTypesOf(profile), std::vector<std::string_view>{"float32"});
        profile.kernels.clear();
        QVERIFY(!publishedPeakRatesOf(profile).areKnown());
    }

    void ratesAreMeasuredOnceAndOnlyAsFarAsNeeded()
    {
        Profile profile = ratedProfile({{"aten::linear", 10, 1000, 300'000}});
        profile.run.device = "made up";
        std::set<std::string> asked;
        const PrepareRateTest prepare = [&](const RateTest &test) -> RunRateTest {
            if (test.kind != RateTestKind::Copy && test.kind != RateTestKind::VectorProduct)
                asked.insert(test.second.empty() ? std::to_string(4 * test.first[0]) : test.type);
            return [](int) { QTest::qSleep(3); };
        };
        QCOMPARE(measurePeakRates(profile, prepare).bandwidths.size(), 3U);
        QCOMPARE(std::exchange(asked, {}), std::set<std::string>({"65536", "131072", "262144", "float32"}));
        QCOMPARE(measurePeakRates(profile, prepare, true).products.size(), 3U);
        QCOMPARE(asked, std::set<std::string>({"bfloat16", "float16"}));
    }
};

REGISTER_TEST(RooflineTest)

} // namespace lscope::test

#include "rooflinetest.moc"
