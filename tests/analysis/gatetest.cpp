#include "analysis/experiments/gate.h"
#include "base/strings.h"
#include "support/profiles.h"
#include "support/testing.h"

namespace lscope::test {

class GateTest : public QObject
{
    Q_OBJECT

    static std::string breaches(std::string_view gate, const Profile &before, const Profile &after)
    {
        return joined(judge(parseGate(gate), compare(viewsOf(before), viewsOf(after)), false).breaches, "\n");
    }

    // The output of the stem is alive at the peak, and two lines make half of it each.
    static Profile withStemGrownBy(std::int64_t bytes, int firstLine)
    {
        Profile profile = smallProfile();
        for (const int line : {firstLine, firstLine + 1})
            profile.locations.push_back({.line = "/home/jo/net.py:" + std::to_string(line)});
        Block &output = *std::ranges::find(profile.blocks, 0, &Block::step);
        output.bytes /= 2;
        output.location = static_cast<LocationId>(profile.locations.size()) - 2;
        Block other = output;
        other.bytes += bytes;
        ++other.location;
        profile.blocks.push_back(other);
        profile.steps[1].memory.peakBytes += bytes;
        return profile;
    }

private slots:
    void limitsAreReadAsPeopleTypeThem()
    {
        using enum Cost;
        QVERIFY(parseGate("10") == Gate({{Time, 10}}));
        QVERIFY(parseGate(" Peak = 2.5% , macs=0,") == Gate({{Peak, 2.5}, {Macs, 0}}));
        QVERIFY(parseGate("10,peak=2") == Gate({{Time, 10}, {Peak, 2}}));
        for (const auto &[text, cause] : {std::pair("memory=2", "no limit called"),
                                          {"peak=2,5", "2,5"},
                                          {"peak=1GiB", "not a percentage"},
                                          {"peak=nan", "not a percentage"},
                                          {"peak=1,peak=2", "two limits"}})
            VERIFY_CONTAINS(problemOf([given = text] { parseGate(given); }).message, cause);
    }

    void aNumberedLayerIsNamedWithItsType()
    {
        const Profile before = ratedProfile({{"aten::linear", 500, 1000, 1000}});
        const Profile after = ratedProfile({{"aten::linear", 500, 2000, 1000}});
        VERIFY_CONTAINS(breaches("macs=0", before, after), "\n  0 (" + after.modules.at(1).type + "): +1.00 k");
    }

    void aPeakMayRiseToItsLimitAndNoFurther()
    {
        const Profile before = withStemGrownBy(0, 7);
        QCOMPARE(breaches("peak=0,macs=0", before, before), "");
        QCOMPARE(breaches("peak=1", before, withStemGrownBy(120, 7)), "");
        VERIFY_CONTAINS(breaches("peak=1", before, withStemGrownBy(121, 7)), "+121 B");
        VERIFY_CONTAINS(breaches("peak=0", before, withStemGrownBy(1, 7)), "+1 B");
        QCOMPARE(breaches("peak=0", withStemGrownBy(6000, 7), before), "");
    }

    void theFailureNamesWhatGrewThoughLinesHaveMoved()
    {
        const std::string text = breaches("peak=5,macs=0", withStemGrownBy(0, 7), withStemGrownBy(1200, 8));
        QVERIFY2(text.starts_with("Peak memory changed by +10.0%"), text.c_str());
        QVERIFY2(text.ends_with("KiB) at net.py:9"), text.c_str());
        VERIFY_CONTAINS(text, "\n  stem: +1.17 KiB");
        QCOMPARE(split(text, '\n').size(), 2U);
    }

    void macsAreJudgedByThemselves()
    {
        Profile after = smallProfile();
        after.operators.front().macs += 650;
        QCOMPARE(breaches("peak=0,macs=10", smallProfile(), after), "");
        VERIFY_CONTAINS(breaches("macs=9", smallProfile(), after), "limit of 9%.\n  stem: +650 (5.00 k → 5.65 k)");
    }

    void runningOutOfMemoryBreaksALimitOnThePeak()
    {
        Profile failed = smallProfile();
        failed.run.outcome = Outcome::OutOfMemory;
        VERIFY_CONTAINS(breaches("peak=50", smallProfile(), failed), "ran out of memory");
        VERIFY_CONTAINS(problemOf([&] { breaches("peak=50", failed, smallProfile()); }).message, "the baseline");
        VERIFY_CONTAINS(problemOf([&] { breaches("macs=0", smallProfile(), failed); }).message, "did not finish");
    }

    void aPeakThatWasNotMeasuredNeverPasses()
    {
        Profile blind = smallProfile();
        blind.run.initialBytes = notMeasured;
        blind.blocks.clear();
        for (Step &step : blind.steps)
            step.memory = {};
        VERIFY_CONTAINS(problemOf([&] { breaches("peak=5", smallProfile(), blind); }).message,
                        "cannot judge peak, because the later run");
    }
};

REGISTER_TEST(GateTest)

} // namespace lscope::test

#include "gatetest.moc"
