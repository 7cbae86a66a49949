#include "analysis/experiments/comparison.h"

#include "base/strings.h"
#include "support/profiles.h"
#include "support/testing.h"

#include <cmath>
#include <random>

namespace lscope::test {

class ComparisonTest : public QObject
{
    Q_OBJECT

    using Times = std::vector<std::int64_t>;

    static Comparison compared(Profile before, Profile after)
    {
        return compare(viewsOf(std::move(before)), viewsOf(std::move(after)));
    }

    // Every row that is not the same, as "path:verdict".
    static QString changesIn(const Comparison &comparison)
    {
        QStringList changes;
        for (const Row &row : comparison.table->rows) {
            if (row.change->verdict != Verdict::Same)
                changes << qt(row.path) + ':' + qt(nameOf(row.change->verdict));
        }
        return changes.join(' ');
    }

    static std::string notesIn(Profile before, Profile after)
    {
        return joined(notesOf(compared(std::move(before), std::move(after))), " ");
    }

private slots:
    void aProfileIsTheSameAsItself()
    {
        const Comparison comparison = compared(smallProfile(), smallProfile());
        QCOMPARE(changesIn(comparison), "");
        QCOMPARE(comparison.verdict, Verdict::Same);
        QVERIFY(notesOf(comparison).empty());
    }

    void realChangesStandOut()
    {
        Times times(20, 100);
        const Profile before = layeredProfile(times);
        times[3] = 1100;
        times[7] = 50;
        times[9] = 105;
        const Comparison comparison = compared(before, layeredProfile(times));
        QCOMPARE(changesIn(comparison), ":slower 3:slower 7:faster");
        VERIFY_CONTAINS(resultText(comparison), "Time 2.00 ms → 2.96 ms (+47.8%): slower.");
    }

    // Each run is perfectly steady, so its own spread would call every layer changed.
    void driftBetweenRunsIsNoChange()
    {
        std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp)
        std::lognormal_distribution<double> drift(0.15, 0.05);
        Times times(200, 1000);
        const Profile before = layeredProfile(times);
        for (std::int64_t &time : times)
            time = std::llround(1000 * drift(random));
        const Comparison comparison = compared(before, layeredProfile(times));
        QCOMPARE_LE(changesIn(comparison).count(':'), 10);
        VERIFY_CONTAINS(joined(notesOf(comparison), " "), "unchanged layers moved by +1");
    }

    void aCommonChangeUnderOtherConditionsIsReal()
    {
        Profile after = layeredProfile(Times(10, 70));
        after.run.threads = 2;
        const Comparison comparison = compared(layeredProfile(Times(10, 100)), after);
        QCOMPARE(changesIn(comparison).count("faster"), 11);
        QCOMPARE(notesOf(comparison), std::vector<std::string>{"What differs: threads 1 → 2."});
    }

    void aNoisyLayerNeedsALargerChange()
    {
        Profile after = layeredProfile({130, 130});
        for (std::size_t pass = 0; pass < after.iterations(); ++pass)
            after.stepTimes.ns[2 * pass] += (static_cast<std::int64_t>(pass) - 4) * 10'000;
        QVERIFY(!changesIn(compared(layeredProfile({100, 100}), after)).contains("0:"));
        VERIFY_CONTAINS(changesIn(compared(layeredProfile({100, 100}), after)), "1:slower");
    }

    void modulesArePairedByPath()
    {
        Profile after = layeredProfile({100, 100, 100});
        after.modules[2].path = "new";
        const Comparison comparison = compared(layeredProfile({100, 100, 100}), after);
        QCOMPARE(changesIn(comparison), "new:added 1:removed");
        QCOMPARE(comparison.stepsBefore.at(2), nullptr);
        QCOMPARE(comparison.stepsBefore.at(3)->path, "2");
    }

    void otherInputsAndDevicesArePointedOut()
    {
        Profile after = smallProfile();
        after.run.inputs[0].text = "float32[8,4]";
        after.run.device = "cuda:0";
        QCOMPARE(notesIn(smallProfile(), after), "What differs: input float32[1,4] → float32[8,4]; device cpu (Test "
                                                 "CPU) → cuda:0 (Test CPU).");
    }

    void outputsAreComparedOnlyWhereTheyCanBe()
    {
        Profile before = smallProfile();
        before.outputSample = {3, 4};
        Profile after = before;
        QCOMPARE(notesIn(before, after), "The outputs are the same in 2 sampled values.");
        after.outputSample = {3, 4.5};
        QCOMPARE(notesIn(before, after), "The outputs moved by 10%, and by 0.5 at most, in 2 sampled values.");
        after.outputSample = {3, NAN};
        VERIFY_CONTAINS(notesIn(before, after), "infinities or NaNs");
        after.run.outputShapes = "1×2";
        VERIFY_CONTAINS(notesIn(before, after), "different shapes");
    }
};

REGISTER_TEST(ComparisonTest)

} // namespace lscope::test

#include "comparisontest.moc"
