#include "analysis/experiments/comparison.h"
#include "analysis/figures/blocks.h"
#include "analysis/figures/ranges.h"
#include "analysis/tables/summary.h"
#include "base/strings.h"
#include "engine/sweeping.h"
#include "support/measuring.h"

#include <format>

namespace lscope::test {

// Training steps, conversions and sweeps, on real models. `skips` has 8,192 bytes of weights, and at its peak
// 448 bytes for each item: the input 64, the skip 64, the wide layer's output 256 and the narrow one's 64.
class ExperimentTest : public QObject
{
    Q_OBJECT

    static Settings training(std::vector<std::string> inputs)
    {
        Settings settings = quick(std::move(inputs));
        settings.mode = Mode::Training;
        return settings;
    }

    static QStringList blocksIn(const Table &table)
    {
        QStringList blocks;
        for (const Row &row : table.rows)
            blocks << qt(std::format("{} {} {}>{}", row.block->bytes, nameOf(row.block->kind), row.path,
                                     row.block->lastUsePath.value_or("-")));
        return blocks;
    }

    static Sweep swept(const SweepRequest &request, const Target &target = {},
                       std::optional<std::int64_t> memoryLimit = {})
    {
        const auto engine = makeEngine(target);
        engine->open({modelFile("skips"), {}, memoryLimit}, {});
        return runSweep(*makeWorkload(*engine, quick({"float32[N,16]"})), request, {});
    }

private slots:
    void aSkipConnectionIsHeldAtThePeak()
    {
        QCOMPARE(blocksIn(*measured("skips", quick({"10x16"})).table(View::Peak)),
                 (QStringList{"2560 activation wide>narrow", "640 input >down", "640 activation down>up",
                              "640 activation narrow>up", "4096 weights wide>wide", "4096 weights narrow>narrow"}));
    }

    void blocksAddUpOnRealModels_data()
    {
        QTest::addColumn<QString>("model");
        QTest::addColumn<bool>("isTraining");
        for (const char *model : {"residual", "residual_traced", "analyzer", "policy", "recommender"}) {
            QTest::addRow("%s", model) << model << false;
            QTest::addRow("%s in training", model) << model << true;
        }
        QTest::addRow("frozen") << "residual_frozen" << false;
    }

    void blocksAddUpOnRealModels()
    {
        QFETCH(const QString, model);
        QFETCH(const bool, isTraining);
        const Views views = measured(model.toStdString(), isTraining ? training({}) : quick());
        const auto calls = views.table(View::Calls);
        for (std::int32_t number = 0; number < std::ssize(calls->rows); ++number) {
            for (const bool isEnd : {false, true}) {
                Figure sum;
                const Table blocks = blocksTable(*calls, {number, isEnd});
                for (const Row &row : blocks.rows)
                    add(sum, row.block->bytes);
                QVERIFY(sum > 0);
                QCOMPARE(sum, isEnd ? calls->rows[number].liveBytes : calls->rows[number].peakBytes);
            }
        }
    }

    void backwardStepsFollowInReverse()
    {
        const Views views = measured("skips", training({"10x16"}));
        // The input needs no gradient, so nothing runs for the layer that only takes it.
        QCOMPARE(stepNames(views.profile()), (QStringList{"down", "wide", "narrow", "up", "up", "narrow", "wide"}));
        QCOMPARE(backwardPassesOf(views.profile()).at(0).first, 4);
        const std::vector<Row> &steps = views.table(View::Calls)->rows;
        const Row &narrow = rowAt(*views.table(View::Tree), "narrow");
        QCOMPARE(narrow.timeNs, steps.at(3).timeNs);
        QCOMPARE(narrow.backwardTimeNs, steps.at(6).timeNs);
        QCOMPARE(narrow.calls, 1);
        QCOMPARE(steps.at(6).phase, "backward");
        // Only the first layer with weights needs no gradient for its input.
        QCOMPARE(steps.at(6).macs, 2 * 10 * 64 * 16);
        QCOMPARE(narrow.backwardMacs, steps.at(6).macs);
        QCOMPARE(rowAt(*views.table(View::Tree), "wide").backwardMacs, 10 * 64 * 16);
        QCOMPARE(views.table(View::Tree)->rows.front().macs, 2 * 10 * 64 * 16);
    }

    void gradientsStayInMemoryAndSizeTheOptimisers()
    {
        const Views views = measured("skips", training({"10x16"}));
        const QStringList atTheEnd = blocksIn(blocksTable(*views.table(View::Calls), {7, true}));
        QCOMPARE(atTheEnd.filter("4096 gradient").size(), 2);
        QVERIFY(std::ranges::count(views.profile().texts, "weight.grad 64×16") == 1);
        QCOMPARE(views.table(View::Peak)->rows.back().block->content, "weight 16×64");
        VERIFY_CONTAINS(trainingText(views),
                        "8.00 KiB for SGD with momentum, or 16.0 KiB for Adam (calculated, not measured).");
    }

    void trainingSwitchesModeAndLeavesNothingBehind()
    {
        const auto engine = makeEngine({});
        engine->open({modelFile("saved_training")}, {});
        const Profile before = engine->profile(quick({"3x4"}), {});
        const Views trained = viewsOf(engine->profile(training({"3x4"}), {}));
        const Profile after = engine->profile(quick({"3x4"}), {});
        QVERIFY(rowAt(*trained.table(View::Tree), "2").layerBytes > 0); // dropout does nothing in eval()
        QCOMPARE(after.outputSample, before.outputSample);              // the running mean is as it was
        QCOMPARE(peakOf(after).bytes, peakOf(before).bytes);
    }

    void whatCannotBeTrainedSaysSo()
    {
        const Views fixed = measured("skips_fixed", training({"10x16"}));
        QCOMPARE(fixed.profile().run.gradientBytes, 8192);
        VERIFY_CONTAINS(warningsOf(fixed), "all of them were trained");
        VERIFY_CONTAINS(problemOf([] { measured("residual_frozen", training({})); }).message, "gradient");
    }

    void aConversionIsMeasuredAndThenUndone()
    {
        const auto engine = makeEngine({});
        engine->open({modelFile("skips")}, {});
        Settings settings = quick({"10x16"});
        const Views before = viewsOf(engine->profile(settings, {}));
        settings.dtype = "bf16";
        const Views half = viewsOf(engine->profile(settings, {}));
        QCOMPARE(half.profile().run.initialBytes, (8192 + 640) / 2);
        QCOMPARE(half.profile().modules.front().paramBytes, 8192 / 2);
        QCOMPARE(rowAt(*half.table(View::Tree), "down").layerBytes, 320);
        const double driftPct = compare(before, half).outputError.relativePct.value_or(0);
        QVERIFY2(driftPct > 0.01 && driftPct < 2, qPrintable(QString::number(driftPct))); // 8 bits of precision
        QCOMPARE(engine->profile(quick({"10x16"}), {}).outputSample, before.profile().outputSample);
    }

    void sparseAndEmptyTensorsAreConvertedToo()
    {
        Settings settings = quick({"6x4"});
        settings.dtype = "float64";
        const auto rootOf = [&](const char *model) { return measured(model, settings).table(View::Tree)->rows.at(0); };
        QCOMPARE(rootOf("sparse_coo").paramBytes, (12 + 6) * 8);
        QCOMPARE(rootOf("sparse_csr").paramBytes, (7 + 6 + 6) * 8);
        QCOMPARE(rootOf("sparse_csr").outputBytes, 6 * 4 * 8);
        settings.inputs = {"1x4", "0x4"};
        settings.dtype = "bf16";
        QCOMPARE(rootOf("cached").outputBytes, 4 * 2);
    }

    void aCastInTheCodeFollowsOnlyIfItMust()
    {
        Settings settings = quick({"4"});
        settings.dtype = "bf16";
        const Views kept = measured("upcasts", settings);
        QCOMPARE(rowAt(*kept.table(View::Calls), "", "aten::exp").layerBytes, 4 * 4);
        QCOMPARE(warningsOf(kept), "");

        const auto engine = makeEngine({});
        engine->open({modelFile("casts")}, {});
        const Views followed = viewsOf(engine->profile(settings, {}));
        QCOMPARE(rowAt(*followed.table(View::Tree), "fc").outputBytes, 4 * 2);
        VERIFY_CONTAINS(warningsOf(followed), "ran only after those casts were changed to bfloat16");
        settings.inputs = {"5"};
        VERIFY_CONTAINS(problemOf([&] { engine->profile(settings, {}); }).message, "cannot be multiplied");
        QCOMPARE(warningsOf(viewsOf(engine->profile(quick({"4"}), {}))), "");
    }

    void channelsLastMovesNoOutputFar()
    {
        Settings settings = quick({"2x3x32x32"});
        const Views before = measured("analyzer", settings);
        settings.channelsLast = true;
        const Comparison comparison = compare(before, measured("analyzer", settings));
        QCOMPARE(comparison.differences, std::vector<std::string>{"memory format original → channels-last"});
        QCOMPARE_LT(comparison.outputError.relativePct.value_or(1), 0.01);
    }

    void theOptimiserIsTimedOnlyWhenAskedFor()
    {
        Settings settings = quick({"10x16"});
        QVERIFY(profileOf({modelFile("skips")}, settings).optimizedPassNs.empty());
        settings.optimized = true;
        QCOMPARE(profileOf({modelFile("skips")}, settings).optimizedPassNs.size(), 3U);
        QCOMPARE(profileOf({modelFile("skips")}, settings, {.isolate = true}).optimizedPassNs.size(), 3U);
    }

    void aSweepProfilesEachValue()
    {
        const Sweep sweep = swept({"N", {1, 4, 16}});
        QCOMPARE(sweep.points.size(), 3U);
        for (const SweepPoint &point : sweep.points) {
            QCOMPARE(point.macs, point.value * 2 * 16 * 64);
            QCOMPARE(point.peakBytes, 8192 + 448 * point.value);
            QCOMPARE(point.profile->run.inputs.at(0).text, std::format("float32[{},16]", point.value));
        }
    }

    void theLargestThatFitsIsExactHereAndInAChild()
    {
        for (const bool isolate : {false, true}) {
            const Sweep sweep = swept({.dimension = "N", .memoryBudget = 8192 + 448 * 37}, {.isolate = isolate});
            QCOMPARE(conclusionOf(sweep), "The largest N within 24.2 KiB is 37. N=38 needs 24.6 KiB.");
        }
        VERIFY_CONTAINS(problemOf([] { swept({.dimension = "N", .memoryBudget = 8192}); }).message,
                        "No value of N fits. N=1 needs 8.44 KiB.");
        VERIFY_CONTAINS(problemOf([] { swept({.dimension = "N", .timeBudget = 1}); }).message, "N=1 takes");
    }

    void theAnswerComesBeforeTheTiming()
    {
        const auto engine = makeEngine({});
        engine->open({modelFile("skips")}, {});
        std::vector<Sweep> shown;
        const Sweep last = runSweep(*makeWorkload(*engine, quick({"Nx16"})), {.dimension = "N", .memoryBudget = 16'384},
                                    {}, [&](const Sweep &soFar) { shown.push_back(soFar); });
        QCOMPARE(conclusionOf(shown.at(0)), "N=1 fits within 16.0 KiB; a larger value may too.");
        const auto answer = std::ranges::find(shown, conclusionOf(last), conclusionOf);
        QVERIFY(answer != shown.end());
        QCOMPARE(answer->points.back().timeNs, Figure());
        QVERIFY(std::ranges::all_of(last.points, [](const SweepPoint &point) { return point.timeNs > 0; }));
    }

    void runningOutOfMemoryIsAResult()
    {
        const Sweep sweep = swept({"N", {1, 1'000'000, 2}}, {}, 1 << 20);
        QCOMPARE(outcomeOf(sweep.points.at(1)), "out of memory");
        QCOMPARE(sweep.points.at(1).peakBytes, Figure());
        QCOMPARE(sweep.points.at(2).peakBytes, 8192 + 448 * 2);
        const Sweep capped = swept({.dimension = "N", .memoryBudget = 1 << 30}, {}, 1 << 20);
        QCOMPARE(capped.points.back().value, ((1 << 20) - 8192) / 448);
        QVERIFY(capped.beyond.value_or(SweepPoint()).isOutOfMemory);
    }
};

REGISTER_TEST(ExperimentTest)

} // namespace lscope::test

#include "experimenttest.moc"
