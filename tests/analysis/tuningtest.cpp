#include "analysis/experiments/tuning.h"
#include "base/strings.h"
#include "report/report.h"
#include "support/profiles.h"
#include "support/testing.h"

namespace lscope::test {

// What is tried, in which order, and how it is ranked. The attempts are made up.
class TuningTest : public QObject
{
    Q_OBJECT

    static Profile convolving()
    {
        return ratedProfile({{"aten::conv2d", 500, 40'000'000, 1000}, {"aten::linear", 500, 40'000'000, 1000}});
    }

    // Each change multiplies the time by its factor, and takes ten seconds to try. int8 spoils the outputs.
    static Tuning tuned(double seconds, bool canCompile = false)
    {
        const std::map<std::string, double> factors{
            {"channels-last", 0.8}, {"bfloat16", 0.5}, {"int8", 0.25}, {"threads=2", 1}, {"compile", 0.9}};
        const auto attempt = [&](const Changes &changes, double) {
            seconds -= 10;
            double factor = 1;
            for (const std::string &change : changes)
                factor *= factors.at(change);
            if (changes == Changes{"compile"})
                throw Error("No compiler.", "");
            const double pct = 100 * (factor - 1);
            return Attempt{{pct, pct - 2, pct + 2, 30}, 4096, {changes.front() == "int8" ? 40 : 0.5}};
        };
        return tune({convolving(), 2, canCompile, [&] { return seconds; }, attempt});
    }

    static std::string namesOf(const std::vector<TuningRow> &rows)
    {
        return joined(rows, " ", [](const TuningRow &row) { return row.name; });
    }

private slots:
    void onlyChangesThatApplyAreTried()
    {
        Profile profile = convolving();
        QCOMPARE(joined(candidatesFor(profile, 8), " "), "bfloat16 int8 channels-last float16 threads=8 threads=4");
        profile.run.device = "cuda:0";
        QCOMPARE(joined(candidatesFor(profile, 8), " "), "bfloat16 tf32 channels-last cudnn-benchmark float16");
        Profile narrow = ratedProfile({{"aten::linear", 500, 1000, 1000, "bfloat16"}});
        narrow.run.threads = 4;
        QCOMPARE(joined(candidatesFor(narrow, 4), " "), "threads=2");
    }

    void theWinnersAreTriedTogetherAndAllAreRanked()
    {
        const Tuning tuning = tuned(100);
        const std::vector<TuningRow> rows = rankedRows(tuning);
        QCOMPARE(namesOf(rows), "channels-last+bfloat16 bfloat16 channels-last none threads=2 int8 float16");
        QCOMPARE(rows[0].timeNs, 400'000);
        QCOMPARE(rows[5].outcome, "This change alters the outputs too much.");
        VERIFY_CONTAINS(rows[6].outcome, "no fast float16 matrix multiplications");
        QCOMPARE(conclusionOf(tuning),
                 "channels-last+bfloat16 makes it 2.50 times as fast, and changes the outputs by 0.5%.");
        VERIFY_CONTAINS(report(tuning, {.format = Format::Csv}), "\r\nnone,1000000,1");
    }

    void compilingComesLastAndMayFail()
    {
        const Tuning tuning = tuned(100, true);
        QVERIFY(namesOf(tuning.rows).ends_with("channels-last+bfloat16 channels-last+bfloat16+compile compile"));
        QCOMPARE(tuning.rows.back().outcome, "No compiler.");
        QCOMPARE(tuning.rows.back().timeNs, Figure());
    }

    void nothingStartsOnceTheTimeIsUp()
    {
        const Tuning tuning = tuned(15);
        QCOMPARE(std::ranges::count(tuning.rows, std::string(timeIsUp), &TuningRow::outcome), 3);
        QCOMPARE(bestOf(tuning)->name, "bfloat16");
    }

    void aSearchThatMeasuredNothingDoesNotSayThatNothingHelps()
    {
        VERIFY_CONTAINS(conclusionOf(tuned(0)), "No change could be measured.");
    }

    void aScriptTooSlowToBeTimedIsNotCalledTheSame()
    {
        const auto recorded = [](std::int64_t microseconds) {
            Profile profile = layeredProfile({microseconds});
            profile.run.isRecording = true;
            return std::make_shared<const Profile>(std::move(profile));
        };
        TuningRow row;
        fillIn(row, {.time = {.pct = 900}, .before = recorded(100), .after = recorded(1000)}, 100'000);
        QCOMPARE(row.verdict, Verdict::Slower);
        VERIFY_CONTAINS(row.outcome, "far slower in its recording");
    }

    void theCodeConvertsJustTheInputsThatNeedIt()
    {
        const Run two{.inputs = {{"image", "float32[1,3,8,8]"}, {"ids", "int64[1,8]"}, {"x; evil()", "float32[4]"}}};
        QCOMPARE(codeFor({"bfloat16", "threads=2"}, two),
                 "model = model.to(torch.bfloat16); image = image.to(torch.bfloat16); torch.set_num_threads(2)");
        QCOMPARE(
            codeFor({"channels-last"}, {.inputs = {{"input", "float32[1,2,4,4,4]"}}}),
            "model = model.to(memory_format=torch.channels_last_3d); x = x.to(memory_format=torch.channels_last_3d)");
    }
};

REGISTER_TEST(TuningTest)

} // namespace lscope::test

#include "tuningtest.moc"
