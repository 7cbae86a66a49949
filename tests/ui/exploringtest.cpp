#include "base/files.h"
#include "report/report.h"
#include "support/profiles.h"
#include "ui/driver.h"

#include <QApplication>
#include <QClipboard>
#include <QMenu>
#include <QSignalSpy>
#include <QTableView>
#include <QTreeView>
#include <QXmlStreamReader>

namespace lscope::test {

// Sorting, filtering, selecting and exporting, on a profile with known figures.
class ExploringTest : public QObject
{
    Q_OBJECT

    std::unique_ptr<Driver> m_app;

    QString shaded() const
    {
        QStringList spans;
        for (const StepSpan steps : m_app->charts().selected())
            spans << QString("%1-%2").arg(steps.first + 1).arg(steps.end);
        return spans.join(' ');
    }

    std::string exported(const char *keys, const QString &name, const QString &written = {})
    {
        m_app->press(QKeySequence(keys));
        m_app->answerFileDialog(m_app->folder.filePath(name));
        return readFile(m_app->folder.filePath(written.isEmpty() ? name : written).toStdString());
    }

    static int pixelsOf(const QImage &image, const QColor &color)
    {
        int count = 0;
        for (int y = 0; y < image.height(); ++y) {
            for (int x = 0; x < image.width(); ++x)
                count += image.pixel(x, y) == color.rgb() ? 1 : 0;
        }
        return count;
    }

    static void scroll(QWidget &widget, QPoint at, int notches)
    {
        QWheelEvent event(at, widget.mapToGlobal(at), {}, {0, notches * 120}, {}, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(&widget, &event);
    }

private slots:
    void init()
    {
        startWindowTest();
        m_app = std::make_unique<Driver>();
        m_app->show(smallProfile());
    }

    void cleanup() { m_app.reset(); }

    void theAnswerComesFirst()
    {
        QCOMPARE(m_app->textOf("headlineTime"), "800 ns");
        QCOMPARE(m_app->textOf("headlinePeak"), "11.7 KiB");
        QCOMPARE(m_app->textOf("headlineMacs"), "6.50 kMAC");
        QCOMPARE(m_app->textOf("headlineRows"), "+25.0%");
        VERIFY_CONTAINS(m_app->textOf("details"), "+22.5%");
        m_app->click("peak at block.fc");
        QCOMPARE(m_app->column("Kind").size(), 5);
        m_app->clickTab("Calls");
        QCOMPARE(m_app->selectedRows(), QList{2});
    }

    void everyTabShowsItsView()
    {
        QCOMPARE(m_app->column("No.").join(' '), "0 1 2 3 4 5");
        m_app->clickTab("Tree");
        QCOMPARE(m_app->column("Total time").join('|'), "1.00 µs|100 ns|650 ns|600 ns|–|250 ns");
        m_app->choose("values", "Per call");
        QCOMPARE(m_app->column("Total time").at(3), "300 ns");
        m_app->clickTab("Layers");
        QCOMPARE(m_app->column("Layer").join(' '), "block.fc =head stem block (self)");
        m_app->clickTab("Types");
        QCOMPARE(m_app->column("Layers").join(' '), "2 1 1");
        m_app->clickTab("Operators");
        QCOMPARE(m_app->column("Calls").join(' '), "3 1 2 1");
        m_app->press(QKeySequence("Ctrl+6"));
        QCOMPARE(m_app->column("Layer").join(' '), "=head block.fc stem block.fc block");
    }

    void aHeaderSortsByValueThenBackwardsThenNotAtAll()
    {
        for (const char *expected : {"1 2 4 5 3 0", "3 5 2 4 1 0", "0 1 2 3 4 5"}) {
            m_app->clickHeader("Allocated");
            QCOMPARE(m_app->column("No.").join(' '), expected);
        }
        QCOMPARE(m_app->selectedRows(), QList<int>());
    }

    void theFilterNarrowsTheTableAndDimsTheCharts()
    {
        const auto strongPixels = [&] {
            return pixelsOf(m_app->chart(ChartKind::Time).grab().toImage(), Theme::colors().time);
        };
        const int before = strongPixels();
        m_app->filter("type:linear time>220ns");
        QCOMPARE(m_app->column("No.").join(' '), "2 5");
        VERIFY_CONTAINS(m_app->textOf("footer"), "2 of 5 calls, 65% of the time");
        QVERIFY(std::abs(strongPixels() * 100 / before - 65) <= 8); // the bars' edges are blended
        m_app->filter("time>soon");
        VERIFY_CONTAINS(m_app->textOf("footer"), "needs an amount");
        m_app->press(Qt::Key_Escape);
        QTRY_VERIFY(m_app->textOf("footer").startsWith("5 calls"));
    }

    void oneSelectionLinksAllWhateverTheSort()
    {
        m_app->clickHeader("Total time"); // steps 2 5 4 1 3
        m_app->clickRow(2);
        QCOMPARE(m_app->selectedModule(), "block.fc");
        QCOMPARE(shaded(), "4-4");

        ChartView &chart = m_app->chart(ChartKind::LayerMemory);
        QTest::mouseClick(&chart, Qt::LeftButton, {}, chart.positionOf(1));
        QCOMPARE(m_app->selectedRows(), QList{3});
        QCOMPARE(m_app->selectedModule(), "stem");
        VERIFY_CONTAINS(m_app->textOf("details"), "Conv2d(3, 8)");
        VERIFY_CONTAINS(m_app->textOf("details"), "net.py:7");

        m_app->clickModule("block");
        QCOMPARE(shaded(), "2-4");
        QVERIFY(m_app->rows().index(4, 0).data(Qt::BackgroundRole).isValid());
        QVERIFY(!m_app->rows().index(3, 0).data(Qt::BackgroundRole).isValid());
        m_app->clickModule("=head");
        QCOMPARE(m_app->selectedRows(), QList{1});
    }

    void theSelectionOutlivesFiltersAndTabs()
    {
        m_app->clickRow(5);
        m_app->filter("stem");
        QCOMPARE(m_app->selectedRows(), QList<int>());
        QCOMPARE(shaded(), "5-5");
        m_app->filter("linear");
        QCOMPARE(m_app->selectedRows(), QList{2});
        m_app->filter("");
        m_app->clickTab("Operators");
        QCOMPARE(m_app->selectedRows(), QList{0});
        m_app->clickRow(1);
        QCOMPARE(shaded(), "2-2 4-4");
    }

    void keysMoveTheSelection()
    {
        m_app->clickRow(1);
        m_app->press(Qt::Key_Down);
        QCOMPARE(shaded(), "2-2");
        m_app->chart(ChartKind::Time).setFocus();
        m_app->press(Qt::Key_Right);
        QCOMPARE(m_app->selectedRows(), QList{3});
        m_app->tree().setFocus();
        m_app->press(Qt::Key_Up);
        QCOMPARE(shaded(), "1-1");
    }

    void theChartsShareZoomPanAndCrosshair()
    {
        m_app->show(longProfile(10'000));
        ChartView &time = m_app->chart(ChartKind::Time);
        QTest::mouseMove(&time, time.positionOf(5001));
        QCOMPARE(time.hoverText(), "5000\nTanh"); // the spike, among some thirty steps in that pixel
        QCOMPARE(m_app->charts().hovered(), 5001);

        ChartView &memory = m_app->chart(ChartKind::LayerMemory);
        const QImage before = memory.grab().toImage();
        scroll(time, time.positionOf(5001), 10);
        const AxisRange zoomed = m_app->charts().range();
        QVERIFY(zoomed.from > 4000 && zoomed.to < 6000);
        QVERIFY(memory.grab().toImage() != before);

        const QPoint grip = memory.positionOf(5001);
        QTest::mousePress(&memory, Qt::LeftButton, {}, grip);
        QTest::mouseMove(&memory, grip - QPoint(60, 0));
        QTest::mouseRelease(&memory, Qt::LeftButton, {}, grip - QPoint(60, 0));
        QVERIFY(m_app->charts().range().from > zoomed.from + 100);
        QCOMPARE(shaded(), "");
        m_app->clickRow(3);
        QVERIFY(m_app->charts().range().from < 3);
        m_app->click("Reset zoom");
        QVERIFY(!m_app->charts().isZoomed());
    }

    void columnsCanBeShownAndAreRemembered()
    {
        QVERIFY_THROWS_EXCEPTION(std::runtime_error, m_app->column("Kernel time")); // it has nothing to say
        m_app->showColumn("Source");
        m_app = std::make_unique<Driver>();
        m_app->show(smallProfile());
        QCOMPARE(m_app->column("Source").at(1), "net.py:7");
    }

    void theCsvIsTheTableAsSortedAndFiltered()
    {
        m_app->clickHeader("Total time");
        m_app->filter("linear");
        const std::string csv = exported("Ctrl+Shift+E", "table", "table.csv");
        QCOMPARE(csv, report(viewsOf(smallProfile()),
                             {.view = "calls", .format = Format::Csv, .query = {"linear", "time_ns"}}));
        VERIFY_CONTAINS(csv, "\r\n5,forward,'=head,Linear,,1,250,25.0000,");
    }

    void theReportIsThePageOfTheCommandLine()
    {
        QCOMPARE(exported("Ctrl+Shift+H", "report", "report.html"),
                 report(viewsOf(smallProfile()).folded(), {.format = Format::Html}));
    }

    void decimalCommasComeWithSemicolons()
    {
        m_app->chooseInMenu({"File", "Export Table with Decimal Commas…"});
        const QString file = m_app->folder.filePath("table.csv");
        m_app->answerFileDialog(file);
        VERIFY_CONTAINS(readFile(file.toStdString()), "\r\n2;forward;block.fc;Linear;;1;400;40,0000;");
    }

    void rowsGoToTheClipboard()
    {
        m_app->clickRow(1);
        m_app->clickRow(2, Qt::ShiftModifier);
        m_app->press(QKeySequence::Copy);
        const QStringList lines = QApplication::clipboard()->text().split('\n', Qt::SkipEmptyParts);
        QCOMPARE(lines.size(), 3);
        QVERIFY2(lines[1].startsWith("1\tstem\tConv2d\t\t100\t"), qPrintable(lines[1]));
    }

    void chartsExportOnWhiteInEachFormat()
    {
        Theme::instance().choose(Theme::Choice::Dark);
        const QImage image = QImage::fromData(QByteArray::fromStdString(exported("Ctrl+Shift+I", "charts.png")));
        QCOMPARE(image.pixelColor(2, 2), QColor(Qt::white));
        for (const QColor &color : {Colors::light().memory, Colors::light().live, Colors::light().time})
            QVERIFY(pixelsOf(image, color) > 1000);

        QXmlStreamReader svg(QByteArray::fromStdString(exported("Ctrl+Shift+I", "charts.svg")));
        QVERIFY(svg.readNextStartElement());
        const QString words = svg.readElementText(QXmlStreamReader::IncludeChildElements);
        QVERIFY(!svg.hasError());
        for (const char *text : {"Layer memory", "Cumulative memory", "Execution time", "11.7 KiB", "small.pt",
                                 "One pass: time 800 ns", "Costliest: block.fc 60%"})
            VERIFY_CONTAINS(words, text);

        const std::string pdf = exported("Ctrl+Shift+I", "charts.PDF");
        QVERIFY(pdf.starts_with("%PDF") && pdf.find("/MediaBox [0 0 504") != std::string::npos);
        QVERIFY(pdf.find("/Subtype /Image") == std::string::npos);
    }

    void oneChartExportsAlone()
    {
        ChartView &chart = m_app->chart(ChartKind::Time);
        QContextMenuEvent event(QContextMenuEvent::Mouse, chart.positionOf(1), chart.mapToGlobal(chart.positionOf(1)));
        QApplication::sendEvent(&chart, &event);
        QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_E);
        m_app->answerFileDialog(m_app->folder.filePath("time.svg"));
        const QString svg = qt(readFile(m_app->folder.filePath("time.svg").toStdString()));
        QVERIFY(svg.contains("Execution time") && !svg.contains("Layer memory"));
    }

    void aFailedExportIsAMessage()
    {
        m_app->press(QKeySequence("Ctrl+Shift+E"));
        m_app->answerFileDialog("/proc/table.csv");
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "Cannot write \"/proc/table.csv\"");
        QCOMPARE(m_app->rows().rowCount(), 6);
    }
};

REGISTER_TEST(ExploringTest)

} // namespace lscope::test

#include "exploringtest.moc"
