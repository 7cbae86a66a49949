#include "base/files.h"
#include "charts/rooflinechart.h"
#include "controls/parts.h"
#include "profile/profilefile.h"
#include "support/profiles.h"
#include "ui/driver.h"

#include <QSpinBox>
#include <QTableView>
#include <QTreeWidget>

namespace lscope::test {

// The roofline and tuning, through clicks and keys.
class SpeedingTest : public QObject
{
    Q_OBJECT

    std::unique_ptr<Driver> m_app;

    std::string exported(const char *keys, const QString &name)
    {
        m_app->press(QKeySequence(keys));
        m_app->answerFileDialog(m_app->folder.filePath(name));
        return readFile(m_app->folder.filePath(name).toStdString());
    }

private slots:
    void init()
    {
        startWindowTest();
        m_app = std::make_unique<Driver>();
    }

    void cleanup() { m_app.reset(); }

    void theRooflineSharesTheSelection()
    {
        const std::string file = m_app->folder.filePath("rated.lsprof").toStdString();
        saveProfile(ratedProfile({{"aten::linear", 125, 10'000'000, 100'000},
                                  {"aten::linear", 200, 250'000, 1'000'000},
                                  {"aten::max_pool2d", 300, 0, 100'000}}),
                    file);
        m_app->open(file);
        m_app->unfold();
        m_app->clickTab("Calls");
        m_app->showColumn("Limit");
        QCOMPARE(m_app->column("Limit"), QStringList({"", "compute", "memory", "overhead"}));
        m_app->press(QKeySequence("Ctrl+Shift+R"));
        auto &chart = m_app->find<RooflineChart>("roofline");
        QVERIFY(chart.positionOf("2").x() < chart.positionOf("1").x()
                && chart.positionOf("1").x() < chart.positionOf("0").x());
        QCOMPARE_LT(chart.positionOf("0").y(), chart.positionOf("1").y());
        QTest::mouseClick(&chart, Qt::LeftButton, {}, chart.positionOf("2").toPoint());
        QCOMPARE(m_app->selectedModule(), "2");
        m_app->press(Qt::Key_Right);
        QCOMPARE(m_app->selectedModule(), "1");
        const std::string image = exported("Ctrl+Shift+I", "roofline.svg");
        VERIFY_CONTAINS(image, "float32 100 GMAC/s");
    }

    void aRowOfTuningOpensItsComparison()
    {
        m_app->open(modelFile("skips"));
        m_app->replaceText("input:x", "10x16");
        m_app->find<QSpinBox>("warmup").setValue(1);
        m_app->find<QSpinBox>("iterations").setValue(3);
        m_app->click("Tune");
        m_app->waitUntilIdle();
        const std::string table = exported("Ctrl+Shift+E", "tuning.csv");
        VERIFY_CONTAINS(table, "change,time_ns,speedup,verdict,peak_bytes,output_error_pct,code,outcome");

        const auto &rows = m_app->find<QTreeWidget>("tuningRows");
        const QTreeWidgetItem *int8 = rows.findItems("int8", Qt::MatchExactly).at(0);
        QTest::mouseClick(rows.viewport(), Qt::LeftButton, {}, rows.visualItemRect(int8).topLeft() + QPoint(9, 9));
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "over 3 pairs of passes");
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "→ int8");
        QVERIFY(m_app->table().isVisible() && !m_app->column("Verdict").isEmpty());

        m_app->press(QKeySequence("Ctrl+T"));
        QVERIFY(rows.isVisible() && !m_app->document.worker().isBusy());
        VERIFY_CONTAINS(m_app->find<CodeBox>("tuningCode").findChild<QLabel *>()->text(), "quantize_dynamic");
    }
};

REGISTER_TEST(SpeedingTest)

} // namespace lscope::test

#include "speedingtest.moc"
