#include "base/strings.h"
#include "profile/profilefile.h"
#include "report/report.h"
#include "report/textsections.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "support/testing.h"

namespace lscope::test {

// The views of a recording, and of some steps alone.
class RecordingTest : public QObject
{
    Q_OBJECT

    static std::string csv(const Views &views, const std::string &view, std::vector<std::string> columns,
                           std::optional<StepNumbers> steps = {})
    {
        std::string text =
            report(views, {.view = view, .format = Format::Csv, .columns = std::move(columns), .steps = steps});
        std::erase(text, '\r');
        return text.substr(text.find('\n') + 1);
    }

    static std::string findingOf(const Script &script, FindingKind kind)
    {
        const std::vector<Finding> findings = findingsOf(viewsOf(script.profile()));
        const auto found = std::ranges::find(findings, kind, &Finding::kind);
        return found == findings.end() ? "" : found->text;
    }

private slots:
    void aPassIsTheTypicalIterationAndTheTotalHasAll()
    {
        Script script = trainingScript(3);
        script.layer(Script::First, 900'000); // outside any iteration
        const Views views = viewsOf(script.profile());
        const auto figures = [&](Values values) {
            const Row &row = rowAt(*views.table(View::Tree, values), "first");
            return std::array{row.calls, row.timeNs, row.macs, row.backwardTimeNs, row.backwardMacs};
        };
        QCOMPARE(figures(Values::Pass), (std::array<Figure, 5>{1, 10'000, 24, 20'000, 48}));
        QCOMPARE(figures(Values::Total), (std::array<Figure, 5>{4, 930'000, 96, 60'000, 144}));
        QCOMPARE(summaryOf(views).plainPass.median, 105'000);
        QCOMPARE(summaryOf(views).rowsTimeNs, 105'000);
    }

    void operatorsKeepBackwardApartAndAddUp()
    {
        QCOMPARE(csv(viewsOf(trainingScript().profile()), "ops",
                     {"op", "calls", "time_ns", "macs", "backward_calls", "backward_time_ns", "backward_macs"}),
                 "aten::mm,2,30000,48,4,60000,96\naten::sum,1,1000,0,,,\n(between operators),,12000,,,2000,\n");
    }

    void rangesTellTheStretches()
    {
        QCOMPARE(
            csv(viewsOf(trainingScript(1).profile()), "ranges",
                {"kind", "name", "first_no", "last_no", "time_ns", "macs", "peak_bytes", "input_shapes"}),
            "iteration,1,1,8,105000,144,2100,2×3\ndata,DataLoader,1,1,5000,0,1100,\ncall,Net,2,3,30000,48,1100,2×3\n"
            "backward,,5,7,62000,96,2100,\noptimizer,Adam,8,8,7000,0,2100,\n");
    }

    void aUsersRangeHasItsOwnTime()
    {
        Script script;
        script.call(Script::First)
            .product(1000)
            .wait(10)
            .range("mine")
            .wait(20)
            .product(2000)
            .wait(30)
            .rangeDone()
            .wait(40)
            .product(4000)
            .leave();
        VERIFY_CONTAINS(csv(viewsOf(script.profile()), "ranges", {"kind", "name", "time_ns", "macs"}),
                        "user,mine,2050,24\n");
    }

    void stepsSumAPartOfARecording()
    {
        const Views views = viewsOf(trainingScript().profile());
        QCOMPARE(csv(views, "layers", {"path", "calls", "time_ns", "macs"}, StepNumbers{2, 10}),
                 "first,2,20000,48\nblock.fc,1,20000,24\n(data),1,5000,0\n(other),0,1000,0\n(optimizer),1,7000,0\n");
        QCOMPARE(csv(views, "calls", {"no", "macs"}, StepNumbers{6, 7}), "6,48\n7,48\n");
        VERIFY_CONTAINS(csv(views, "summary", {}, StepNumbers{2, 3}), "\ntime_ns,30000\n");
        QCOMPARE(csv(views, "peak", {"bytes"}, StepNumbers{2, 3}), "100\n1000\n");
    }

    void stepsSumAPartOfAFilesPass()
    {
        const Views views = viewsOf(smallProfile());
        QCOMPARE(csv(views, "layers", {"path", "calls", "time_ns", "macs"}, StepNumbers{3, 99}),
                 "block,1,50,0\nblock.fc,1,200,700\n'=head,1,250,100\n");
        QCOMPARE(csv(views, "ranges", {"kind", "first_no", "last_no", "macs"}), "iteration,1,5,6500\ncall,1,5,6500\n");
        VERIFY_CONTAINS(problemOf([&] { views.between(6, 9); }).hint, "from 1 to 5");
    }

    void stepsAreReadAsPeopleTypeThem()
    {
        const auto read = [](const char *text) {
            return std::pair(parseStepNumbers(text).first, std::min<std::int64_t>(parseStepNumbers(text).last, 99));
        };
        using Pair = std::pair<std::int64_t, std::int64_t>;
        QCOMPARE((std::array{read(" 3 .. 07"), read("3.."), read("..7"), read("5")}),
                 (std::array{Pair{3, 7}, Pair{3, 99}, Pair{1, 7}, Pair{5, 5}}));
        for (const char *text : {"", "a..b", "3-7", "-1..2", "7..3", "1...2", "99999999999999999999"})
            QCOMPARE(problemOf([&] { parseStepNumbers(text); }).kind, ProblemKind::Usage);
    }

    void aSlowLoaderAndALeakAreFound()
    {
        QCOMPARE(findingOf(trainingScript(4), FindingKind::DataWait), "");
        QCOMPARE(findingOf(trainingScript(4), FindingKind::Growth), "");
        Script script;
        for (std::int64_t iteration = 1; iteration <= 4; ++iteration) {
            script.range("enumerate(DataLoader)#x")
                .wait(3000)
                .rangeDone()
                .call(Script::First)
                .wait(500)
                .free(99)
                .allocate(99, 90'000)
                .leave();
            script.call(Script::Fc).wait(500).allocate(iteration, 2048).leave().endIteration();
        }
        VERIFY_CONTAINS(findingOf(script, FindingKind::DataWait), "75%");
        VERIFY_CONTAINS(findingOf(script, FindingKind::Growth),
                        "2.00 KiB on average, with the largest part allocated by block.fc");
    }

    void aGrowingCacheOutweighsSmallThingsThatAreKept()
    {
        Script script;
        for (std::int64_t iteration = 1; iteration <= 4; ++iteration) {
            script.call(Script::First).wait(500).allocate(iteration, 8).leave();
            script.call(Script::Fc).wait(500).allocate(100 + iteration, 4096 * iteration).free(99 + iteration);
            script.leave().endIteration();
        }
        VERIFY_CONTAINS(findingOf(script, FindingKind::Growth), "allocated by block.fc");
    }

    void runningOutOfMemoryShowsThatMomentRatherThanThePeak()
    {
        Script script;
        script.call(Script::First).allocate(1, 9000).free(1).allocate(2, 2048).leave().call(Script::Fc).op("aten::mm");
        Profile profile = script.profile();
        profile.run.outcome = Outcome::OutOfMemory;
        profile.run.failedPath = "block.fc";
        profile.run.requestedBytes = 1 << 20;
        const Views views = viewsOf(profile);
        QCOMPARE(csv(views, "peak", {"path", "bytes"}), "first,2048\n");
        QCOMPARE(outcomeText(views),
                 "Out of memory in block.fc, which asked for 1.00 MiB. In use were 2.00 KiB: activations 2.00 KiB. "
                 "The largest owners: first 2.00 KiB (activation).");
    }

    void aRecordingIsSavedWhole()
    {
        const Profile profile = trainingScript().profile();
        const Views saved = viewsOf(decodeProfile(encodeProfile(profile), "x"));
        for (const std::string &view : viewNames())
            QCOMPARE(csv(saved, view, {}), csv(viewsOf(profile), view, {}));
        Profile overlapping = profile;
        std::ranges::find(overlapping.ranges, RangeKind::Iteration, &Range::kind)->steps.end = 9;
        VERIFY_CONTAINS(problemOf([&] { decodeProfile(encodeProfile(overlapping), "x"); }).message, "damaged");
    }
};

REGISTER_TEST(RecordingTest)

} // namespace lscope::test

#include "recordingtest.moc"
