#include "analysis/experiments/fitting.h"
#include "base/error.h"
#include "base/strings.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "support/testing.h"

namespace lscope::test {

// The changes to a script, their code, and the search for those that make it fit. The runs are made up.
class FittingTest : public QObject
{
    Q_OBJECT

    int m_runs = 0;

    static Profile training()
    {
        Profile profile = transformerProfile();
        profile.run.mode = Mode::Training;
        return profile;
    }

    static ScriptFacts plainFacts()
    {
        return {.loaderSource = "/a/train.py:3",
                .optimizerSource = "/a/train.py:5",
                .callSource = "/a/train.py:8",
                .loopSource = "/a/train.py:9",
                .modelSource = "/a/train.py:5",
                .modelName = "net",
                .fusable = "AdamW"};
    }

    // It needs 1,000,000 bytes. Each checkpointed block saves 20,000, and a fused optimiser 100,000.
    Tuning fitted(std::int64_t limit, const std::string &failing = {})
    {
        m_runs = 0;
        const auto record = [&](const Changes &changes, bool isLimited) {
            ++m_runs;
            Profile profile = training();
            profile.run.allocatedBytes = 1'000'000;
            for (const std::string &change : changes) {
                if (change == failing)
                    throw Error("The script failed.", "");
                const std::string_view last = split(change, contains(change, "-") ? '-' : '.').back();
                profile.run.allocatedBytes -= change == "fused-optimizer" ? 100'000
                                              : last == "*"               ? 30 * 20'000
                                                                          : (std::stoi(std::string(last)) + 1) * 20'000;
            }
            profile.run.outcome =
                isLimited && profile.run.allocatedBytes > limit ? Outcome::OutOfMemory : Outcome::Done;
            return std::make_shared<const Profile>(std::move(profile));
        };
        return makeItFit({record({}, true), plainFacts(), limit, record});
    }

    static std::string namesThatFit(const Tuning &tuning)
    {
        std::vector<TuningRow> rows = tuning.rows;
        std::erase_if(rows, [](const TuningRow &row) { return row.fits != true; });
        return joined(rows, " ", [](const TuningRow &row) { return row.name; });
    }

private slots:
    void itFindsTheFewestBlocksInFewRuns()
    {
        QCOMPARE(namesThatFit(fitted(750'000)),
                 "checkpoint=layers.* checkpoint=layers.0-12 fused-optimizer+checkpoint=layers.0-7");
        QVERIFY2(m_runs <= 10, std::to_string(m_runs).c_str());
        QCOMPARE(namesThatFit(fitted(990'000)), "fused-optimizer checkpoint=layers.* checkpoint=layers.0");
    }

    void whatFitsAlreadyComesFirst()
    {
        const Tuning tuning = fitted(1'000'000);
        QCOMPARE(rankedRows(tuning).front().name, "none");
        QVERIFY(bestOf(tuning) == nullptr);
        QCOMPARE(conclusionOf(tuning), "It fits in 977 KiB as it is, and needs 977 KiB.");
    }

    void changesAreCombinedWhereNoneIsEnoughAlone()
    {
        QCOMPARE(namesThatFit(fitted(350'000)),
                 "fused-optimizer+checkpoint=layers.* fused-optimizer+checkpoint=layers.0-27");
    }

    void itSaysByHowMuchItMissesAndWhatHoldsTheRest()
    {
        VERIFY_CONTAINS(conclusionOf(fitted(197'600)),
                        "The closest, fused-optimizer+checkpoint=layers.*, needs 293 KiB, which is 100 KiB too much. "
                        "Its peak consists of 58.8 KiB: weights 58.6 KiB");
    }

    void aTrialThatFailsIsARowWithItsReason()
    {
        const Tuning tuning = fitted(750'000, "fused-optimizer");
        QCOMPARE(rankedRows(tuning).back().outcome, "The script failed.");
        QCOMPARE(namesThatFit(tuning), "checkpoint=layers.* checkpoint=layers.0-12");
    }

    void theProfilePicksTheChangesAndTheirOrder()
    {
        const Views views = viewsOf(unevenTrainingProfile());
        ScriptFacts facts = plainFacts();
        QVERIFY(joined(scriptCandidatesFor(views, facts, 8), " ").starts_with("workers=3"));
        QVERIFY(std::ranges::count(scriptCandidatesFor(views, facts, 8), "fused-optimizer") == 0); // it takes no time
        facts.isIterable = true; // more workers would repeat its data
        QCOMPARE(scriptCandidatesFor(views, facts, 8).front(), "workers=1");
    }

    void theCodeSaysWhereItBelongs()
    {
        const Edit edit = editFor({"workers=4", "checkpoint=0.a\"b.2-3"}, plainFacts(), {.device = "cuda:0"});
        QCOMPARE(edit.source, "/a/train.py:3");
        VERIFY_CONTAINS(edit.code, "# Add this to the call at train.py:3\nDataLoader(..., num_workers=4,");
        VERIFY_CONTAINS(edit.code, "# Put this before train.py:5\n");
        VERIFY_CONTAINS(edit.code, "for block in net.get_submodule(\"0.a\\\"b\")[2:4]:");
    }

    void underAFrameworkItIsThatOnesSetting()
    {
        ScriptFacts facts = plainFacts();
        facts.framework = "trainer";
        facts.ownCheckpointing = "gradient_checkpointing";
        VERIFY_CONTAINS(editFor({"bfloat16", "checkpoint=model.layers.*"}, facts, {.device = "cuda:0"}).code,
                        "train.py:9\nTrainingArguments(..., bf16=True, gradient_checkpointing=True)");
        VERIFY_CONTAINS(editFor({"checkpoint=model.layers.0-3"}, facts, {.device = "cuda:0"}).code,
                        "if number not in range(0, 4):\n        block.gradient_checkpointing = False");
        facts.ownCheckpointing = "activation_checkpointing";
        VERIFY_CONTAINS(editFor({"checkpoint=model.layers.*"}, facts, {}).code, "(..., activation_checkpointing=True)");
        VERIFY_CONTAINS(editFor({"checkpoint=model.layers.0"}, facts, {}).code,
                        "net.activation_checkpointing_enable({\"use_reentrant\": False})\n");
        facts.framework = "lightning";
        VERIFY_CONTAINS(editFor({"bfloat16"}, facts, {.device = "cpu"}).code, "Trainer(..., precision=\"bf16-mixed\")");
    }
};

REGISTER_TEST(FittingTest)

} // namespace lscope::test

#include "fittingtest.moc"
