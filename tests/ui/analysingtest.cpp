#include "base/files.h"
#include "base/json.h"
#include "charts/flameview.h"
#include "charts/sweepchart.h"
#include "profile/profilefile.h"
#include "support/profiles.h"
#include "ui/driver.h"

#include <QCheckBox>
#include <QMenu>
#include <QSpinBox>
#include <QTableView>
#include <QTreeWidget>

namespace lscope::test {

// The Analyse menu's answers, through clicks and keys.
class AnalysingTest : public QObject
{
    Q_OBJECT

    std::unique_ptr<Driver> m_app;

    std::string saved(const Profile &profile, const QString &name)
    {
        const std::string file = m_app->folder.filePath(name).toStdString();
        saveProfile(profile, file);
        return file;
    }

    void profileSkips(const std::string &file = modelFile("skips"))
    {
        m_app->open(file);
        m_app->replaceText("input:x", "10x16");
        m_app->profile();
    }

    void clickStep(ChartKind kind, std::int32_t number)
    {
        QTest::mouseClick(&m_app->chart(kind), Qt::LeftButton, {}, m_app->chart(kind).positionOf(number));
    }

private slots:
    void init()
    {
        startWindowTest();
        m_app = std::make_unique<Driver>();
    }

    void cleanup() { m_app.reset(); }

    void nothingShowsUntilItIsAskedFor()
    {
        m_app->open(saved(smallProfile(), "small.lsprof"));
        for (const char *name : {"flame", "sweepGoal", "moment", "baselineBar", "outcomeBar"})
            QVERIFY2(!m_app->find<QWidget>(name).isVisible(), name);
    }

    void theCumulativeChartOpensTheBlocks()
    {
        profileSkips();
        m_app->press(QKeySequence("Ctrl+M"));
        const QStringList owners = m_app->column("Made by");
        for (const char *owner : {"down", "narrow"})
            QCOMPARE(m_app->column("Last needed by").at(owners.lastIndexOf(owner)), "up");
        VERIFY_CONTAINS(m_app->textOf("footer"), m_app->textOf("headlinePeak") + ": weights 8.00 KiB");

        m_app->clickTab("Calls");
        clickStep(ChartKind::CumulativeMemory, 1);
        QCOMPARE(m_app->column("Kind"), (QStringList{"weights", "weights", "input", "activation"}));
        m_app->click("Go to the model's peak");
        m_app->choose("moment", "Alive at the end of");
        QCOMPARE(m_app->rows().rowCount(), 5); // the wide layer's output is gone
        m_app->clickRow(static_cast<int>(m_app->column("Made by").lastIndexOf("down")));
        QCOMPARE(m_app->selectedModule(), "down");
    }

    void theLargestBlocksStayInSight()
    {
        m_app->open(modelFile("analyzer"));
        m_app->profile();
        clickStep(ChartKind::Time, 20); // scrolls the calls
        clickStep(ChartKind::CumulativeMemory, 19);
        QVERIFY(m_app->rows().rowCount() > m_app->rowsInSight());
        QCOMPARE(m_app->table().rowAt(0), 0);
    }

    void aTorchExportArchiveProfilesLikeAnyModel()
    {
        m_app->open(modelFile("exports/cnn.pt2"));
        m_app->profile();
        QCOMPARE(m_app->textOf("problemBar"), "");
        QVERIFY(m_app->column("Type").contains("Conv2d"));
    }

    void trainingGoesOnThroughTheBackwardSteps()
    {
        m_app->open(modelFile("skips"));
        m_app->choose("mode", "Training");
        m_app->profile();
        QCOMPARE(m_app->column("Phase").mid(4, 2), (QStringList{"forward", "backward"}));
        QCOMPARE(m_app->charts().series().bands.phases().at(1).steps.first, 4);
        QCOMPARE(m_app->column("Phase").back(), "optimizer");
        VERIFY_CONTAINS(m_app->textOf("details"), "AdamW");
        VERIFY_CONTAINS(m_app->find<QWidget>("phasesBar").accessibleName(), "optimiser");
        clickStep(ChartKind::Time, 6);
        QCOMPARE(m_app->selectedModule(), "narrow");
        m_app->clickTab("Layers");
        m_app->showColumn("Backward");
        m_app->clickHeader("Backward");
        QCOMPARE(m_app->column("Backward").back(), "0 ns"); // the optimiser causes none

        m_app->choose("optimizer", "No optimiser");
        m_app->profile();
        m_app->press(QKeySequence("Ctrl+Shift+A"));
        VERIFY_CONTAINS(m_app->textOf("details"), "calculated, not measured");
        QCOMPARE(m_app->column("Backward").count("0 ns"), 1); // only the first layer causes none
        m_app->choose("mode", "Inference");
        QVERIFY(!m_app->find<QWidget>("optimizer").isVisible());
    }

    void aPinnedBaselineIsComparedAndOverlaid()
    {
        m_app->open(saved(layeredProfile({100, 100, 100}), "before.lsprof"));
        m_app->unfold();
        m_app->press(QKeySequence("Ctrl+B"));
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "The baseline is long.pt");
        Profile after = layeredProfile({100, 400, 50});
        after.run.threads = 4;
        m_app->open(saved(after, "after.lsprof"));
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "Time 300 µs → 550 µs (+83.3%): slower.");
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "threads 1 → 4");
        QCOMPARE(m_app->column("Verdict"), (QStringList{"slower", "same", "slower", "faster"}));
        QCOMPARE(m_app->chart(ChartKind::Time).chartLayout().chart().bars.at(1).before, 100'000);
        m_app->clickRow(2);
        QCOMPARE(m_app->selectedModule(), "1");

        m_app->click("Unpin");
        QVERIFY(!m_app->chart(ChartKind::Time).chartLayout().chart().bars.at(1).before);
        QCOMPARE(m_app->column("No.").size(), 4);
    }

    void whatRanInNeitherIsNotCompared()
    {
        m_app->open(saved(smallProfile(), "before.lsprof"));
        m_app->press(QKeySequence("Ctrl+B"));
        m_app->open(saved(smallProfile(), "after.lsprof"));
        QCOMPARE(m_app->textOf("footer"), "5 of 6 modules, 5 same");
    }

    void aSavedProfileCanBeTheBaseline()
    {
        m_app->open(saved(layeredProfile({50, 50}), "after.lsprof"));
        m_app->unfold();
        m_app->chooseInMenu({"Analyse", "Compare with a Saved Profile…"});
        m_app->answerFileDialog(qt(saved(layeredProfile({100}), "before.lsprof")));
        m_app->waitUntilIdle();
        QCOMPARE(m_app->column("Verdict"), (QStringList{"same", "faster", "added"}));
    }

    void aFileThatIsSavedAnewIsNoticed()
    {
        const std::string file = m_app->folder.filePath("model.pt").toStdString();
        writeFile(file, readFile(modelFile("skips")));
        profileSkips(file);
        writeFile(file, readFile(modelFile("skips_fixed")));
        m_app->waitFor([&] { return m_app->textOf("changedFileBar").contains("changed on disk"); });
        m_app->click("Reload and Compare");
        m_app->waitFor([&] { return m_app->document.results().comparison() != nullptr; });
        QCOMPARE(m_app->textOf("changedFileBar"), "");
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "The outputs moved by"); // it has other weights
    }

    void whatIfMeasuresAgainstTheBaseline()
    {
        profileSkips();
        m_app->chooseInMenu({"Analyse", "What If", "Half Precision, bfloat16"});
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "precision original → bfloat16.");
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "The outputs moved by 0.");
        QCOMPARE(m_app->column("Held ±").at(1), "−50.0%");
        m_app->chooseInMenu({"Analyse", "What If", "Channels-Last"});
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "differs: memory format original → channels-last.");
    }

    void aSweepFindsWhatFitsAndOpensItsPoints()
    {
        profileSkips();
        const auto own = m_app->document.results().views();
        m_app->press(QKeySequence("Ctrl+Shift+B"));
        QCOMPARE(m_app->textOf("sweepInput:x"), "float32[N,16]");
        m_app->choose("sweepGoal", "Largest N within this memory");
        m_app->replaceText("sweepAmount", "plenty");
        m_app->click("Start");
        VERIFY_CONTAINS(m_app->textOf("sweepConclusion"), "\"plenty\"");
        m_app->replaceText("sweepAmount", "16 KiB");
        m_app->click("Start");
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("sweepConclusion"), "The largest N within 16.0 KiB is 18.");
        m_app->find<QTreeWidget>("sweepPoints").setFocus(Qt::TabFocusReason);
        m_app->waitUntilIdle();
        QCOMPARE(m_app->document.results().views(), own);

        auto *chart = m_app->window.findChild<SweepChart *>();
        QTest::mouseClick(chart, Qt::LeftButton, {}, chart->positionOf(0).toPoint());
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("headlinePeak"), "8.44 KiB");
        QCOMPARE(m_app->find<QTreeWidget>("sweepPoints").currentItem()->text(0), "1");
        m_app->find<QTreeWidget>("sweepPoints").setFocus();
        m_app->press(Qt::Key_End);
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("headlinePeak"), "15.9 KiB");
        m_app->click("Back to the table");
        QCOMPARE(m_app->column("Output").at(1), "18×16");
        VERIFY_CONTAINS(m_app->textOf("sweepPointBar"), "N=18");
        QCOMPARE(loadProfile(m_app->document.experiments().lastProfileFile().toStdString()).run.inputs.at(0).text,
                 "float32[10,16]");
        m_app->click("Back to the Profile");
        QCOMPARE(m_app->document.results().views(), own);
        QCOMPARE(m_app->textOf("sweepPointBar"), "");
    }

    void aSweepShowsItsLastPointWhereNoProfileIs()
    {
        m_app->open(modelFile("skips"));
        m_app->find<QSpinBox>("warmup").setValue(1);
        m_app->find<QSpinBox>("iterations").setValue(2);
        m_app->press(QKeySequence("Ctrl+Shift+B"));
        m_app->replaceText("sweepAmount", "1, 18");
        m_app->click("Start");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("headlinePeak"), "15.9 KiB");
        QCOMPARE(m_app->textOf("sweepPointBar"), "");
    }

    void theExportKeyTakesWhatIsOnShow()
    {
        const auto exported = [&](const QString &name) {
            m_app->press(QKeySequence("Ctrl+Shift+I"));
            m_app->answerFileDialog(m_app->folder.filePath(name));
            return readFile(m_app->folder.filePath(name).toStdString());
        };
        profileSkips();
        m_app->press(QKeySequence("Ctrl+G"));
        const std::string flame = exported("flame.svg");
        VERIFY_CONTAINS(flame, "Time by module");
        VERIFY_CONTAINS(flame, "One pass: time");

        m_app->press(QKeySequence("Ctrl+Shift+B"));
        m_app->replaceText("sweepAmount", "1, 2, 4");
        m_app->click("Start");
        m_app->waitUntilIdle();
        const std::string sweep = exported("sweep.svg");
        VERIFY_CONTAINS(sweep, "Throughput");
        VERIFY_CONTAINS(sweep, "x=float32[N,16]");
        const auto *peaks = m_app->window.findChildren<SweepChart *>().back();
        const QPointF first = peaks->positionOf(1) - peaks->positionOf(0);
        QCOMPARE(peaks->positionOf(2) - peaks->positionOf(1), 2 * first); // linear growth is a straight line

        m_app->click("Back to the table");
        m_app->chooseInMenu({"Analyse", "What If", "Half Precision, bfloat16"});
        m_app->waitUntilIdle();
        const std::string charts = exported("charts.svg");
        VERIFY_CONTAINS(charts, "Baseline: skips.pt at");
    }

    void aFindingLinksToItsLayers()
    {
        m_app->open(saved(layeredProfile({10, 10, 10, 10, 900, 10}), "hot.lsprof"));
        m_app->unfold();
        m_app->click("1 finding");
        VERIFY_CONTAINS(m_app->textOf("finding:hotspot"), "1 of 6 layers takes 95% of the time (900 µs).");
        m_app->find<QWidget>("finding:hotspot").setFocus();
        m_app->press(Qt::Key_Tab);
        m_app->press(Qt::Key_Return);
        QCOMPARE(m_app->selectedModule(), "4");
        m_app->press(QKeySequence("Ctrl+L"));
        QVERIFY(m_app->find<QWidget>("findings").isVisible()); // the first stays in sight
    }

    void theFlameGraphSharesTheSelection()
    {
        m_app->open(saved(smallProfile(), "small.lsprof"));
        m_app->press(QKeySequence("Ctrl+G"));
        auto &flame = m_app->find<FlameView>("flame");
        const auto shareOf = [&](std::int32_t module) {
            return qRound(100 * flame.rectOf(module).width() / flame.rectOf(0).width());
        };
        QCOMPARE(shareOf(2), 65);
        QTest::mouseClick(&flame, Qt::LeftButton, {}, flame.rectOf(2).center().toPoint());
        QCOMPARE(m_app->selectedModule(), "block");
        m_app->press(Qt::Key_Return);
        QCOMPARE(shareOf(2), 100);
        m_app->press(Qt::Key_Down);
        QCOMPARE(m_app->selectedModule(), "block.fc");
        m_app->clickModule("stem"); // out of sight, so the zoom ends
        QCOMPARE(shareOf(1), 10);
        m_app->choose("flameMetric", "MACs");
        QCOMPARE(shareOf(1), 77);
    }

    void theTraceIsExported()
    {
        m_app->open(saved(smallProfile(), "small.lsprof"));
        m_app->chooseInMenu({"File", "Export Trace for Perfetto…"});
        const QString file = m_app->folder.filePath("small.json");
        m_app->answerFileDialog(file);
        QCOMPARE(Json::parse(readFile(file.toStdString())).at("traceEvents").at(3).at("name"), "stem");
    }

    void theOptimisedTimeJoinsTheHeadline()
    {
        m_app->open(modelFile("skips"));
        QTest::keyClick(&m_app->find<QCheckBox>("optimized"), Qt::Key_Space);
        m_app->profile();
        QVERIFY(m_app->textOf("headlineOptimized").endsWith('s'));
    }
};

REGISTER_TEST(AnalysingTest)

} // namespace lscope::test

#include "analysingtest.moc"
