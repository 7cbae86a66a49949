#include "document/preferences.h"
#include "launch/localengine.h"
#include "ui/driver.h"

#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QDialog>
#include <QMimeData>
#include <QProcess>
#include <QSettings>
#include <QSplitter>
#include <QTextDocumentFragment>
#include <QTreeView>

namespace lscope::test {

// Opening, profiling, cancelling and failing, with real models.
class RunningTest : public QObject
{
    Q_OBJECT

    std::unique_ptr<Driver> m_app;

    void startEndlessRun()
    {
        m_app->open(modelFile("endless"));
        m_app->replaceText("input:kind", "nothing");
        m_app->press(QKeySequence("Ctrl+R"));
        m_app->waitFor([&] { return m_app->textOf("status") == "Identifying the layers…"; });
    }

    void restart()
    {
        m_app->press(QKeySequence("Ctrl+Q"));
        m_app->waitFor([&] { return !m_app->window.isVisible(); });
        m_app.reset();
        m_app = std::make_unique<Driver>();
    }

private slots:
    void init()
    {
        startWindowTest();
        m_app = std::make_unique<Driver>();
    }

    void cleanup() { m_app.reset(); }

    void aSampleGivesAResultInTwoClicks_data()
    {
        QTest::addColumn<QString>("params");
        QTest::newRow("Residual CNN") << "55.2 k";
        QTest::newRow("Transformer") << "97.4 k";
    }

    void aSampleGivesAResultInTwoClicks()
    {
        QFETCH(const QString, params);
        m_app->click(QTest::currentDataTag());
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("headlineParams"), params);
        QCOMPARE(m_app->textOf("headlineTime"), "–");
        m_app->profile();
        QVERIFY(m_app->textOf("headlineTime").endsWith('s'));
        m_app->clickTab("Calls");
        QVERIFY(m_app->rows().rowCount() > 30);
    }

    void fromTheFileToASavedProfile()
    {
        m_app->open(modelFile("residual"));
        QCOMPARE(m_app->tree().model()->rowCount(m_app->tree().model()->index(0, 0)), 4);
        QCOMPARE(m_app->textOf("source:x"), "guessed");
        m_app->replaceText("input:x", "2x3x16x16");
        QCOMPARE(m_app->textOf("source:x"), "given");
        m_app->choose("mode", "Autograd");
        m_app->click("Unfold");
        m_app->clickModule("blocks.1");
        m_app->profile();
        QCOMPARE(m_app->selectedModule(), "blocks.1");
        VERIFY_CONTAINS(m_app->textOf("status"), "float32[2,3,16,16] · autograd on");
        m_app->clickHeader("Total MACs");
        m_app->filter("conv");
        QCOMPARE(m_app->column("Layer").join(' '), "stem blocks.0.conv blocks.1.conv");
        const QStringList times = m_app->column("Total time");

        m_app->press(QKeySequence("Ctrl+S"));
        m_app->answerFileDialog(m_app->folder.filePath("kept"));
        m_app->open(m_app->folder.filePath("kept.lsprof").toStdString());
        QVERIFY(!m_app->document.source().model());
        m_app->filter("conv");
        QCOMPARE(m_app->column("Total time"), times);
        m_app->click("Open Model");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("input:x"), "2x3x16x16");
    }

    void aDroppedFileOpensAndProfileWaitsForIt()
    {
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(qt(modelFile("digits")))});
        QDragEnterEvent enter({50, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent drop({50, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(&m_app->window, &enter);
        QApplication::sendEvent(&m_app->window, &drop);
        m_app->press(QKeySequence("Ctrl+R"));
        m_app->waitFor([&] { return m_app->document.results().views() != nullptr; });
        QCOMPARE(m_app->textOf("input:input"), "float32[1,1,28,28]"); // what the trial runs found
    }

    void anInputIsCheckedAsItIsTyped()
    {
        m_app->open(modelFile("residual"));
        m_app->replaceText("input:x", "float32[1,3");
        VERIFY_CONTAINS(m_app->textOf("inputFault"), "at the end");
        m_app->press(QKeySequence("Ctrl+R"));
        QVERIFY(!m_app->document.worker().isBusy());
        m_app->replaceText("input:x", "@no such file.npy");
        VERIFY_CONTAINS(m_app->textOf("inputFault"), "no file");
        m_app->replaceText("input:x", "");
        QCOMPARE(m_app->textOf("inputFault"), "");
        QCOMPARE(m_app->textOf("source:x"), "guessed");
    }

    void failuresLeaveTheLastProfile()
    {
        m_app->open(modelFile("residual_traced"));
        m_app->profile();
        const auto views = m_app->document.results().views();
        m_app->replaceText("input:x", "1x5x8x8");
        m_app->profile();
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "in stem (Conv2d)");
        m_app->open(modelFile("text"));
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "not a TorchScript model");
        m_app->click("Copy");
        VERIFY_CONTAINS(QApplication::clipboard()->text(), "torch.export.export(");
        QCOMPARE(m_app->document.results().views(), views);
        m_app->replaceText("input:x", "");
        m_app->profile();
        QCOMPARE(m_app->textOf("problemBar"), "");
        QVERIFY(m_app->document.results().views() != views);
    }

    void warningsShowInline()
    {
        m_app->open(modelFile("traced_training"));
        m_app->profile();
        VERIFY_CONTAINS(m_app->textOf("warningBar"), "training mode");
    }

    void escCancelsAnEndlessLoop()
    {
        startEndlessRun();
        QCOMPARE(m_app->textOf("run"), "Cancel");
        m_app->press(Qt::Key_Escape);
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("problemBar"), "");
        QCOMPARE(m_app->textOf("run"), "Profile");
    }

    void aFileThatLoopsWhileLoadingCanBeCancelled()
    {
        m_app->press(QKeySequence("Ctrl+O"));
        m_app->answerFileDialog(qt(modelFile("endless_load")));
        m_app->waitFor([&] { return m_app->textOf("status") == "Loading the model…"; });
        m_app->click("Cancel");
        m_app->waitUntilIdle();
        QVERIFY(!m_app->document.source().model());
    }

    void closingMidRunIsSafe()
    {
        startEndlessRun();
        restart();
        QVERIFY(!m_app->window.findChild<QWidget *>("recoveryBar"));
    }

    void layoutInputsAndTheLastProfileAreRemembered()
    {
        m_app->open(modelFile("codec"));
        m_app->choose("method", "encode");
        m_app->replaceText("input:x", "5x6");
        m_app->profile();
        QWidget *handle = m_app->find<QSplitter>("tableAndCharts").handle(1);
        QTest::mousePress(handle, Qt::LeftButton);
        QTest::mouseMove(handle, {50, -180});
        QTest::mouseRelease(handle, Qt::LeftButton);
        restart();
        m_app->click("The last profile");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->column("Output").last(), "5×2");
        const QList<int> sizes = m_app->find<QSplitter>("tableAndCharts").sizes();
        QVERIFY(sizes[1] > sizes[0]);
        restart();
        m_app->click("codec.pt");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("input:x"), "5x6");
    }

    void namesStayText()
    {
        m_app->open(modelFile("odd_names"));
        m_app->profile();
        m_app->clickRow(2);
        VERIFY_CONTAINS(m_app->textOf("details"), "<b>&x");
        const QString tooltip = m_app->rows().index(2, 2).data(Qt::ToolTipRole).toString();
        QCOMPARE(QTextDocumentFragment::fromHtml(tooltip).toPlainText(), "<b>&x");
    }

    void aLibraryThatIsGoneCanBeForgotten()
    {
        preferences::setForModel(qt(modelFile("words")), {.libraries = {m_app->folder.filePath("gone.so")}});
        m_app->open(modelFile("words"));
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "gone.so");
        m_app->click("Forget the Library");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("headlineParams"), "308");
    }

    void aRememberedLibraryCanBeRemoved()
    {
        preferences::setForModel(qt(modelFile("words")), {.libraries = {TEST_LIBRARY}});
        m_app->choose("target", "Separate process");
        m_app->waitUntilIdle();
        m_app->open(modelFile("words"));
        m_app->chooseInMenu({"Profile", "Remove Operator Library", TEST_LIBRARY});
        m_app->waitUntilIdle();
        QCOMPARE(preferences::forModel(qt(modelFile("words"))).libraries, QStringList());
    }

    void theLimitsEndARun()
    {
        m_app->open(modelFile("skips"));
        m_app->replaceText("input:x", "100000x16");
        m_app->replaceText("memoryLimit", "plenty");
        VERIFY_CONTAINS(m_app->textOf("inputFault"), "Memory limit");
        m_app->replaceText("memoryLimit", "8 MiB");
        m_app->profile();
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "8.00 MiB");
        m_app->replaceText("memoryLimit", "");
        m_app->profile();
        QVERIFY(m_app->document.results().views());

        m_app->open(modelFile("endless"));
        m_app->replaceText("input:kind", "nothing");
        QTest::keyClick(&m_app->find<QWidget>("timeLimit"), Qt::Key_Up);
        m_app->profile();
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "time limit of 1 s");
    }

    void anExportsSizesAreSetByNameAndItsInputsCollapse()
    {
        m_app->open(modelFile("exports/cached.pt2"));
        QCOMPARE(m_app->textOf("sizes"), "batch=2, length=5");
        m_app->replaceText("sizes", "length=9, width=1");
        VERIFY_CONTAINS(m_app->textOf("inputFault"), "no dynamic size \"width\"");
        m_app->replaceText("sizes", "length=9");
        QCOMPARE(m_app->textOf("input:mask"), "float32[2,10]:ones");
        m_app->profile();
        QCOMPARE(m_app->textOf("input:mask"), "");
        VERIFY_CONTAINS(m_app->textOf("inputsSummary"), "past: [6 × float32[2,9,4]]");

        m_app->press(QKeySequence("Ctrl+Shift+B"));
        QCOMPARE(m_app->find<QComboBox>("sweepSize").count(), 2);
        m_app->choose("sweepSize", "N is length");
        m_app->replaceText("sweepAmount", "3, 4");
        m_app->click("Start");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->document.experiments().lastSweep().points.at(1).profile->run.inputs.back().text,
                 "float32[2,5]:ones");
        m_app->click("Edit inputs");
        QCOMPARE(m_app->textOf("input:mask"), "float32[2,10]:ones");
    }

    void aMissingLibraryCanBeChosenAndACrashIsolated()
    {
        m_app->choose("target", "Separate process");
        m_app->waitUntilIdle();
        m_app->open(modelFile("crash"));
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "testlibrary::crash");
        m_app->click("Choose Library…");
        m_app->answerFileDialog(TEST_LIBRARY);
        m_app->waitUntilIdle();
        m_app->profile();
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "signal 6");
    }

    void afterACrashTheLastProfileAndIsolationAreOffered()
    {
        m_app->open(modelFile("words"));
        m_app->profile();
        QProcess dead;
        dead.start("true");
        const qint64 deadId = dead.processId();
        QVERIFY(dead.waitForFinished());
        QSettings().setValue(QString("running/%1").arg(deadId), qt(modelFile("digits")));
        restart();
        VERIFY_CONTAINS(m_app->textOf("recoveryBar"), "ended unexpectedly while it ran digits.pt");
        m_app->click("Open the Last Profile");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->column("Type").last(), "Embedding");

        m_app->click("Open It in a Separate Process");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->find<QComboBox>("target").currentText(), "Separate process");
        QVERIFY(m_app->document.source().model());
    }

    void aLauncherIsUsedAndRemembered()
    {
        const auto connectTo = [&](const QString &launcher) {
            m_app->choose("target", "Another machine…");
            m_app->replaceText("launcher", launcher);
            m_app->replaceText("remoteCli", qt((programFolder() / "layerscope-cli").string()));
            m_app->click("Connect");
            m_app->waitUntilIdle();
            QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        };
        m_app->open(modelFile("words"));
        connectTo("false");
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "The launcher \"false\" ended");
        QCOMPARE(m_app->find<QComboBox>("target").currentText(), "This process");
        connectTo("env");
        m_app->profile();
        QCOMPARE(m_app->rows().rowCount(), 2);
        QCOMPARE(m_app->find<QComboBox>("target").currentText(), "env");
        restart();
        QVERIFY(m_app->find<QComboBox>("target").findText("env") > 0);
    }

    void helpChecksTheDevices()
    {
        m_app->press(QKeySequence("Alt+H"));
        QTRY_VERIFY(QApplication::activePopupWidget());
        QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_D);
        m_app->waitFor([] { return QApplication::activeModalWidget() != nullptr; });
        VERIFY_CONTAINS(m_app->find<QDialog>({}).findChild<QAbstractScrollArea *>()->property("plainText").toString(),
                        "An allocation of");
    }
};

REGISTER_TEST(RunningTest)

} // namespace lscope::test

#include "runningtest.moc"
