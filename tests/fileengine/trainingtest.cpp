#include "analysis/figures/blocks.h"
#include "analysis/tables/summary.h"
#include "base/files.h"
#include "base/json.h"
#include "engine/sweeping.h"
#include "report/report.h"
#include "support/measuring.h"

namespace lscope::test {

// A training step with its optimiser, and the sweeps that answer what fits.
class TrainingTest : public QObject
{
    Q_OBJECT

    static constexpr std::int64_t trainedBytes = 4 * (256 * 256 + 256 * 384 + 384); // of the classifier

    static Settings training(Optimizer optimizer, std::vector<std::string> inputs)
    {
        Settings settings = quick(std::move(inputs));
        settings.mode = Mode::Training;
        settings.optimizer = optimizer;
        return settings;
    }

    static Sweep swept(const char *model, const Settings &settings, const SweepRequest &request)
    {
        const auto engine = makeEngine({});
        engine->open({modelFile(model)}, {});
        return runSweep(*makeWorkload(*engine, settings), request, {});
    }

private slots:
    void thePeakIsThatOfTorchOptim()
    {
        const Json peaks = Json::parse(readFile(modelFile("peaks.json")));
        QCOMPARE(peaks.size(), 8U);
        for (const auto &[key, eager] : peaks.items()) {
            const std::size_t space = key.find(' ');
            const Optimizer optimizer = fromName<Optimizer>(key.substr(0, space)).value_or(Optimizer::None);
            const Views views = measured("classifier", training(optimizer, {key.substr(space + 1) + "x32"}));
            const Figure peak = summaryOf(views).peakBytes;
            QVERIFY2(std::abs(percentOf(peak, eager.get<std::int64_t>()).value_or(0) - 100) < 0.1,
                     std::format("{}: {} against {}", key, peak.value_or(0), eager.dump()).c_str());
            Figure blocks;
            for (const Row &row : views.table(View::Peak)->rows)
                add(blocks, row.block->bytes);
            QCOMPARE(blocks, peak);
        }
    }

    void theStepIsARowUnderTheRoot()
    {
        const Views views = measured("classifier", training(Optimizer::AdamW, {"1x32"}));
        const Table &tree = *views.table(View::Tree);
        const Row &step = rowAt(tree, "(optimizer)");
        QVERIFY(step.type == "AdamW" && step.depth == 1 && step.calls == 1 && step.timeNs > 0);
        Figure parts = step.timeNs;
        for (const char *child : {"frozen", "body"})
            add(parts, rowAt(tree, child).timeNs);
        QCOMPARE(tree.rows.front().timeNs, parts);
        QCOMPARE(views.table(View::Calls)->rows.back().phase, "optimizer");
        QCOMPARE(views.profile().run.optimizerBytes, 2 * trainedBytes);

        const Table &peak = *views.table(View::Peak);
        const BytesByKind bytes = bytesByKind(peak, selectRows(peak, {}));
        QCOMPARE(bytes.at(static_cast<std::size_t>(BlockKind::Optimizer)), 2 * trainedBytes);
        QCOMPARE(bytes.at(static_cast<std::size_t>(BlockKind::Activation)), 0);
        VERIFY_CONTAINS(report(views, {.view = "summary", .format = Format::Csv}), "peak_path,(optimizer)");
        VERIFY_CONTAINS(report(views, {.format = Format::Trace}), R"-("cat":"optimizer")-");
    }

    void theWeightsStayAsTheyWere()
    {
        const auto engine = makeEngine({});
        engine->open({modelFile("classifier")}, {});
        const std::vector<double> before = engine->profile(quick({"4x32"}), {}).outputSample;
        for (const Optimizer optimizer : {Optimizer::Sgd, Optimizer::Momentum, Optimizer::Adam, Optimizer::AdamW})
            engine->profile(training(optimizer, {"4x32"}), {});
        QCOMPARE(engine->profile(quick({"4x32"}), {}).outputSample, before);
    }

    void theStateFollowsAConversion()
    {
        Settings settings = training(Optimizer::Adam, {"1x32"});
        settings.dtype = "bf16";
        const Profile profile = profileOf({modelFile("classifier")}, settings, {.isolate = true});
        QCOMPARE(profile.run.optimizerBytes, trainedBytes);
    }

    void whatAnOptimiserCannotDoIsSaid()
    {
        Settings inference = quick({"1x32"});
        inference.optimizer = Optimizer::Adam;
        QCOMPARE(problemOf([&] { measured("classifier", inference); }).kind, ProblemKind::Usage);

        const std::vector<std::string> ids{"int64[4]:0..100"};
        VERIFY_CONTAINS(problemOf([&] { measured("sparse_gradient", training(Optimizer::AdamW, ids)); }).message,
                        "sparse gradient");
        QCOMPARE(measured("sparse_gradient", training(Optimizer::Sgd, ids)).profile().run.optimizerBytes, 0);

        const ModelSource tight{.file = modelFile("classifier"), .memoryLimit = 2 << 20};
        VERIFY_CONTAINS(problemOf([&] { profileOf(tight, training(Optimizer::AdamW, {"1x32"})); }).message,
                        "Out of memory in the optimiser's state");
    }

    void anOperatorThatNeedsADenseGradientGetsOne()
    {
        const Views views = measured("mixture", training(Optimizer::None, {"bfloat16[16,8]", "int32[2]:8..9"}));
        QCOMPARE(views.profile().run.gradientBytes, 2 * 8 * 16 * 2);
    }

    void aVerdictWithoutAnOptimiserSaysSo()
    {
        const SweepRequest request{.dimension = "N", .memoryBudget = 8 << 20, .wantsTimes = false};
        const Sweep bare = swept("classifier", training(Optimizer::None, {"Nx32"}), request);
        const Sweep real = swept("classifier", training(Optimizer::AdamW, {"Nx32"}), request);
        VERIFY_CONTAINS(conclusionOf(bare), "without an optimiser");
        QVERIFY(!qt(conclusionOf(real)).contains("optimiser"));
        QCOMPARE_LT(real.points.back().value, bare.points.back().value);
        QVERIFY(std::ranges::none_of(real.points, [](const SweepPoint &point) { return point.timeNs.has_value(); }));
        QVERIFY(!qt(report(real, {})).contains("Time"));
    }

    void theNextSizeNeverReadsLikeTheBudget()
    {
        constexpr std::int64_t budget = std::int64_t{2} << 30;
        const Sweep sweep{{.dimension = "N", .memoryBudget = budget},
                          {{.value = 7, .peakBytes = budget}},
                          SweepPoint{.value = 8, .peakBytes = budget + 3072}};
        QCOMPARE(conclusionOf(sweep), "The largest N within 2.00 GiB is 7. N=8 needs 3.00 KiB more than that.");
    }

    void throughputIsGivenOnlyForItems_data()
    {
        QTest::addColumn<QStringList>("inputs");
        QTest::addColumn<bool>("countsItems");
        QTest::newRow("batch") << QStringList{"Nx1x8", "5x8"} << true;
        QTest::newRow("sequence") << QStringList{"1xNx8", "1xNx8"} << true;
        QTest::newRow("cache") << QStringList{"1x1x8", "1xNx8"} << false;
        QTest::newRow("cache, length first") << QStringList{"1x8", "Nx8"} << false;
        QTest::newRow("side") << QStringList{"1xNxN", "1xNxN"} << false;
    }

    void throughputIsGivenOnlyForItems()
    {
        QFETCH(const QStringList, inputs);
        QFETCH(const bool, countsItems);
        const Sweep sweep = swept("attends", quick({inputs[0].toStdString(), inputs[1].toStdString()}), {"N", {1, 4}});
        for (const SweepPoint &point : sweep.points)
            QCOMPARE(point.itemsPerSecond.has_value(), countsItems);
        VERIFY_CONTAINS(conclusionOf(sweep),
                        countsItems ? "throughput is highest" : "at N=4. N is not the number of samples");
    }
};

REGISTER_TEST(TrainingTest)

} // namespace lscope::test

#include "trainingtest.moc"
