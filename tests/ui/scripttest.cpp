#include "base/files.h"
#include "controls/parts.h"
#include "launch/localengine.h"
#include "ui/driver.h"

#include <QComboBox>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSettings>
#include <QTableView>
#include <QTreeWidget>

namespace lscope::test {

// A Python script in the window, with a real Python and PyTorch.
class ScriptTest : public QObject
{
    Q_OBJECT

    std::unique_ptr<Driver> m_app;

    static constexpr const char *training = "import sys, torch\n"
                                            "print(\"arguments:\", sys.argv[1:])\n"
                                            "print(\"50%\\r\\x1b[1m100%\\x1b[0m\", file=sys.stderr)\n"
                                            "model = torch.nn.Sequential(*[torch.nn.Sequential(torch.nn.Linear(256, "
                                            "256), torch.nn.ReLU()) for _ in range(4)])\n"
                                            "optimizer = torch.optim.Adam(model.parameters())\n"
                                            "while True:\n"
                                            "    optimizer.zero_grad()\n"
                                            "    model(torch.rand(int(sys.argv[1]), 256)).sum().backward()\n"
                                            "    optimizer.step()\n";

    // With an environment beside it that leads to the tests' Python.
    std::string project(const std::string &name, const std::string &code) const
    {
        const std::filesystem::path folder = m_app->folder.path().toStdString() + '/' + name;
        std::filesystem::create_directories(folder / ".venv/bin");
        std::filesystem::create_symlink(TEST_PYTHON, folder / ".venv/bin/python");
        writeFile(folder / "train.py", code);
        return folder / "train.py";
    }

    QString output() const { return m_app->find<QPlainTextEdit>("output").toPlainText(); }

    void profile()
    {
        m_app->click("Profile");
        m_app->waitUntilIdle();
    }

private slots:
    void init()
    {
        startWindowTest();
        m_app = std::make_unique<Driver>();
    }

    void cleanup() { m_app.reset(); }

    void aLayerALineAndAFindingShowTheirSource()
    {
        const std::string code = "import time, torch\n"
                                 "model = torch.nn.Sequential(torch.nn.Linear(8, 8))\n"
                                 "while True:\n"
                                 "    model(torch.rand(8))\n"
                                 "    time.sleep(0.05)  # <b>slow</b>\n";
        const std::filesystem::path script = project("a $HOME; b", code);
        m_app->click("Open a Script…");
        m_app->answerFileDialog(qt(script.string()));
        m_app->waitUntilIdle();
        profile();
        const auto &source = m_app->find<QTableView>("source");
        const auto shown = [&](int section) {
            return source.currentIndex().siblingAtColumn(section).data().toString();
        };
        QVERIFY(source.isVisible());
        QCOMPARE(shown(2).trimmed(), "time.sleep(0.05)  # <b>slow</b>");
        QVERIFY(shown(1).endsWith('%'));

        m_app->clickModule("0");
        QCOMPARE(shown(0), "4");
        m_app->clickTab("Lines");
        QCOMPARE(m_app->column("Line").at(m_app->selectedRows().value(0)), "train.py:4");
        m_app->click("Show");
        QCOMPARE(shown(0), "5");
        QCOMPARE(m_app->selectedRows(), QList<int>{0});

        const std::filesystem::path editor = std::filesystem::path(script).replace_filename("editor");
        writeFile(editor, "#!/bin/sh\nprintf '%s|' \"$@\" > \"$0.new\"; mv \"$0.new\" \"$0.log\"\n");
        std::filesystem::permissions(editor, std::filesystem::perms::owner_all);
        qputenv("LAYERSCOPE_EDITOR", std::format("\"{}\" +{{line}} {{file}}", editor.string()));
        const QPoint line = source.visualRect(source.model()->index(3, 2)).center();
        QTest::mouseClick(source.viewport(), Qt::LeftButton, {}, line);
        QTest::mouseDClick(source.viewport(), Qt::LeftButton, {}, line);
        m_app->waitFor([&] { return std::filesystem::exists(editor.string() + ".log"); });
        qunsetenv("LAYERSCOPE_EDITOR");
        QCOMPARE(readFile(editor.string() + ".log"), "+4|" + script.string() + '|');
        QCOMPARE(m_app->column("Line").at(m_app->selectedRows().value(0)), "train.py:4");
    }

    void aScriptRunsOnlyAtProfile()
    {
        const std::string script = project("my project", std::string("open('ran', 'w')\n") + training);
        const std::filesystem::path sign = std::filesystem::path(script).replace_filename("ran");
        m_app->click("Open a Script…");
        m_app->answerFileDialog(qt(script));
        m_app->waitUntilIdle();
        QCOMPARE(m_app->find<QComboBox>("python").currentText(), ".venv/bin/python");
        m_app->replaceText("arguments", "8 'a b");
        VERIFY_CONTAINS(m_app->textOf("inputFault"), "unclosed quotation mark");
        m_app->replaceText("arguments", "8 'a b; $HOME'");
        QVERIFY(!std::filesystem::exists(sign));

        profile();
        QVERIFY(std::filesystem::exists(sign));
        QCOMPARE(m_app->textOf("problemBar"), "");
        QCOMPARE(output(), "arguments: ['8', 'a b; $HOME']\n100%\n");
        QVERIFY(m_app->table().isVisible() && m_app->column("Layer").contains("*.0"));
        QCOMPARE(m_app->textOf("headlineMacs"), "5.77 MMAC");
    }

    void runningOutOfMemoryOpensOnItsCause()
    {
        m_app->open(project("big", training));
        m_app->replaceText("arguments", "4096");
        m_app->replaceText("memoryLimit", "16 MiB");
        profile();
        VERIFY_CONTAINS(m_app->textOf("outcomeBar"), "Out of memory in 1.1, which asked for 4.00 MiB");
        VERIFY_CONTAINS(m_app->textOf("momentStep"), "Memory ran out here");
        QCOMPARE(m_app->selectedModule(), "*.1");
        QVERIFY(m_app->column("Kind").contains("activation"));
    }

    void oneClickMakesItFitAndARowComparesByLayer()
    {
        std::string code = training;
        code.replace(code.find("ReLU()"), 6, "GELU(), torch.nn.GELU()");
        m_app->open(project("big", code));
        m_app->replaceText("arguments", "1024");
        m_app->replaceText("memoryLimit", "16 MiB");
        profile();
        m_app->click("Make It Fit");
        QTRY_VERIFY_WITH_TIMEOUT(!m_app->document.worker().isBusy(), 240'000); // its trials take longer than one run
        VERIFY_CONTAINS(m_app->textOf("tuningConclusion"), "makes it fit in 16.0 MiB");
        const auto &rows = m_app->find<QTreeWidget>("tuningRows");
        const QTreeWidgetItem *all = rows.findItems("checkpoint=*", Qt::MatchExactly).at(0);
        QTest::mouseClick(rows.viewport(), Qt::LeftButton, {}, rows.visualItemRect(all).topLeft() + QPoint(9, 9));
        VERIFY_CONTAINS(m_app->find<CodeBox>("tuningCode").findChild<QLabel *>()->text(), "for block in model:");
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "The losses are the same");
        QVERIFY(m_app->column("Held ±").front().startsWith("−"));
    }

    void aFailureNamesItsCauseAndThePythonIsRemembered()
    {
        const std::string script = project("broken", "import no_such_package\n");
        m_app->open(script);
        profile();
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "No module named 'no_such_package' Choose the Python");
        QVERIFY(m_app->find<QWidget>("output").isVisible() && output().contains("Traceback"));

        QLineEdit *python = m_app->find<QComboBox>("python").lineEdit();
        QTest::keyClicks(python, "-gone");
        profile();
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "Cannot start the Python \".venv/bin/python-gone\"");
        Driver other;
        other.open(script);
        QCOMPARE(other.find<QComboBox>("python").currentText(), ".venv/bin/python-gone");
    }

    void profileLeavesTheScriptsCheckpointAlone()
    {
        const std::filesystem::path script = project("saving", "import torch\n"
                                                               "model = torch.nn.Linear(4, 4)\n"
                                                               "try:\n"
                                                               "    while True: model(torch.rand(4))\n"
                                                               "finally:\n"
                                                               "    torch.save(model, 'model.pt')\n");
        writeFile(script.parent_path() / "model.pt", "trained");
        m_app->open(script);
        profile();
        QCOMPARE(m_app->textOf("headlineMacs"), "16 MAC");
        QCOMPARE(readFile(script.parent_path() / "model.pt"), "trained");
    }

    void cancelWaitsForTheScriptUntilItIsForced_data()
    {
        QTest::addColumn<bool>("isRemote");
        QTest::addColumn<bool>("isForced");
        for (const bool isRemote : {false, true}) {
            QTest::addRow("finishes %s", isRemote ? "behind a launcher" : "here") << isRemote << false;
            QTest::addRow("is forced %s", isRemote ? "behind a launcher" : "here") << isRemote << true;
        }
    }

    void cancelWaitsForTheScriptUntilItIsForced()
    {
        QFETCH(const bool, isRemote);
        QFETCH(const bool, isForced);
        const std::filesystem::path script = project("slow", "import os, signal, sys, time\n"
                                                             "def save(*_):\n"
                                                             "    time.sleep(float(sys.argv[1]))\n"
                                                             "    open('checkpoint', 'w').close()\n"
                                                             "    sys.exit()\n"
                                                             "signal.signal(signal.SIGTERM, save)\n"
                                                             "print(os.getpid())\n"
                                                             "time.sleep(100)\n");
        m_app->open(script);
        if (isRemote)
            connectThroughEnv();
        m_app->replaceText("arguments", isForced ? "100" : "3.5");
        m_app->click("Profile");
        m_app->waitFor([&] { return output().endsWith('\n'); });
        const std::string process = "/proc/" + output().trimmed().toStdString() + "/cwd";
        m_app->press(Qt::Key_Escape);
        m_app->waitFor([&] { return m_app->document.worker().canForce(); });
        if (isForced)
            m_app->click("Force Stop");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("problemBar"), "");
        QTRY_VERIFY(!std::filesystem::exists(process));
        QCOMPARE(std::filesystem::exists(script.parent_path() / "checkpoint"), !isForced);
    }

    void onlyTheUserCanReadTheArguments()
    {
        QFile settings(QSettings().fileName());
        m_app->open(project("secret", "pass\n"));
        QSettings().sync();
        QVERIFY(settings.setPermissions(settings.permissions() | QFile::ReadGroup | QFile::ReadOther));
        m_app->replaceText("arguments", "--token hunter2");
        profile();
        QSettings().sync();
        VERIFY_CONTAINS(readFile(settings.fileName().toStdString()), "hunter2");
        QVERIFY(!QFile::permissions(settings.fileName()).testAnyFlags(QFile::ReadGroup | QFile::ReadOther));
    }

    // Laying a line out takes time that grows with its length.
    void outputWithoutLineBreaksIsBrokenUp()
    {
        m_app->open(project("flood", "print('x' * 20_000_000, end='the end')\n"));
        profile();
        VERIFY_CONTAINS(output().remove('\n').right(200), "the end");
        QVERIFY(std::ranges::all_of(output().split('\n'), [](const QString &line) { return line.size() <= 1000; }));
    }

    void aSweepVariesTheBatchArgument()
    {
        m_app->open(project("sweep", "import sys; sys.argv[1:] = sys.argv[2:]\n" + std::string(training)));
        m_app->replaceText("arguments", "--batch-size 8");
        m_app->press(QKeySequence("Ctrl+Shift+B"));
        QCOMPARE(m_app->find<QLineEdit>("sweepInput:Arguments").text(), "--batch-size {N}");
        m_app->replaceText("sweepAmount", "2, 4");
        m_app->click("Start");
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("sweepConclusion"), "The throughput is highest at N=");
        QTRY_COMPARE(m_app->textOf("headlineMacs"), "2.88 MMAC");
    }

    void aLauncherRunsTheCopyInItsFolder()
    {
        m_app->open(project("here", "raise SystemExit('this is the copy here')\n"));
        connectThroughEnv();
        m_app->replaceText("arguments", "8");
        m_app->replaceText("folderThere", m_app->folder.filePath("there"));
        profile();
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "there/train.py");
        project("there", training);
        profile();
        QCOMPARE(m_app->textOf("headlineMacs"), "5.77 MMAC");
        VERIFY_CONTAINS(output(), "arguments: ['8']");
    }

private:
    void connectThroughEnv()
    {
        m_app->choose("target", "Another machine…");
        m_app->replaceText("launcher", "env");
        m_app->replaceText("remoteCli", qt((programFolder() / "layerscope-cli").string()));
        m_app->click("Connect");
        m_app->waitUntilIdle();
    }
};

REGISTER_TEST(ScriptTest)

} // namespace lscope::test

#include "scripttest.moc"
