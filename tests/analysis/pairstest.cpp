#include "analysis/experiments/comparison.h"
#include "measure/timedpasses.h"
#include "support/profiles.h"
#include "support/testing.h"

#include <random>

namespace lscope::test {

// Verdicts on passes that ran in turn, with made-up noise.
class PairsTest : public QObject
{
    Q_OBJECT

    using Times = std::vector<std::int64_t>;

    // The machine drifts by half, each pass varies by 3%, and one in ten is held up.
    static Verdict verdictUnderNoise(double factor, unsigned seed)
    {
        std::mt19937 random(seed);
        std::normal_distribution<double> normal(0, 0.03);
        std::array<Times, 2> ns;
        for (int pair = 0; pair < 150; ++pair) {
            const double drift = 1e6 * (1.25 + 0.25 * std::sin(pair / 15.0));
            for (std::size_t side = 0; side < 2; ++side)
                ns.at(side).push_back(std::llround(drift * (side == 0 ? 1 : factor) * (1 + normal(random))
                                                   * (random() % 10 == 0 ? 3 : 1)));
        }
        return pairedChange({ns[0]}, {ns[1]}).verdict();
    }

private slots:
    void fivePercentIsFoundAndNothingIsNot()
    {
        int found = 0;
        int alarms = 0;
        for (unsigned seed = 0; seed < 100; ++seed) {
            found += verdictUnderNoise(1.05, seed) == Verdict::Slower ? 1 : 0;
            alarms += verdictUnderNoise(1, seed) != Verdict::Same ? 1 : 0;
        }
        QCOMPARE_GE(found, 90);
        QCOMPARE_LE(alarms, 5);
    }

    void aSmallGainOfAScriptCountsOnlyIfItHoldsInSeveralProcesses()
    {
        const Times before(40, 1000);
        QCOMPARE(pairedTurns(before, Times(40, 970), 1, true).verdict(), Verdict::Same);
        QCOMPARE(pairedTurns(before, Times(40, 970), 4, true).verdict(), Verdict::Faster);
        QCOMPARE(pairedTurns(before, Times(40, 985), 100, true).verdict(), Verdict::Same);
    }

    void aGainThatNoiseHidesIsInDoubt()
    {
        const auto changeTo = [](std::int64_t ns, std::int64_t noise) {
            Times after;
            for (int turn = 0; turn < 41; ++turn)
                after.push_back(ns + noise * (turn - 20) / 20);
            return pairedTurns(Times(41, 1000), after, 4, true);
        };
        QVERIFY(changeTo(900, 400).isInDoubt());
        QVERIFY(!changeTo(900, 10).isInDoubt());  // it is decided
        QVERIFY(!changeTo(990, 400).isInDoubt()); // it never would be
    }

    void theIntervalLiesBetweenTwoOfTheRatios()
    {
        // Of nine, the second and the eighth hold the median 96 times in 100. Each end then moves out by 1.5%.
        const PairedChange change = pairedChange({Times(9, 100)}, {Times{150, 101, 110, 120, 130, 140, 160, 170, 900}});
        QCOMPARE(std::round(change.pct), 40);
        QCOMPARE(std::round(change.lowPct.value_or(0)), 8);
        QCOMPARE(std::round(change.highPct.value_or(0)), 73);
        QVERIFY(!change.isTight());
        QCOMPARE(pairedChange({Times(2, 100)}, {Times(2, 900)}).verdict(), Verdict::Same);
    }

    void oneThreadsWaitIsTakenOff()
    {
        const Times plain(20, 10'000'000);
        const Times heldUp(20, 16'000'000);
        const Times waits(20, 6'000'000);
        QCOMPARE(pairedChange({plain}, {heldUp, waits, true}).pct, 0);
        QCOMPARE(pairedChange({plain}, {heldUp, waits, false}).verdict(), Verdict::Slower);
    }

    void theSidesAlternate()
    {
        std::string order;
        const auto side = [&](char name, std::int64_t ns) {
            return TimedSide{[=, &order] {
                order += name;
                return TimedPass{ns};
            }};
        };
        const PairedChange change =
            timeInTurn(side('a', 200), side('b', 100), {.pairs = 4}, [](const char *, double) {});
        QCOMPARE(order, "abababab");
        QCOMPARE(change.verdict(), Verdict::Faster);
    }

    void separateRunsAllowForPageFaultsOnTheHost()
    {
        const auto verdictOn = [](const char *device) {
            std::array profiles{layeredProfile({80, 1000}), layeredProfile({580, 1000})};
            for (Profile &profile : profiles) {
                profile.run.device = device;
                profile.steps[0].memory.layerBytes = 800'000;
            }
            return rowAt(*compare(viewsOf(profiles[0]), viewsOf(profiles[1])).table, "0").change->verdict;
        };
        QCOMPARE(verdictOn("cpu"), Verdict::Same);
        QCOMPARE(verdictOn("cuda:0"), Verdict::Slower);
    }

    void onlyProfilesOfOneRunArePaired()
    {
        Profile before = layeredProfile({1000, 1000, 8000});
        Profile after = layeredProfile({1000, 1400, 8000});
        before.run.pairing = "one";
        after.run.pairing = "another";
        QCOMPARE(compare(viewsOf(before), viewsOf(after)).verdict, Verdict::Same);
        after.run.pairing = "one";
        const Comparison comparison = compare(viewsOf(before), viewsOf(after));
        VERIFY_CONTAINS(resultText(comparison), "(+4.0%, between +2.5% and +5.6% over 9 pairs of passes): slower.");
        QCOMPARE(rowAt(*comparison.table, "").change->verdict, Verdict::Slower);
        QCOMPARE(rowAt(*comparison.table, "0").change->verdict, Verdict::Same);
        QCOMPARE(rowAt(*comparison.table, "1").change->verdict, Verdict::Slower);
    }
};

REGISTER_TEST(PairsTest)

} // namespace lscope::test

#include "pairstest.moc"
