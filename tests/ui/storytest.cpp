#include "base/files.h"
#include "models/roles.h"
#include "report/report.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "ui/driver.h"

#include <QHeaderView>
#include <QLabel>
#include <QTabBar>
#include <QTableView>
#include <QTreeView>

namespace lscope::test {

// The headline, the tree, the table and the charts tell one story about a training script.
class StoryTest : public QObject
{
    Q_OBJECT

    std::unique_ptr<Driver> m_app;

    QString shownTitles() const
    {
        QStringList titles;
        for (int section = 0; section < m_app->rows().columnCount(); ++section) {
            if (!m_app->table().isColumnHidden(section))
                titles << qt(m_app->rows().columns()[section]->title);
        }
        return titles.join('|');
    }

    QString sortedTitle() const
    {
        return qt(m_app->rows().columns().at(m_app->table().horizontalHeader()->sortIndicatorSection())->title);
    }

    double shareOfWidthOf(std::int32_t step) const
    {
        const ChartLayout &layout = m_app->chart(ChartKind::Time).chartLayout();
        const auto &bars = layout.chart().bars;
        const auto bar = std::ranges::find_if(bars, [&](const Bar &one) { return one.run.steps.contains(step); });
        return layout.rectOf(*bar).width() / layout.plot.width();
    }

private slots:
    void init()
    {
        startWindowTest();
        m_app = std::make_unique<Driver>();
        m_app->show(unevenTrainingProfile());
    }

    void cleanup() { m_app.reset(); }

    void thereIsOneTotalAndOneDenominator()
    {
        QCOMPARE(m_app->textOf("headlineTime"), "1.10 ms");
        QVERIFY(!m_app->window.findChild<QWidget *>("headlineRows"));
        VERIFY_CONTAINS(m_app->find<QWidget>("phasesBar").accessibleName(),
                        "data 600 µs, forward 150 µs, backward 300 µs");
        QCOMPARE(m_app->column("Layer").join(' '), "(data) block.fc first (other)");
        QCOMPARE(sortedTitle(), "Total time");
        QCOMPARE(m_app->column("Total time").join('|'), "600 µs|300 µs|150 µs|50.0 µs");
        QCOMPARE(m_app->column("Time share").front(), "54.5%");
        QCOMPARE(m_app->textOf("footer"), "4 layers, 100% of the time (1.10 ms), 4.88 KiB at the peak, 96 MAC");
        QCOMPARE(m_app->textOf("headlineMacs"), "96 MAC"); // half of it is backward
        m_app->clickRow(0);
        QCOMPARE(m_app->tree().currentIndex().siblingAtColumn(1).data().toString(), "54.5%");
        VERIFY_CONTAINS(report(viewsOf(unevenTrainingProfile()), {}), "(data) 55%, block.fc 27%");
    }

    void aRowsBarHasItsBackwardInASecondColour()
    {
        const int section = m_app->table().horizontalHeader()->sortIndicatorSection();
        const QModelIndex cell = m_app->rows().index(1, section);
        const QImage image = m_app->table().viewport()->grab(m_app->table().visualRect(cell)).toImage();
        const auto hueAt = [&](double share) { return image.pixelColor(qRound(share * image.width()), 4).hue(); };
        QVERIFY(std::abs(hueAt(0.1) - Theme::colors().of(Phase::Forward).hue()) < 5);
        QVERIFY(std::abs(hueAt(0.35) - Theme::colors().of(Phase::Backward).hue()) < 5);
    }

    void memoryIsWhatARowHoldsAtThePeak()
    {
        m_app->clickHeader("Held at peak");
        QCOMPARE(sortedTitle(), "Held at peak");
        QCOMPARE(m_app->column("Held at peak").join('|'), "3.91 KiB|1000 B|0 B|0 B");
        m_app->filter("memory>10KiB"); // a column that a filter names comes into sight
        QCOMPARE(m_app->column("Allocated").join('|'), "48.8 KiB");
        m_app->filter("");
        VERIFY_CONTAINS(shownTitles() + '.', "Total MACs.");
    }

    void aComparisonsRowAddsUp()
    {
        m_app->show(unevenTrainingProfile(2), "before.lsprof");
        m_app->press(QKeySequence("Ctrl+B"));
        m_app->show(trainingScript().profile());
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "Time 1.10 ms → 105 µs");
        QCOMPARE(m_app->column("Time before").front(), "1.10 ms");
        QCOMPARE(m_app->column("Time after").front(), "105 µs");
        QCOMPARE(m_app->column("Time saved").front(), "995 µs");
        QCOMPARE(m_app->column("Held before").front(), "7.81 KiB");
        QCOMPARE(m_app->column("Held ±").front(), qt(formatted(Unit::Change, 100 * (2100.0 / 8000 - 1))));
    }

    void theOtherIterationsAreAClickAway()
    {
        QCOMPARE(m_app->textOf("iterationInSight"), "Iteration 2 of 3, a typical one");
        m_app->click("▶");
        QCOMPARE(m_app->textOf("iterationInSight"), "Iteration 3 of 3");
        QVERIFY(!m_app->find<QWidget>("nextIteration").isEnabled());
        m_app->click("Sum only these");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("headlineTime"), "1.48 ms");
        m_app->press(QKeySequence("Ctrl+PgUp"));
        m_app->press(QKeySequence("Ctrl+PgUp"));
        QCOMPARE(m_app->textOf("iterationInSight"), "Iteration 1 of 3");
        m_app->click("Show all");
        QCOMPARE(m_app->textOf("iterationInSight"), "All 3 iterations");
        m_app->click("◀");
        QCOMPARE(m_app->textOf("iterationInSight"), "Iteration 2 of 3, a typical one");
    }

    void aCallOfAnotherIterationBringsThatIntoSight()
    {
        m_app->clickTab("Calls");
        m_app->clickRow(2);
        QCOMPARE(m_app->textOf("iterationInSight"), "Iteration 1 of 3");
    }

    void widthFollowsTimeUntilItIsSwitched()
    {
        const StepSpan iteration = m_app->charts().stepsInSight();
        QVERIFY(std::abs(shareOfWidthOf(iteration.first) - 0.51) < 0.01);
        ChartView &chart = m_app->chart(ChartKind::Time);
        QTest::mouseMove(&chart, chart.positionOf(iteration.end - 100));
        QCOMPARE(chart.hoverText(), "(other)");
        VERIFY_CONTAINS(chart.hoverFigure(), ": 50.0 µs");
        QTest::mouseClick(&chart, Qt::LeftButton, {}, chart.positionOf(iteration.first + 1));
        QCOMPARE(m_app->selectedModule(), "(data)");

        m_app->click("Call order");
        QCOMPARE(m_app->charts().stepsInSight(), iteration);
        QVERIFY(shareOfWidthOf(iteration.first) < 0.01);
        m_app->press(QKeySequence("Ctrl+Shift+T"));
        QVERIFY(shareOfWidthOf(iteration.first) > 0.5);
        m_app->show(smallProfile(), "file.lsprof");
        QCOMPARE(m_app->charts().axis().width(), Width::Order);
    }

    void theExportShowsWhatTheWindowDoes()
    {
        m_app->press(QKeySequence("Ctrl+Shift+I"));
        m_app->answerFileDialog(m_app->folder.filePath("charts.svg"));
        const std::string svg = readFile(m_app->folder.filePath("charts.svg").toStdString());
        for (const ChartKind kind : allChartKinds)
            VERIFY_CONTAINS(svg, m_app->chart(kind).chartLayout().chart().labels.at(0).text);
        for (const char *text :
             {"Iteration 2 of 3", "time 1.10 ms", "Costliest: (data) 55%", "Held at the peak: block"})
            VERIFY_CONTAINS(svg, text);
    }

    void fewTabsAndColumnsShowAndTheRestAreAClickAway()
    {
        const auto tabs = [&] {
            QStringList titles;
            const auto &bar = m_app->find<QTabBar>("views");
            for (int tab = 0; tab < bar.count(); ++tab)
                titles << (bar.isTabVisible(tab) ? QStringList{bar.tabText(tab)} : QStringList());
            return titles.join(' ');
        };
        QCOMPARE(tabs(), "Layers Operators Memory Calls");
        QCOMPARE(shownTitles(), "Layer|Type|Total time|Time share|Held at peak|Total MACs");
        m_app->clickTab("Types");
        m_app->clickTab("Ranges");
        QCOMPARE(tabs(), "Layers Operators Memory Calls Ranges");
        QCOMPARE(m_app->column("Total time").front(), "800 µs");
    }

    void theFirstFindingIsInSightAndManyLeaveTheChartsTheirRoom()
    {
        const std::vector<Finding> &findings = m_app->document.results().focused()->findings;
        QCOMPARE(m_app->textOf("finding:" + qt(nameOf(findings.at(0).kind))), qt(fullTextOf(findings.front())));
        Profile profile = unevenTrainingProfile();
        profile.run.compilerEvents = {{true, 1, QString("reason ").repeated(600).toStdString()}};
        m_app->show(profile, "wordy.lsprof");
        m_app->press(QKeySequence("Ctrl+L"));
        QTest::qWait(50);
        QVERIFY(m_app->find<QWidget>("findings").height() > 60);
        QVERIFY(m_app->chart(ChartKind::Time).chartLayout().plot.height() >= 75);
        QCOMPARE(m_app->window.height(), 720);
    }

    void pathsGiveWayToNumbersAndDropTheirSharedPrefix()
    {
        Profile profile = longProfile(1000);
        for (Module &module : profile.modules) {
            ++module.parent;
            module.name = std::string(120, 'x') + module.name;
        }
        profile.modules.front().name = "base_model";
        profile.modules.insert(profile.modules.begin(), {-1, "", "Wrapper"});
        linkModules(profile.modules);
        for (Step &step : profile.steps)
            ++step.module;
        for (Call &call : profile.calls)
            ++call.module;
        profile.calls.insert(profile.calls.begin() + 778, 150'000, profile.calls[778]);
        m_app->show(profile, "wrapped.lsprof");
        m_app->clickTab("Layers");
        m_app->filter("calls>0");
        QVERIFY(m_app->column("Layer").front().startsWith("xxx"));
        VERIFY_CONTAINS(m_app->textOf("footer"), "Paths are within base_model.");
        const QTableView &table = m_app->table();
        QVERIFY(table.horizontalHeader()->length() <= table.viewport()->width());
        const Columns &columns = m_app->rows().columns();
        const auto calls = static_cast<int>(std::ranges::find(columns, "calls", &Column::name) - columns.begin());
        QVERIFY(table.columnWidth(calls) >= table.fontMetrics().horizontalAdvance("150,001") + 16);
    }
};

REGISTER_TEST(StoryTest)

} // namespace lscope::test

#include "storytest.moc"
