#include "analysis/charts/bandcells.h"
#include "charts/flameview.h"
#include "models/roles.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "ui/driver.h"

#include <QHeaderView>
#include <QTableView>
#include <QTreeView>

namespace lscope::test {

// A transformer and a training run: folded blocks, the bands under the charts, stretches, and the owners of memory.
class ReadingTest : public QObject
{
    Q_OBJECT

    std::unique_ptr<Driver> m_app;

    QString treeInSight() const
    {
        QStringList rows;
        const QTreeView &tree = m_app->tree();
        for (QModelIndex row = tree.model()->index(0, 0); row.isValid(); row = tree.indexBelow(row))
            rows << row.data().toString() + ' ' + row.siblingAtColumn(1).data().toString()
                        + (row.data(IsBoldRole).toBool() ? "!" : "");
        return rows.join('|');
    }

    void clickBand(const QString &name)
    {
        ChartView &chart = m_app->chart(ChartKind::Time);
        const std::vector<BandCell> cells = chart.chartLayout().charts->bands;
        const auto cell = std::ranges::find(
            cells, name, [&](const BandCell &one) { return qt(nameOf(one, m_app->charts().series())); });
        QVERIFY2(cell != cells.end(), qPrintable(name));
        QTest::mouseClick(&chart, Qt::LeftButton, {}, chart.chartLayout().rectOf(*cell).center().toPoint());
        m_app->waitUntilIdle();
    }

private slots:
    void init()
    {
        startWindowTest();
        m_app = std::make_unique<Driver>();
    }

    void cleanup() { m_app.reset(); }

    void theFirstScreenNamesTheCostliestParts()
    {
        m_app->show(transformerProfile());
        QCOMPARE(treeInSight(),
                 "Lm 100.0%|embed 5.0%|layers 75.0%|layers.* ×30 75.0%|attn 30.0%!|mlp 45.0%!|head 20.0%!");
        QCOMPARE(m_app->column("Layer").join(' '), "layers.*.mlp layers.*.attn head embed");
        QCOMPARE(m_app->chart(ChartKind::Time).chartLayout().chart().legend.at(0).text, "mlp 45%, attn 30%, head 20%");
        VERIFY_CONTAINS(m_app->find<QWidget>("kindsBar").accessibleName(), "weights 58.6 KiB");
        QVERIFY(m_app->rowsInSight() >= 8);
    }

    void oneClickUnfoldsAndIsRemembered()
    {
        m_app->show(transformerProfile());
        m_app->clickHeader("Copies");
        m_app->clickRow(1);
        QCOMPARE(m_app->charts().selected().size(), 30U);
        VERIFY_CONTAINS(m_app->textOf("details"), "450 µs");
        m_app->click("Unfold");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->rows().rowCount(), 62);
        QCOMPARE(m_app->selectedModule(), "layers.0.mlp");
        m_app->filter("layers.*.mlp");
        QCOMPARE(m_app->rows().rowCount(), 30);

        m_app = std::make_unique<Driver>();
        m_app->show(transformerProfile());
        QCOMPARE(m_app->rows().rowCount(), 62);
        m_app->click("Fold");
        m_app->waitUntilIdle();
        m_app->press(QKeySequence("Ctrl+G"));
        auto &flame = m_app->find<FlameView>("flame");
        QCOMPARE(qRound(100 * flame.rectOf(5).width() / flame.rectOf(0).width()), 45);
    }

    void theChartsMarkEverySelectedCopyAndNoOther()
    {
        for (const std::int32_t iterations : {1, 100}) { // with many, several copies share a pixel
            m_app->show(transformerProfile(iterations));
            m_app->clickRow(0);
            m_app->press(QKeySequence("Ctrl+0"));
            ChartView &chart = m_app->chart(ChartKind::Time);
            const QImage image = chart.grab().toImage();
            const ChartLayout &layout = chart.chartLayout();
            const auto isMarked = [&](std::int32_t number) {
                const QPointF at(std::floor(layout.xOf(m_app->charts().axis().middleOf(number))),
                                 layout.plot.top() - 2);
                return image.pixelColor((at * image.devicePixelRatio()).toPoint()) == Theme::colors().accent;
            };
            QCOMPARE(std::ssize(m_app->charts().selected()), 30 * iterations);
            for (const StepSpan steps : m_app->charts().selected()) {
                QVERIFY(isMarked(steps.first + 3));
                QVERIFY(iterations > 1 || !isMarked(steps.first - 2));
            }
        }
    }

    void anOddCopyStandsOut()
    {
        Profile profile = transformerProfile();
        profile.stepTimes.ns[1 + 7 * 10 + 5] += 45'000;
        m_app->show(profile);
        QCOMPARE(m_app->column("Outlier").front(), "4.0× the usual time: layers.7.mlp");
        m_app->clickModule("layers.*.mlp");
        QCOMPARE(m_app->tree().currentIndex().data(NoteRole).toString(), "one takes 4.0×");
    }

    void barsSumByModuleUntilZoomedIn()
    {
        m_app->show(transformerProfile());
        ChartView &chart = m_app->chart(ChartKind::Time);
        QTest::mouseMove(&chart, chart.positionOf(302));
        QCOMPARE(chart.hoverText(), "head\nLinear");
        QTest::mouseClick(&chart, Qt::LeftButton, {}, chart.positionOf(79));
        VERIFY_CONTAINS(m_app->textOf("details"), "layers.7.mlp");

        for (int times = 0; times < 5; ++times)
            m_app->press(QKeySequence("Ctrl+="));
        QVERIFY(std::ranges::all_of(chart.chartLayout().chart().bars, &Bar::isStep));
        clickBand("layers.7.attn");
        QCOMPARE(m_app->charts().selected(), (std::vector<StepSpan>{{71, 76}}));
    }

    void aRangeNarrowsTheTreeAndEveryTable()
    {
        m_app->show(trainingScript(3).profile());
        VERIFY_CONTAINS(m_app->find<QWidget>("phasesBar").accessibleName(), "backward 62.0 µs");
        clickBand("backward");
        QCOMPARE(m_app->textOf("stretch"), "Calls 5–7");
        QCOMPARE(m_app->textOf("headlineTime"), "62.0 µs");
        VERIFY_CONTAINS(treeInSight(), "first 32.3%");
        m_app->clickTab("Calls");
        QCOMPARE(m_app->column("No.").join(' '), "5 6 7");

        m_app->clickTab("Ranges");
        m_app->clickRow(5);
        m_app->clickRow(10, Qt::ShiftModifier);
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("headlineTime"), "210 µs");
        QCOMPARE(m_app->selectedRows().size(), 6);
        m_app->click("Calls 9–24");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("headlineTime"), "105 µs");
        QCOMPARE(m_app->textOf("stretch"), "");
    }

    void draggedStepsCanBeSummedAndCompared()
    {
        m_app->show(transformerProfile(), "before.lsprof");
        m_app->press(QKeySequence("Ctrl+B"));
        m_app->show(transformerProfile());
        ChartView &chart = m_app->chart(ChartKind::Time);
        QTest::mousePress(&chart, Qt::LeftButton, {}, chart.positionOf(100));
        QTest::mouseMove(&chart, chart.positionOf(200));
        QTest::mouseRelease(&chart, Qt::LeftButton, {}, chart.positionOf(200));
        m_app->click("Sum only these");
        m_app->waitUntilIdle();
        const StepSpan steps = m_app->document.results().current().focus.steps.value_or(StepSpan());
        QVERIFY(std::abs(steps.first - 100) <= 2 && std::abs(steps.end - 200) <= 2);
        QCOMPARE(m_app->column("Time before").front(), m_app->textOf("headlineTime"));
    }

    void memoryOpensOnOwnersWithTheirBlocksBeneath()
    {
        m_app->show(transformerProfile());
        m_app->press(QKeySequence("Ctrl+M"));
        QCOMPARE(m_app->column("Made by").join('|'), "▸ layers.*.attn|▸ layers.*.mlp|embed|layers.*.attn");
        m_app->clickRow(1);
        QCOMPARE(m_app->column("Made by").mid(1, 3).join('|'), "▾ layers.*.mlp|layers.0.mlp|layers.1.mlp");
        QCOMPARE(m_app->rows().rowCount(), 34);
        m_app->press(Qt::Key_Return);
        QCOMPARE(m_app->rows().rowCount(), 4);
    }

    void aLongPathTakesTheRoomThatIsLeft()
    {
        Profile profile = smallProfile();
        profile.modules[1].name = std::string(60, 'x');
        linkModules(profile.modules);
        m_app->show(profile);
        m_app->clickTab("Ops by Layer");
        m_app->window.resize(2000, 720);
        QTRY_VERIFY(m_app->table().columnWidth(0)
                    > m_app->table().fontMetrics().horizontalAdvance(qt(profile.modules[1].name)));
    }
};

REGISTER_TEST(ReadingTest)

} // namespace lscope::test

#include "readingtest.moc"
