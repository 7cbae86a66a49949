#include "analysis/experiments/comparison.h"
#include "analysis/experiments/tuning.h"
#include "analysis/findings/findings.h"
#include "analysis/tables/summary.h"
#include "base/strings.h"
#include "report/report.h"
#include "support/measuring.h"

#include <sched.h>

#include <thread>

namespace lscope::test {

// A busy machine, and rows that do not add up to the headline.
class LoadTest : public QObject
{
    Q_OBJECT

    static constexpr std::int64_t ms = 1'000'000;

    // Nine passes over layers of 1, 1 and 4 ms.
    static Profile quiet()
    {
        Profile profile = layeredProfile({1000, 1000, 4000});
        profile.preemptions = {std::vector<std::int64_t>(9), std::vector<std::int64_t>(9), {}};
        return profile;
    }

    // Another program takes 3 ms out of the step, and out of the plain pass beside it.
    static void preempt(Profile &profile, std::size_t pass, std::size_t step)
    {
        profile.stepTimes.ns[3 * pass + step] += 3 * ms;
        profile.preemptions.samples.push_back(static_cast<std::int64_t>(3 * pass + step));
        for (auto *passes : {&profile.hookedPassNs, &profile.plainPassNs, &profile.preemptions.hookedWaitNs,
                             &profile.preemptions.plainWaitNs})
            (*passes)[pass] += 3 * ms;
    }

    // The first layer in six passes of nine, and the last in all.
    static Profile busy()
    {
        Profile profile = quiet();
        for (std::size_t pass = 0; pass < 9; ++pass) {
            if (pass < 6)
                preempt(profile, pass, 0);
            preempt(profile, pass, 2);
        }
        return profile;
    }

private slots:
    void disturbedSamplesAreLeftOutWhereOthersRemain()
    {
        const Views views = viewsOf(busy());
        for (const View view : {View::Calls, View::Tree, View::Layers}) {
            QCOMPARE(rowAt(*views.table(view), "0").timeNs, ms);
            QCOMPARE(rowAt(*views.table(view), "2").timeNs, 7 * ms);
            QCOMPARE(rowAt(*views.table(view, Values::Total), "0").timeNs, 27 * ms);
        }
        const Summary summary = summaryOf(views);
        VERIFY_CONTAINS(summary.warnings.at(0),
                        "busy: the model's threads waited for a CPU core for 45% of their time");
        VERIFY_CONTAINS(summary.warnings.at(0), "1 call had none");
        VERIFY_CONTAINS(summary.whyRowsDiffer, "add up to 9.00 ms and a pass takes 12.0 ms: the machine was busy");
        QCOMPARE(findingsOf(views).at(0).links.at(0).label, "2");
    }

    void theHeadlineComesFromUndisturbedPasses()
    {
        Profile profile = quiet();
        for (std::size_t pass = 0; pass < 6; ++pass)
            preempt(profile, pass, 1);
        const Summary summary = summaryOf(viewsOf(profile));
        QCOMPARE(summary.plainPass.median, 6 * ms);
        QVERIFY(summary.wasBusy);
        QCOMPARE(summary.whyRowsDiffer, "");
    }

    void theWaitIsSharedAmongTheThreads()
    {
        Profile profile = busy();
        profile.run.threads = 3;
        VERIFY_CONTAINS(summaryOf(viewsOf(profile)).warnings.at(0), "for 15% of their time");
    }

    void scriptsTimedInTurnOnABusyMachineSaySo()
    {
        for (Profile profile : {quiet(), busy()}) {
            profile.run.isRecording = true;
            profile.run.pairing = "same";
            profile.run.turnsNs.assign(10, ms);
            const Tuning tuning{.rows = {{.name = "none"}, {.changes = {"bfloat16"}, .speedup = 1}},
                                .isFinished = true,
                                .original = std::make_shared<const Profile>(profile)};
            const bool wasBusy = !profile.preemptions.samples.empty();
            QCOMPARE(contains(conclusionOf(tuning), busyTurnsNote), wasBusy);
            QCOMPARE(contains(joined(notesOf(compare(viewsOf(profile), viewsOf(profile))), " "), busyTurnsNote),
                     wasBusy);
        }
    }

    void aChangeIsNotGivenUpBecauseTheMachineWasBusy()
    {
        const Profile quick = layeredProfile({100, 100, 400});
        QVERIFY(isFarSlower(quick, quiet()));
        QVERIFY(!isFarSlower(quick, busy()));
    }

    void oneAccidentIsNoBusyMachine()
    {
        Profile profile = quiet();
        preempt(profile, 4, 1);
        QVERIFY(summaryOf(viewsOf(profile)).warnings.empty());
    }

    void noVerdictThatTheLoadCouldExplain()
    {
        for (const Comparison &comparison :
             {compare(viewsOf(busy()), viewsOf(quiet())), compare(viewsOf(quiet()), viewsOf(busy()))}) {
            QCOMPARE(comparison.verdict, Verdict::Same);
            for (const Row &row : comparison.table->rows)
                QCOMPARE(row.change->verdict, Verdict::Same);
            VERIFY_CONTAINS(resultText(comparison), "no verdict");
            VERIFY_CONTAINS(joined(notesOf(comparison), " "), "The machine was busy during the");
        }
    }

    void aChangeThatTheLoadCannotExplainKeepsItsVerdict()
    {
        QCOMPARE(compare(viewsOf(layeredProfile({10'000, 10'000, 40'000})), viewsOf(busy())).verdict, Verdict::Faster);
        QCOMPARE(compare(viewsOf(layeredProfile({100, 100, 400})), viewsOf(busy())).verdict, Verdict::Slower);
    }

    void aGapBetweenRowsAndHeadlineIsExplained()
    {
        Profile hooks = quiet();
        QCOMPARE(summaryOf(viewsOf(hooks)).whyRowsDiffer, "");
        hooks.plainPassNs.assign(9, 5 * ms);
        for (const char *view : {"", "tree", "summary"})
            VERIFY_CONTAINS(report(viewsOf(hooks), {.view = view}), "from the passes with hooks, which took 6.00 ms");

        Profile uneven = quiet(); // each pass is slow in another layer
        for (std::size_t pass = 0; pass < 9; ++pass)
            uneven.stepTimes.ns[3 * pass + pass % 3] += ms;
        uneven.plainPassNs = uneven.hookedPassNs = std::vector(9, 7 * ms);
        VERIFY_CONTAINS(summaryOf(viewsOf(uneven)).whyRowsDiffer, "each row is a separate median");
    }

    void aRivalOnTheSameCoreIsSeen()
    {
        cpu_set_t all{};
        cpu_set_t one{};
        sched_getaffinity(0, sizeof all, &all);
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof one, &one);
        const auto unpin = qScopeGuard([&] { sched_setaffinity(0, sizeof all, &all); });
        const std::jthread rival([](const std::stop_token &stop) {
            while (!stop.stop_requested()) {
            }
        });
        const Views views = measured("analyzer", quick({"8x3x32x32"}));
        if (views.profile().preemptions.plainWaitNs.empty())
            QSKIP("This kernel keeps no scheduler statistics.");
        QVERIFY(summaryOf(views).wasBusy);
        QVERIFY(!views.profile().preemptions.samples.empty());
    }
};

REGISTER_TEST(LoadTest)

} // namespace lscope::test

#include "loadtest.moc"
