#include "analysis/charts/charts.h"
#include "analysis/charts/bandcells.h"
#include "base/strings.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "support/testing.h"

#include <numeric>
#include <random>

namespace lscope::test {

// The description of the three charts.
class ChartsTest : public QObject
{
    Q_OBJECT

    static ChartSource sourceOf(Profile profile)
    {
        const Views views = viewsOf(std::move(profile));
        return {std::make_shared<const StepSeries>(views.table(View::Calls)), views};
    }

    static Charts opened(const ChartSource &source, const Mask *marked = nullptr)
    {
        const Axis axis = source.series->axis(source.series->usualWidth());
        return describeCharts(source, {.width = axis.width(),
                                       .range = axis.rangeOf(source.series->openingSteps),
                                       .plotWidth = 400,
                                       .plotHeight = 150,
                                       .marked = marked});
    }

    static std::string barsText(const ChartSource &source, const Chart &chart)
    {
        return joined(chart.bars, " ", [&](const Bar &bar) {
            return std::format("{}:{}", source.series->profile().modules[bar.run.module].path, bar.value.value_or(-1));
        });
    }

    static std::string labelsText(const Chart &chart)
    {
        return joined(chart.labels, ", ", [](const ChartLabel &label) { return label.text; });
    }

    static std::string inSightText(const ChartSource &source)
    {
        return roundsInSightText(*source.series, source.series->axis(Width::Time), opened(source).range);
    }

private slots:
    void aRecordingOpensOnATypicalIterationUnlessAnotherHasThePeak()
    {
        QCOMPARE(inSightText(sourceOf(unevenTrainingProfile())), "Iteration 2 of 3, a typical one");
        QCOMPARE(inSightText(sourceOf(unevenTrainingProfile(2))), "Iteration 3 of 3, with the memory peak");
        Profile failed = unevenTrainingProfile();
        failed.run.outcome = Outcome::OutOfMemory;
        std::erase_if(failed.ranges, [&](const Range &range) { return range.steps.end == failed.allSteps().end; });
        QCOMPARE(inSightText(sourceOf(failed)), "Where memory ran out, after 2 iterations");
    }

    void widthFollowsTimeAndALoopOfTinyOperatorsIsOneBar()
    {
        const ChartSource source = sourceOf(unevenTrainingProfile());
        const Charts charts = opened(source);
        const Chart &time = charts[ChartKind::Time];
        QCOMPARE(barsText(source, time),
                 "(data):520000 first:50000 block.fc:100000 block.fc:200000 first:100000 (other):50000");
        for (const Bar &bar : time.bars)
            QCOMPARE(bar.range.length(), static_cast<double>(bar.value.value_or(0)));
        QVERIFY(labelsText(time).starts_with("(data) 55%, fc 27%")); // the tree's shares, which are means
        QCOMPARE(charts.ticks.front().text, "0");
        QCOMPARE(charts.ticks.front().at, 800'000.0);
    }

    void aBarHasWhatItsStepsKeepAndNotAllThatTheyAllocate()
    {
        const ChartSource source = sourceOf(unevenTrainingProfile());
        const Charts charts = opened(source);
        const Chart &memory = charts[ChartKind::LayerMemory];
        QCOMPARE(barsText(source, memory), "(data):0 first:0 block.fc:4000 block.fc:0 first:0 (other):100");
        QCOMPARE(memory.fills.back().tops[2], 4000.0); // held at the peak
        QCOMPARE(labelsText(charts[ChartKind::CumulativeMemory]), "peak 4.88 KiB in fc");
        QCOMPARE(charts[ChartKind::CumulativeMemory].legend.front().text, "activations 80%");
    }

    void repeatedBlocksShowTheirPartsAndAreLabelledTogether()
    {
        const ChartSource source = sourceOf(transformerProfile(3));
        const Chart time = opened(source)[ChartKind::Time];
        QVERIFY(barsText(source, time).starts_with("embed:50000 layers.0.attn:10000 layers.0.mlp:15000 layers.1.attn"));
        QVERIFY2(labelsText(time).starts_with("mlp ×30 45%, head 20%, attn ×30 30%"), labelsText(time).c_str());
    }

    void noBarIsAWholeIteration()
    {
        for (const std::int32_t iterations : {5, 1000}) {
            const ChartSource source = sourceOf(transformerProfile(iterations));
            const Charts all =
                describeCharts(source, {Width::Time, source.series->axis(Width::Time).whole(), 300, 150});
            QVERIFY(all[ChartKind::Time].bars.size() <= 600);
            for (const Bar &bar : all[ChartKind::Time].bars)
                QVERIFY(bar.run.module > 0 && bar.value < 1'000'000);
        }
    }

    void aSpikeShowsAmongAnyNumberOfStepsAndAFilterGreysIt()
    {
        const ChartSource source = sourceOf(longProfile(100'000));
        Mask marked(100'000, true);
        marked[50'000] = false;
        const Chart time = opened(source, &marked)[ChartKind::Time];
        QVERIFY(time.bars.size() <= 402);
        const auto spike = std::ranges::max_element(time.bars, {}, &Bar::value);
        QCOMPARE(spike->run.steps, (StepSpan{50'000, 50'001}));
        QVERIFY(time.fills[1].tops[spike - time.bars.begin()] < static_cast<double>(spike->value.value_or(0)) / 2);
    }

    void aPeakThatTakesNoTimeStillShows()
    {
        Profile profile = smallProfile();
        for (const std::size_t pass : {0, 1, 2})
            profile.stepTimes.ns[pass * 5 + 1] = 0;
        const ChartSource source = sourceOf(profile);
        const Chart chart = describeCharts(
            source, {Width::Time, source.series->axis(Width::Time).whole(), 300, 150})[ChartKind::CumulativeMemory];
        const Bar highest = std::ranges::max(chart.bars, {}, &Bar::value);
        QCOMPARE(highest.value, 12'000);
        QVERIFY(highest.range.length() > 0 && highest.range.length() < 5);
    }

    void theStackedKindsAddUpToEachStepsPeak()
    {
        for (const Profile &profile : {smallProfile(), trainingScript().profile()}) {
            const StepSeries series(viewsOf(profile).table(View::Calls));
            QCOMPARE(series.peakByKind.size(), profile.steps.size() + 1);
            for (std::size_t number = 0; const BytesByKind &bytes : series.peakByKind)
                QCOMPARE(std::reduce(bytes.begin(), bytes.end()), series.peakBytes[number++]);
        }
    }

    void atAnyZoomTheBarsCoverTheRangeAndTheLabelsStayInside()
    {
        std::minstd_rand random(7); // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp)
        const auto share = [&] { return std::uniform_real_distribution()(random); };
        for (const Profile &profile : {smallProfile(), transformerProfile(4), unevenTrainingProfile()}) {
            const ChartSource source = sourceOf(profile);
            for (int round = 0; round < 200; ++round) {
                const Axis axis = source.series->axis(round % 2 == 0 ? Width::Time : Width::Order);
                const double length = std::max(axis.whole().length() * std::pow(share(), 4), axis.leastLength());
                const double from = axis.whole().from + share() * (axis.whole().length() - length);
                const ChartRequest request{axis.width(), {from, from + length}, 20 + 900 * share(), 20 + 200 * share()};
                for (const Chart &chart : describeCharts(source, request).charts) {
                    QVERIFY(chart.bars.front().range.from <= std::max(from, axis.startOf(1)));
                    QVERIFY(chart.bars.back().range.to >= from + length);
                    QVERIFY(std::ranges::is_sorted(chart.bars, {}, [](const Bar &bar) { return bar.range.from; }));
                    for (const ChartLabel &label : chart.labels)
                        QVERIFY(label.y >= label.pointY && label.y < chart.high);
                }
            }
        }
    }
};

REGISTER_TEST(ChartsTest)

} // namespace lscope::test

#include "chartstest.moc"
