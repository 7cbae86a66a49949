#include "analysis/findings/findings.h"
#include "analysis/tables/lineviews.h"
#include "analysis/tables/links.h"
#include "analysis/tables/summary.h"
#include "measure/profileof.h"
#include "profile/profilefile.h"
#include "report/report.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "support/testing.h"
#include "support/traces.h"

namespace lscope::test {

// Lines, functions and totals, from made-up events.
class LinesTest : public QObject
{
    Q_OBJECT

    using enum Script::Path;
    static constexpr std::int64_t us = 1000;

    // Location n is the line a.py:n. Each call and operator takes the next of `lines`, where 0 is none.
    static Capture located(const Script &script, const std::vector<LocationId> &lines)
    {
        Capture capture = script.capture();
        for (int number = 1; number < 10; ++number) {
            const std::string line = std::format("a.py:{}", number);
            capture.locations.push_back({line, "main", line, "main", "a.py:1"});
        }
        auto next = lines.begin();
        for (Event &event : capture.events) {
            if ((event.kind == Event::Kind::CallBegin || event.kind == Event::Kind::OperatorBegin)
                && next != lines.end())
                event.text = *next++;
        }
        return capture;
    }

    static std::string csvOf(const Profile &profile, const std::string &view, std::vector<std::string> columns)
    {
        std::string csv =
            report(viewsOf(profile), {.view = view, .format = Format::Csv, .columns = std::move(columns)});
        std::erase(csv, '\r');
        return csv.substr(csv.find('\n') + 1);
    }

private slots:
    void backwardGoesToTheLineThatCausedIt()
    {
        Script script;
        script.layer(First, 10 * us).product(5 * us);
        script.node(1).product(7 * us).nodeDone().node(0).product(20 * us).nodeDone().node(-1).wait(us).nodeDone();
        const Profile profile = profileOf(located(script.endIteration(), {2, 0, 3}));
        QCOMPARE(csvOf(profile, "lines", {"source", "total_time_ns", "backward_time_ns", "operators", "total_macs"}),
                 "a.py:2,31000,21000,1,48\na.py:3,12000,7000,1,48\n");
    }

    void samplesDivideTheTimeBetweenOperators()
    {
        Capture capture = located(
            Script().product(us).wait(9000 * us).product(us).wait(50 * us).product(us).endIteration(), {1, 4, 5});
        capture.samples = {{2001 * us, 2}, {8001 * us, 3}};
        QCOMPARE(csvOf(profileOf(capture), "lines", {"source", "total_time_ns"}),
                 "a.py:3,7000000\na.py:2,2000000\na.py:5,51000\na.py:1,1000\na.py:4,1000\n");
    }

    void aGapBetweenTwoSamplesGoesWithItsLike()
    {
        Script script;
        for (int turn = 0; turn < 4; ++turn)
            script.product(us).wait(499 * us);
        Capture capture = located(script.product(us).endIteration(), {1, 1, 1, 1, 1});
        capture.samples = {{1300 * us, 7}};
        QCOMPARE(csvOf(profileOf(capture), "lines", {"source", "total_time_ns"}), "a.py:7,1996000\na.py:1,5000\n");
    }

    void aWaitForWorkersIsDividedAmongWhatTheyDid()
    {
        Script script;
        script.product(us).range("enumerate(DataLoader)#x").wait(4000 * us).rangeDone().layer(First, us).endIteration();
        Capture capture = located(script, {1, 1});
        std::ranges::find(capture.events, Event::Kind::RangeBegin, &Event::kind)->flags = Event::HasWorkers;
        capture.locations.push_back({.source = "PIL/Image.py:9", .function = "convert", .transform = "Jitter"});
        capture.workerTimes = {{300, 10}, {100, 6}};
        capture.run.loaderWorkers = 2;
        capture.run.hasWorkerSamples = true;
        capture.run.transformLines = {{"Jitter", "a.py:8"}};
        const Profile profile = profileOf(capture);
        QCOMPARE(csvOf(profile, "loader", {"transform", "function", "total_time_ns"}),
                 "Jitter,convert,3000000\n,main,1000000\n");
        QCOMPARE(csvOf(profile, "lines", {"source", "total_time_ns"}), "a.py:1,3002000\na.py:6,1000000\n");
        const Finding wait = findingsOf(viewsOf(profile)).front();
        QCOMPARE(wait.source, "a.py:8");
        VERIFY_CONTAINS(wait.text, "with num_workers=2. The costliest part is Jitter at a.py:8: 75% of the wait.");
    }

    void whatHappensOnlyInTheFirstIterationIsNoFinding()
    {
        for (const int slowTurn : {0, 1}) {
            Script script;
            for (int turn = 0; turn < 4; ++turn) {
                const std::int64_t ns = turn == slowTurn ? 50'000 * us : us;
                script.range("enumerate(DataLoader)#x").wait(ns).rangeDone().product(us).wait(ns).product(us);
                script.layer(First, 1000 * us).endIteration();
            }
            const std::vector<Finding> findings =
                findingsOf(viewsOf(profileOf(located(script, {1, 2, 3, 0, 1, 2, 3}))));
            for (const FindingKind kind : {FindingKind::DataWait, FindingKind::HotLine})
                QCOMPARE(std::ranges::count(findings, kind, &Finding::kind), slowTurn);
        }
    }

    void totalsAreMeansThatAddUpInEveryView()
    {
        Script script;
        script.hold(1, 4096);
        for (const std::int64_t ns : {10 * us, 10 * us, 70 * us})
            script.call(First)
                .op("aten::relu")
                .allocate(ns, 512)
                .wait(ns)
                .done()
                .leave()
                .layer(Fc, 30 * us)
                .free(ns)
                .endIteration();
        Capture capture = located(script, {1, 0, 2, 0, 1, 0, 2, 0, 1, 0, 2, 0});
        capture.run.mode = Mode::Inference;
        const Views views = viewsOf(profileOf(capture));
        QCOMPARE(summaryOf(views).timeNs, 60 * us);
        for (const View view :
             {View::Layers, View::Types, View::Operators, View::Mixed, View::Lines, View::Functions}) {
            Row sum;
            double pct = 0;
            for (const Row &row : views.table(view)->rows) {
                add(sum.totalTimeNs, row.totalTimeNs);
                add(sum.totalMacs, row.totalMacs);
                add(sum.heldBytes, row.heldBytes);
                pct += row.totalPct.value_or(0);
            }
            QCOMPARE(sum.totalTimeNs, 60 * us);
            QCOMPARE(sum.totalMacs, 24);
            QCOMPARE(pct, 100.0);
            QCOMPARE(sum.heldBytes, views.table(view)->isByOperator() ? Figure() : Figure(4096 + 512));
        }
        const Row &first = views.table(View::Tree)->rows[First];
        QCOMPARE(std::tuple(first.timeNs, first.totalTimeNs, first.totalPct), std::tuple(10 * us, 30 * us, 50.0));
    }

    void aLayerAndItsLineLeadToEachOther()
    {
        const Views views =
            viewsOf(profileOf(located(Script().layer(First, us).layer(Fc, 2 * us).endIteration(), {1, 0, 2})));
        const Table &lines = *views.table(View::Lines);
        const Row &line = lines.rows.at(rowOf(lines, {Subject::Kind::Module, First}));
        QCOMPARE(line.source, "a.py:1");
        QCOMPARE(stepsOf(lines, line.subject), (std::vector<StepSpan>{{0, 1}}));
    }

    void linesSurviveAFileAndWrongIndicesDoNot()
    {
        Profile profile = profileOf(located(Script().layer(First, us).endIteration(), {3}));
        QCOMPARE(csvOf(decodeProfile(encodeProfile(profile), "x"), "lines", {"source", "total_time_ns"}),
                 "a.py:3,1000\n");
        profile.lineTimes.front().location = 10;
        QVERIFY(!isConsistent(profile));
    }

    void aTraceGivesFunctionsAndTheIdleTimeAfterEachSync()
    {
        TraceScript trace;
        trace.span("python_function", "train.py(3): main", 0, 1000);
        trace.span("python_function", "train.py(20): accuracy", 100, 900);
        trace.span("python_function", "torch/_tensor.py(5): __format__", 100, 520);
        trace.op("aten::relu", 10, 50).launch(20).kernel("relu", 30, 500);
        trace.op("aten::item", 110, 510).launch(120, "cudaStreamSynchronize");
        trace.op("aten::relu", 910, 950).launch(920).kernel("relu", 920, 930);
        const Profile profile = trace.profile();
        QCOMPARE(csvOf(profile, "functions", {"function", "source", "total_time_ns", "syncs", "sync_idle_ns"}),
                 "main,train.py:3,540000,0,\naccuracy,train.py:20,400000,1,420000\n");
        QCOMPARE(csvOf(profile, "lines", {"source"}), "");
        const std::vector<Finding> findings = findingsOf(viewsOf(profile));
        const auto sync = std::ranges::find(findings, FindingKind::Sync, &Finding::kind);
        QVERIFY(sync != findings.end());
        VERIFY_CONTAINS(sync->text, "accuracy makes the CPU wait for the GPU once, in aten::item.");
        QCOMPARE(sync->gainNs, 390 * us);
    }

    void aSourceIsShortenedToWhatTellsItApart()
    {
        QCOMPARE(shortSource("/home/a/train.py:41"), "train.py:41");
        QCOMPARE(shortSource("/v/lib/site-packages/PIL/Image.py:9"), "PIL/Image.py:9");
        QCOMPARE(shortSource("/home/a/nets/__init__.py:2"), "nets/__init__.py:2");
        QCOMPARE(shortSource(""), "");
    }
};

REGISTER_TEST(LinesTest)

} // namespace lscope::test

#include "linestest.moc"
