#include "analysis/experiments/ranks.h"
#include "base/strings.h"
#include "measure/collectivewaits.h"
#include "measure/profileof.h"
#include "report/report.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "support/testing.h"
#include "support/traces.h"

namespace lscope::test {

// Waits for collectives, and the ranks that cause them.
class RanksTest : public QObject
{
    Q_OBJECT

    static std::vector<Rank> jobOf(const std::vector<std::int64_t> &lateNs)
    {
        RankTable table;
        for (std::size_t rank = lateNs.size(); rank-- > 0;)
            table.add("file", viewsOf(rankProfile(static_cast<std::int64_t>(rank), lateNs[rank])));
        return table.rows().ranks;
    }

private slots:
    void aWaitAfterTheLastNodeIsBackwardCommunication()
    {
        const Views views = viewsOf(rankProfile(0));
        QCOMPARE(rowAt(*views.table(View::Tree), communicationPath).backwardTimeNs, 7'000'000);
        QCOMPARE(rowAt(*views.table(View::Tree), "block.fc").backwardTimeNs, 1'000'000);
        QVERIFY(!contains(report(views, {.view = "ops"}), "copy_"));
    }

    void aWaitInsideALayerIsNotItsOwnAndEndsWithTheCollective()
    {
        Script script;
        script.call(Script::First).op("c10d::_allgather_base_").done().onThread(1).range("gloo:all_gather");
        script.wait(3'000'000).rangeDone().onThread(0).wait(5'000'000).product(1000).leave();
        Capture capture = script.capture();
        addCollectiveWaits(capture);
        const Views views = viewsOf(profileOf(capture));
        QCOMPARE(rowAt(*views.table(View::Tree), communicationPath).timeNs, 3'000'000);
        QCOMPARE(rowAt(*views.table(View::Tree), "first").timeNs, 5'001'000);
    }

    void aTraceHasItsWaitsToo()
    {
        TraceScript trace;
        trace.step(1, 0, 5000).op("aten::relu", 0, 100).op("c10d::allreduce_", 100, 110).op("aten::relu", 4000, 5000);
        trace.onThread(101).span("user_annotation", "gloo:all_reduce", 120, 3990);
        QCOMPARE(rowAt(*viewsOf(trace.profile()).table(View::Tree), communicationPath).timeNs, 3'900'000);
    }

    void theStragglerIsNamedWithItsModule()
    {
        const std::vector<Rank> ranks = jobOf({0, 0, 5'000'000, 100'000});
        VERIFY_CONTAINS(report(ranks, {.format = Format::Csv}),
                        "\r\n1,10000000,7000000,0,,,,,done,file\r\n"
                        "2,10000000,2000000,0,straggler,block.fc,forward,5000000,");
        QCOMPARE(conclusionOf(ranks),
                 "Rank 2 is the straggler: it takes 5.00 ms longer than the others in block.fc, mostly forward.");
        QVERIFY(jobOf({0, 5'000'000}).at(1).isStraggler && !jobOf({0, 5'000'000}).at(0).isStraggler);
        VERIFY_CONTAINS(conclusionOf(jobOf({4'000'000, 0, 0, 0, 5'000'000})), "Rank 4 is the slowest of 2 stragglers");
        VERIFY_CONTAINS(conclusionOf(jobOf({0, 4'800'000, 5'000'000})), "Rank 2 is the slowest of 2 stragglers");
    }

    void noRankIsBlamedWithoutEvidence()
    {
        VERIFY_CONTAINS(conclusionOf(jobOf({0, 900'000, 0})), "No rank delays the others");
        VERIFY_CONTAINS(conclusionOf(jobOf({0})), "cannot tell which rank");
        RankTable table;
        table.add("a", viewsOf(rankProfile(0)));
        table.add("b", viewsOf(rankProfile(0)));
        table.add("c", viewsOf(smallProfile()));
        QCOMPARE(table.rows().ranks.front().waitingNs, Figure());
        VERIFY_CONTAINS(conclusionOf(table.rows().ranks), "Rank 0 appears twice");
    }
};

REGISTER_TEST(RanksTest)

} // namespace lscope::test

#include "rankstest.moc"
