#include "analysis/charts/flame.h"
#include "analysis/figures/blocks.h"
#include "analysis/findings/findings.h"
#include "analysis/tables/summary.h"
#include "base/json.h"
#include "report/trace.h"
#include "support/profiles.h"
#include "support/testing.h"

namespace lscope::test {

// Memory blocks, findings, the flame graph and the trace, on profiles with known answers.
class AnswersTest : public QObject
{
    Q_OBJECT

    const Views m_views = viewsOf(smallProfile());

    static Figure sumOf(const Table &blocks)
    {
        Figure sum;
        for (const Row &row : blocks.rows)
            add(sum, row.block->bytes);
        return sum;
    }

    // As "kind: text [links]", one to a line.
    static QString findingsIn(Profile profile)
    {
        QStringList lines;
        for (const Finding &finding : findingsOf(viewsOf(std::move(profile)))) {
            QStringList links;
            for (const Finding::Link &link : finding.links)
                links << qt(link.label);
            lines << QString("%1: %2 [%3]").arg(qt(nameOf(finding.kind)), qt(finding.text), links.join(' '));
        }
        return lines.join('\n');
    }

    static Profile evenProfile() { return layeredProfile(std::vector<std::int64_t>(10, 100)); }

private slots:
    void blocksAddUpAtEveryMoment()
    {
        const auto calls = m_views.table(View::Calls);
        for (std::int32_t number = 0; number < std::ssize(calls->rows); ++number) {
            QCOMPARE(sumOf(blocksTable(*calls, {number, false})), calls->rows[number].peakBytes);
            QCOMPARE(sumOf(blocksTable(*calls, {number, true})), calls->rows[number].liveBytes);
        }
    }

    void thePeakNamesWhoMadeAndWhoNeedsEachBlock()
    {
        const Table &peak = *m_views.table(View::Peak);
        QCOMPARE(peak.moment, Moment{2});
        QCOMPARE(compositionText(bytesByKind(peak, selectRows(peak, {}))),
                 "11.7 KiB: weights 8.79 KiB, inputs 1000 B, activations 1.17 KiB, scratch 800 B");
        const Row &kept = peak.rows.at(1);
        QCOMPARE(kept.path, "stem");
        QCOMPARE(kept.block->lastUsePath, "block");
        QCOMPARE(kept.block->lastUseOp, "aten::add_");
        QCOMPARE(kept.block->aliveSteps, 3);
        QCOMPARE(peak.rows.back().block->kind, BlockKind::Weights);
    }

    void oneStepWithoutMemoryLeavesThePeakUnknown()
    {
        Profile profile = smallProfile();
        profile.steps[3].memory = {};
        QCOMPARE(peakOf(profile).bytes, Figure());
    }

    void anEvenModelHasNoFindings() { QCOMPARE(findingsIn(evenProfile()), ""); }

    void aFewLayersTakeMostOfTheTime()
    {
        QCOMPARE(findingsIn(layeredProfile({10, 300, 10, 10, 400, 10, 10, 10, 120, 120})),
                 "hotspot: 2 of 10 layers take 70% of the time (700 µs). [4 1]");
    }

    void aLayerIsSlowOnlyAgainstItsPeers()
    {
        Profile profile = evenProfile();
        for (Operator &op : profile.operators)
            op.macBytes = op.macs = op.step == 6 ? 100'000 : 1'000'000;
        QCOMPARE(findingsIn(profile), "slow_layer: 6 runs at 1.00 GMAC/s, while the median of 10 similar Tanh layers "
                                      "is 10.0 GMAC/s. It takes 10% of the time. [6]");
        profile.operators[6].macBytes *= 3; // as a depthwise convolution beside full ones
        QCOMPARE(findingsIn(profile), "");
        profile.operators[6].macBytes /= 3;
        profile.modules[7].type = "Other";
        QCOMPARE(findingsIn(profile), "");
    }

    void scratchCountsOnlyIfItSetsThePeak()
    {
        Profile profile = smallProfile();
        VERIFY_CONTAINS(findingsIn(profile), "scratch: Scratch memory sets the peak: block.fc allocates 800 B");
        profile.steps[4].memory.liveBytes = 11'900;
        QVERIFY(!findingsIn(profile).contains("scratch:"));
    }

    void aGpuThatIdlesWaitsForLaunches()
    {
        Profile profile = evenProfile();
        for (std::int32_t step = 0; step < 10; ++step)
            profile.kernels.push_back({step, 0, step == 3 ? 1000 : 11'000});
        VERIFY_CONTAINS(findingsIn(profile), "its 10 kernels run for only 100 µs in a pass of 1.00 ms. [3 ");
        for (Kernel &kernel : profile.kernels)
            kernel.timeNs = 90'000;
        QCOMPARE(findingsIn(profile), "");
    }

    void noiseComesFirst()
    {
        QVERIFY(
            findingsIn(smallProfile()).startsWith("noise: The times are too noisy to trust: passes took from 500 ns"));
        QVERIFY(findingsIn(longProfile(3)).startsWith("noise: With only 1 timed pass,"));
    }

    void steadyPassesCanHideNoisyLayers()
    {
        Profile profile = layeredProfile({100, 100});
        for (std::size_t pass = 0; pass < profile.iterations(); ++pass) {
            const std::int64_t stolen = (static_cast<std::int64_t>(pass) - 4) * 10'000;
            profile.stepTimes.ns[2 * pass] += stolen;
            profile.stepTimes.ns[2 * pass + 1] -= stolen;
        }
        VERIFY_CONTAINS(findingsIn(profile), "too noisy to rank: they typically differ from their medians by 20%");
    }

    void flameBoxesLieWithinTheirParents()
    {
        const auto boxes = [&](FlameMetric metric) {
            QStringList texts;
            for (const FlameBox &box : flameOf(*m_views.table(View::Tree), metric))
                texts << QString("%1@%2+%3").arg(box.row).arg(box.start).arg(box.amount);
            return texts.join(' ');
        };
        QCOMPARE(boxes(FlameMetric::Time), "0@0+1000 1@0+100 2@100+650 3@100+600 5@750+250");
        QCOMPARE(boxes(FlameMetric::Memory), "0@0+12000 1@0+11000 2@11000+1000 3@11000+1000");
        QCOMPARE(boxes(FlameMetric::Macs), "0@0+6500 1@0+5000 2@5000+1400 3@5000+1400 5@6400+100");
    }

    void theTraceHasEveryCallAndTheMemoryCurve()
    {
        QStringList spans;
        QList<std::int64_t> live;
        const Json trace = Json::parse(toTrace(m_views));
        for (const Json &event : trace.at("traceEvents")) {
            const auto hundredths = [&](const char *key) { return std::lround(event.at(key).get<double>() * 100); };
            if (event.at("ph") == "X")
                spans << QString("%1@%2+%3")
                             .arg(qt(event.at("name").get<std::string>()))
                             .arg(hundredths("ts"))
                             .arg(hundredths("dur"));
            else if (event.at("name") == "live memory")
                live << event.at("args").at("bytes").get<std::int64_t>();
        }
        QCOMPARE(spans.join(' '),
                 "Net@0+100 stem@0+10 block@10+65 block.fc@10+40 block.fc@55+20 =head@75+25 aten::add_@50+5");
        QCOMPARE(live, (QList<std::int64_t>{10'000, 11'000, 11'200, 10'200, 10'200, 10'040}));
    }

    // Perfetto rounds a start and a duration apart, and drops a span that then juts out of its parent.
    void theTracesSpansMeetAfterRounding()
    {
        constexpr std::int32_t steps = 2000;
        Profile profile = longProfile(steps);
        std::vector<std::int64_t> expectedEnds;
        for (std::int64_t step = 0, endNs = 0; step < steps; ++step) {
            profile.stepTimes.ns[step] = 1000 + step;
            expectedEnds.push_back(endNs += 1000 + step);
        }
        std::vector<std::int64_t> ends;
        double reached = 0;
        const Json trace = Json::parse(toTrace(viewsOf(profile)));
        for (const Json &event : trace.at("traceEvents")) {
            if (event.at("ph") != "X" || event.at("name") == profile.modules.front().type)
                continue;
            const double start = event.at("ts");
            const double duration = event.at("dur");
            QVERIFY(start == std::exchange(reached, start + duration)); // exactly, for viewers that add doubles
            ends.push_back(std::llround(start * 1000) + std::llround(duration * 1000));
        }
        QVERIFY(ends == expectedEnds);
    }
};

REGISTER_TEST(AnswersTest)

} // namespace lscope::test

#include "answerstest.moc"
