#include "analysis/tables/folding.h"
#include "analysis/figures/blocks.h"
#include "analysis/findings/findings.h"
#include "analysis/tables/costliest.h"
#include "analysis/tables/foldedtable.h"
#include "base/strings.h"
#include "report/report.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "support/testing.h"

#include <random>

namespace lscope::test {

// Repeated blocks as one row, and the owners of memory.
class FoldingTest : public QObject
{
    Q_OBJECT

    const Views m_views = viewsOf(transformerProfile(2));

    static std::string foldedPaths(std::vector<Module> modules, Origin origin = Origin::File)
    {
        linkModules(modules);
        return joined(foldingOf(modules, origin).modules, " ", [](const Module &module) { return module.path; });
    }

    static std::string csv(const Views &views, ReportOptions options)
    {
        options.format = Format::Csv;
        const QString text = qt(report(views, options));
        return text.section("\r\n", 1).trimmed().replace("\r\n", " ").toStdString();
    }

private slots:
    void onlyNumberedNeighboursThatAreAlikeFold()
    {
        QCOMPARE(foldedPaths({{}, {0, "0", "A"}, {0, "1", "A"}, {0, "norm", "A"}}), " * norm");
        QCOMPARE(foldedPaths({{}, {0, "0", "B"}, {0, "1", "A"}, {0, "2", "A"}, {0, "4", "A"}}), " 0 1-2 4");
        QCOMPARE(foldedPaths({{}, {0, "fc1", "A"}, {0, "fc2", "A"}}), " fc1 fc2");
        QCOMPARE(foldedPaths({{}, {0, "0", "A"}, {1, "x", "X"}, {0, "1", "A"}, {3, "y", "X"}}), " 0 0.x 1 1.y");
        QCOMPARE(
            foldedPaths({{}, {0, "0", "A"}, {1, "0", "X"}, {1, "1", "X"}, {0, "1", "A"}, {4, "0", "X"}, {4, "1", "X"}}),
            " * *.*");
    }

    void aTracesBlocksFoldThoughEveryModuleHasItsOwnNumber()
    {
        QCOMPARE(foldedPaths({{},
                              {0, "Block_0", "Block"},
                              {1, "Mlp_0", "Mlp"},
                              {1, "Linear_0", "Linear"},
                              {1, "Linear_1", "Linear"},
                              {0, "Block_1", "Block"},
                              {5, "Mlp_1", "Mlp"},
                              {5, "Linear_2", "Linear"},
                              {5, "Linear_3", "Linear"},
                              {0, "Linear_4", "Linear"}},
                             Origin::Trace),
                 " Block_* Block_*.Mlp_* Block_*.Linear_0 Block_*.Linear_1 Linear_4");
    }

    void weightsThatTheCopiesShareCountOnce()
    {
        const auto paramsOf = [](std::int64_t whole) {
            std::vector<Module> modules{{-1, "", "", "", whole}, {0, "0", "A", "", 10}, {0, "1", "A", "", 10}};
            linkModules(modules);
            return foldingOf(modules, Origin::File).modules.back().params;
        };
        QCOMPARE(paramsOf(20), 20);
        QCOMPARE(paramsOf(10), 10);
        QCOMPARE(paramsOf(15), notMeasured);
    }

    void anyTreeFoldsIntoRowsThatStandForAllOfIt()
    {
        std::minstd_rand random(7); // NOLINT(bugprone-random-generator-seed): repeatable
        for (int round = 0; round < 300; ++round) {
            std::vector<Module> modules(1);
            std::vector<std::pair<std::int32_t, int>> open{{0, 0}}; // a module, and how many children it has
            for (int count = 0; count < 25; ++count) {
                open.resize(1 + random() % std::min<std::size_t>(open.size(), 3));
                modules.push_back(
                    {open.back().first, std::to_string(open.back().second++), random() % 5 == 0 ? "A" : "B"});
                open.emplace_back(count + 1, 0);
            }
            QVERIFY(linkModules(modules));
            const Folding folding = foldingOf(modules, Origin::File);
            QCOMPARE(std::reduce(folding.copies.begin(), folding.copies.end()), 26);
            for (std::size_t index = 1; index < modules.size(); ++index) {
                const Module &folded = folding.modules[folding.foldedOf[index]];
                QCOMPARE(folded.type, modules[index].type);
                QCOMPARE(folded.parent, folding.foldedOf[modules[index].parent]);
            }
        }
    }

    void foldedRowsHoldTheSums()
    {
        const std::vector<std::string> columns{"path", "copies", "calls", "time_ns", "macs", "params"};
        QCOMPARE(csv(m_views, {.view = "layers", .columns = columns, .fold = true}),
                 "embed,1,1,50000,7,0 layers.*.attn,30,30,300000,1050,7500 layers.*.mlp,30,30,450000,1050,7500 "
                 "head,1,1,200000,7,0");
        const Query mlp{.filter = "mlp"};
        QCOMPARE(csv(m_views, {.view = "tree",
                               .values = Values::Call,
                               .query = mlp,
                               .columns = {"time_ns", "time_pct"},
                               .fold = true}),
                 "15000,45.0000");
        QCOMPARE(
            csv(m_views,
                {.view = "mixed", .values = Values::Total, .query = {"mlp mm"}, .columns = {"calls"}, .fold = true}),
            "300");
        QCOMPARE(csv(m_views, {.view = "layers",
                               .query = mlp,
                               .columns = {"copies", "time_ns"},
                               .steps = StepNumbers{1, 21},
                               .fold = true}),
                 "2,30000");
        QCOMPARE(costliestText(*m_views.folded().table(View::Tree), FlameMetric::Time, Naming::ByName),
                 "mlp 45%, attn 30%, head 20%");
    }

    void aParentsOwnWorkIsNamedAmongTheCostliestParts()
    {
        Profile profile = transformerProfile(2);
        const auto giveToParent = [&](std::int32_t &module) {
            module = profile.modules[module].name == "head" ? profile.modules[module].parent : module;
        };
        for (auto &call : profile.calls)
            giveToParent(call.module);
        for (auto &step : profile.steps)
            giveToParent(step.module);
        const Views views = viewsOf(profile);
        QCOMPARE(costliestText(*views.folded().table(View::Tree), FlameMetric::Time, Naming::ByName),
                 "mlp 45%, attn 30%, (model) (self) 20%");
    }

    void aStarInTheFilterStandsForAnyBlock()
    {
        QCOMPARE(selectRows(*m_views.table(View::Layers), {.filter = "layers.*.MLP"}).size(), 30U);
        QCOMPARE(selectRows(*m_views.table(View::Calls), {.filter = "layers.2*.attn"}).size(), 110U);
        QCOMPARE(selectRows(*m_views.folded().table(View::Tree), {.filter = "path=layers.*.mlp"}).size(), 1U);
        QCOMPARE(selectRows(*m_views.table(View::Tree), {.filter = "path=*.ml"}).size(), 0U);
    }

    void aCopyThatIsUnlikeTheRestIsNamed()
    {
        QCOMPARE(rowAt(*m_views.folded().table(View::Tree), "layers.*.mlp").copies->oddText, "");
        Profile profile = transformerProfile();
        profile.stepTimes.ns[1 + 7 * 10 + 5] += 45'000;
        const Views views = viewsOf(profile).folded();
        QCOMPARE(rowAt(*views.table(View::Layers), "layers.*.mlp").copies->oddText,
                 "4.0× the usual time: layers.7.mlp");
        const std::vector<Finding> findings = findingsOf(views);
        const auto odd = std::ranges::find(findings, FindingKind::OddCopy, &Finding::kind);
        QVERIFY(odd != findings.end());
        QCOMPARE(odd->links.at(0).label, "layers.7.mlp");
    }

    void foldedProfilesAreCompared()
    {
        Profile slower = transformerProfile(5);
        for (std::size_t step = 0; step < slower.steps.size(); ++step)
            slower.stepTimes.ns[step] *= slower.modules[slower.steps[step].module].name == "mlp" ? 9 : 1;
        const Comparison comparison = compare(viewsOf(transformerProfile(5)).folded(), viewsOf(slower).folded());
        QCOMPARE(rowAt(*comparison.table, "layers.*.mlp").change->verdict, Verdict::Slower);
        QCOMPARE(rowAt(*comparison.table, "layers.*.attn").change->verdict, Verdict::Same);
    }

    void ownersAddUpToThePeak()
    {
        QCOMPARE(csv(m_views, {.view = "owners", .columns = {"path", "kind", "bytes", "blocks"}}),
                 "layers.*.attn,weights,30000,30 layers.*.mlp,weights,30000,30 embed,activation,100,1 "
                 "layers.*.attn,activation,100,1");
    }

    void aParentsShareWithItsChildrenStandsBesideItsOwn()
    {
        QCOMPARE(csv(viewsOf(smallProfile()), {.view = "types", .columns = {"type", "time_pct", "with_children_pct"}}),
                 "Conv2d,10.0000, Block,5.0000,65.0000 Linear,85.0000,");
    }
};

REGISTER_TEST(FoldingTest)

} // namespace lscope::test

#include "foldingtest.moc"
