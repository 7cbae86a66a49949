#include "analysis/charts/breakdown.h"
#include "analysis/tables/columns.h"
#include "analysis/tables/summary.h"
#include "support/profiles.h"
#include "support/testing.h"

namespace lscope::test {

class ViewsTest : public QObject
{
    Q_OBJECT

    const Views m_views = viewsOf(smallProfile());

private slots:
    void callsStartWithTheInitialState()
    {
        const std::vector<Row> &rows = m_views.table(View::Calls)->rows;
        QCOMPARE(rows.size(), 6U);
        QCOMPARE(rows[0].liveBytes, 10'000);
        QCOMPARE(rows[0].timeNs, Figure());
        QCOMPARE(rows[1].timeNs, 100); // the median, whatever the outlier
        QCOMPARE(rows[1].timeSpreadPct, 10.0);
        QCOMPARE(rows[2].timePct, 40.0);
        QCOMPARE(rows[3].op, "aten::add_");
    }

    void theTreeSumsTimesAndTakesTheHighestMemory()
    {
        const Table &tree = *m_views.table(View::Tree);
        const Row &block = rowAt(tree, "block");
        QCOMPARE(rowAt(tree, "block.fc").timeNs, 600); // the median of 600, 590 and 610
        QCOMPARE(rowAt(tree, "block.fc").inputBytes, 32);
        QCOMPARE(block.timeNs, 650);
        QCOMPARE(block.selfTimeNs, 50);
        QCOMPARE(block.layerBytes, 400);
        QCOMPARE(block.scratchBytes, 800);
        QCOMPARE(block.peakBytes, 12'000);
        QCOMPARE(block.macs, 1400);
        QCOMPARE(block.selfMacs, 0);
        QCOMPARE(tree.rows.front().timePct, 100.0);
        QCOMPARE(tree.rows.front().selfTimeNs, 0);
    }

    void whatNeverRanHasNoFigures()
    {
        const Row &idle = rowAt(*m_views.table(View::Tree), "idle");
        QCOMPARE(idle.calls, 0);
        QCOMPARE(idle.params, 5);
        QVERIFY(!idle.timeNs && !idle.selfTimeNs && !idle.layerBytes && !idle.macs);
    }

    void everyGroupingAddsUpToTheModel()
    {
        for (const View view : {View::Calls, View::Layers, View::Types, View::Operators, View::Mixed}) {
            Figure time;
            Figure macs;
            for (const Row &row : m_views.table(view)->rows) {
                add(time, row.timeNs);
                add(macs, row.macs);
            }
            QCOMPARE(time, 1000);
            QCOMPARE(macs, 6500);
        }
        QCOMPARE(m_views.table(View::Types)->rows.at(2).layerCount, 2);
    }

    void operatorsDivideTheirStepsTime()
    {
        QCOMPARE(rowAt(*m_views.table(View::Operators), "", "aten::linear").timeNs, 300 + 100 + 250);
        QCOMPARE(rowAt(*m_views.table(View::Mixed), "block.fc", "aten::relu").timeNs, 100 + 100);
        const Breakdown parts = breakdownOf(m_views, {Subject::Kind::Module, 2});
        QCOMPARE(parts.operators.size(), 3U);
        QCOMPARE(parts.operators.front().name, "aten::linear");
        QCOMPARE(parts.operators.front().timeNs, 400);
    }

    void valuesAreForAPassACallOrAllPasses()
    {
        const Row &perCall = rowAt(*m_views.table(View::Tree, Values::Call), "block.fc");
        QCOMPARE(perCall.timeNs, 300);
        QCOMPARE(perCall.macs, 700);
        QCOMPARE(perCall.params, 20);
        const Row &total = rowAt(*m_views.table(View::Tree, Values::Total), "stem");
        QCOMPARE(total.timeNs, 100 + 90 + 500);
        QCOMPARE(total.calls, 3);
        QCOMPARE(total.macs, 15'000);
        QCOMPARE(total.peakBytes, 11'000);
    }

    void ratesComeFromMacsTimeAndBytes()
    {
        const Row &stem = rowAt(*m_views.table(View::Layers, Values::Call), "stem");
        QCOMPARE(displayText(stem, *findColumn("macs_per_s")), "50.0 G/s");
        QCOMPARE(displayText(stem, *findColumn("macs_per_byte")), "10.0");
    }

    void aPassThatMissedAStepCountsForTheOthers()
    {
        Profile profile = smallProfile();
        profile.stepTimes.ns[1] = notMeasured;
        const Views views = viewsOf(profile);
        QCOMPARE(views.table(View::Calls)->rows[2].timeNs, 360);
        QCOMPARE(views.table(View::Calls)->rows[2].timeSpreadPct, std::nullopt);
        QCOMPARE(views.table(View::Calls)->rows[1].timeNs, 100);
    }

    void everyStepOfALongProfileHasItsOwnMedian()
    {
        constexpr std::int32_t steps = 2001;
        constexpr int passes = 51;
        Profile profile = longProfile(steps);
        profile.stepTimes.ns.clear();
        for (int pass = 0; pass < passes; ++pass) {
            for (std::int32_t step = 0; step < steps; ++step)
                profile.stepTimes.ns.push_back(100 * step + pass);
        }
        profile.hookedPassNs.resize(passes, profile.hookedPassNs.front());
        const Views views = viewsOf(profile);
        const auto all = views.table(View::Calls);
        const auto lastHundred = views.between(steps - 99, steps).table(View::Calls);
        for (std::int32_t step = 0; step < steps; ++step) {
            QCOMPARE(all->rows[step + 1].timeNs, 100 * step + 25);
            QCOMPARE(lastHundred->rows[step + 1].timeNs, step < steps - 100 ? Figure() : Figure(100 * step + 25));
        }
    }

    void theSummaryNamesThePeakAndTheOverhead()
    {
        const Summary summary = summaryOf(m_views);
        QCOMPARE(summary.plainPass.median, 800);
        QCOMPARE(summary.overheadPct, 22.5); // the middle pair: 980 against 800
        QVERIFY(summary.isOverheadNoise);
        QCOMPARE(summary.peakBytes, 12'000);
        QCOMPARE(summary.peakStep, 1);
        QVERIFY(summary.warnings.empty());
    }

    void driftIsNotTakenForOverhead()
    {
        Profile profile = smallProfile();
        profile.plainPassNs = {1000, 1000, 2000};
        profile.hookedPassNs = {1010, 2020, 2020}; // the machine slowed down within the second pair
        const Summary summary = summaryOf(viewsOf(profile));
        QCOMPARE(summary.overheadPct, 1.0);
    }

    void aPeakThatWasNotMeasuredIsNotTheInitialState()
    {
        Profile profile = smallProfile();
        for (Step &step : profile.steps)
            step.memory = {};
        QCOMPARE(summaryOf(viewsOf(profile)).peakBytes, Figure());
    }

    void anUncountedProductIsNeverASilentZero()
    {
        Profile profile = smallProfile();
        profile.operators.front().macs = notMeasured;
        const Views views = viewsOf(profile);
        QCOMPARE(rowAt(*views.table(View::Tree), "stem").macs, Figure());
        QCOMPARE(rowAt(*views.table(View::Tree), "stem").selfMacs, Figure());
        QCOMPARE(displayText(views.table(View::Tree)->rows.front(), *findColumn("macs")), "≥ 1.50 k");
        VERIFY_CONTAINS(summaryOf(views).warnings.at(0), "aten::conv2d (10.0% of the time)");
    }

    void aGpuThatWaitsForLaunchesIsNamed()
    {
        Profile profile = smallProfile();
        profile.kernels = {{1, 1, 120}, {1, 1, 40}, {3, 1, 80}};
        const Views views = viewsOf(profile);
        QCOMPARE(rowAt(*views.table(View::Tree), "block").kernelTimeNs, 240);
        QCOMPARE(rowAt(*views.table(View::Tree), "stem").kernelTimeNs, 0);
        QCOMPARE(breakdownOf(views, {Subject::Kind::Step, 3, 1}).kernels.at(0).count, 2);
        VERIFY_CONTAINS(summaryOf(views).warnings.at(0), "its kernels run for 30% of a pass");
        QCOMPARE(m_views.table(View::Tree)->rows.front().kernelTimeNs, Figure());
    }

    void unitsScaleAndRound()
    {
        QCOMPARE(formattedTime(999), "999 ns");
        QCOMPARE(formattedTime(999'700), "1.00 ms");
        QCOMPARE(formattedBytes(60'083'405), "57.3 MiB");
        QCOMPARE(formatted(Unit::Percent, 0.01), "<0.1%");
        QCOMPARE(macsText(1'814'073'344, false), "1.81 GMAC");
        QCOMPARE(macsText(48, false), "48 MAC");
    }
};

REGISTER_TEST(ViewsTest)

} // namespace lscope::test

#include "viewstest.moc"
