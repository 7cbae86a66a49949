#include "engine/localengine.h"
#include "formats/files.h"
#include "formats/profilefile.h"
#include "support/profiles.h"
#include "support/testing.h"

#include <QImage>
#include <QProcess>
#include <QTemporaryDir>

#include <csignal>

namespace lscope::test {

// The two programs, from outside.
class CliTest : public QObject
{
    Q_OBJECT

    struct Result
    {
        int code = 0;
        QString out;
        QString errors;
    };

    QTemporaryDir m_folder;

    void start(QProcess &process, const QStringList &arguments, const char *program = "layerscope-cli") const
    {
        // No environment is activated, and there is no display.
        QProcessEnvironment environment;
        environment.insert("HOME", m_folder.path());
        process.setProcessEnvironment(environment);
        process.setWorkingDirectory(m_folder.path());
        process.start(qt((programFolder() / program).string()), arguments);
    }

    Result run(const QStringList &arguments, const char *program = "layerscope-cli") const
    {
        QProcess process;
        start(process, arguments, program);
        const bool hasExited = process.waitForFinished(120'000) && process.exitStatus() == QProcess::NormalExit;
        return {hasExited ? process.exitCode() : -1, process.readAllStandardOutput(), process.readAllStandardError()};
    }

    static QStringList profile(const char *model)
    {
        return {"profile", qt(modelFile(model)), "--device", "cpu", "--warmup", "1", "--iterations", "2"};
    }

private slots:
    void reportRepeatsWhatProfilePrinted()
    {
        const QStringList view{"--view", "calls", "--format", "csv", "--sort", "macs", "--top", "2"};
        const Result printed =
            run(profile("residual") << view << "--input" << "[2, 3, 32, 32]" << "--save" << "run.lsprof");
        QCOMPARE(printed.errors, "");
        QCOMPARE(printed.out.count("\r\n"), 3);
        VERIFY_CONTAINS(printed.out, "\r\n1,forward,stem,Conv2d,");
        QCOMPARE(run(QStringList{"report", "run.lsprof"} << view).out, printed.out);
        VERIFY_CONTAINS(run({"report", "run.lsprof"}).out, "Input    x: float32[2,3,32,32] (given)");
    }

    void theWindowExportsChartsWithoutADisplay()
    {
        const QString sample = SOURCE_ROOT "/tests/formats/version-1.lsprof";
        QCOMPARE(run({sample, "--export-charts", "charts.png"}, "layerscope").code, 0);
        QCOMPARE(QImage(m_folder.filePath("charts.png")).width(), 7 * 300);
        QCOMPARE(run({sample, "--export-charts", "charts.gif"}, "layerscope").code, 2);
        QCOMPARE(run({qt(modelFile("words")), "--export-charts", "charts.svg"}, "layerscope").code, 1);
        VERIFY_CONTAINS(run({}, "layerscope").errors, "no display");
    }

    void compareIsAGate()
    {
        saveProfile(layeredProfile({100, 100}), m_folder.filePath("before.lsprof").toStdString());
        saveProfile(layeredProfile({100, 200}), m_folder.filePath("after.lsprof").toStdString());
        const QStringList compare{"compare", "before.lsprof", "after.lsprof"};
        const Result failed =
            run(compare
                + QStringList{"--fail-above", "49", "--format", "csv", "--columns", "path,time_change_pct,verdict"});
        QCOMPARE(failed.code, 3);
        QCOMPARE(failed.out,
                 "path,time_change_pct,verdict\r\n,50.0000,slower\r\n0,0.0000,same\r\n1,100.0000,slower\r\n");
        VERIFY_CONTAINS(failed.errors, "+50.0%");
        const Result passed = run(compare + QStringList{"--fail-above", "51"});
        QCOMPARE(passed.code, 0);
        VERIFY_CONTAINS(passed.out, "200 µs → 300 µs");
    }

    void sweepEndsWithTheLargestThatFits()
    {
        QStringList sweep = profile("skips") << "--input" << "Nx16" << "--vary" << "N" << "--format" << "csv";
        sweep.front() = "sweep";
        const Result result = run(sweep + QStringList{"--fit-memory", "16KiB"});
        QVERIFY(result.out.startsWith("value,time_ns,items_per_s,peak_bytes,macs"));
        QVERIFY(result.out.trimmed().section('\n', -1).startsWith("18,"));
        QCOMPARE(run(sweep).code, 2);
    }

    void inspectListsModulesAndConfirmedInputs()
    {
        const Result result = run({"inspect", qt(modelFile("digits"))});
        VERIFY_CONTAINS(result.out, "└─ 3");
        VERIFY_CONTAINS(result.out, "input: float32[1,1,28,28] (guessed)");
    }

    void whatAModelPrintsStaysOutOfTheResult()
    {
        const Result result = run(profile("stateful") << "--input" << "4" << "--format" << "json");
        QVERIFY(result.out.startsWith("[\n{"));
        QCOMPARE(result.errors, "called\n");
    }

    void failuresAreShortAndHaveTheirCode_data()
    {
        QTest::addColumn<QStringList>("arguments");
        QTest::addColumn<int>("code");
        QTest::addColumn<QString>("message");
        QTest::newRow("no command") << QStringList() << 2 << "--help";
        QTest::newRow("option") << (profile("words") << "--fast") << 2 << "--fast";
        QTest::newRow("input") << (profile("words") << "--input" << "1x") << 2 << "Cannot read the input";
        QTest::newRow("threads") << (profile("words") << "--threads" << "0") << 2 << "threads";
        QTest::newRow("column") << (profile("absent") << "--sort" << "speed") << 2 << "no column";
        QTest::newRow("overwrite") << (profile("words") << "-o" << qt(modelFile("words"))) << 2 << "destroy";
        QTest::newRow("file") << profile("checkpoint") << 1 << "load_state_dict";
        QTest::newRow("folder") << (profile("words") << "--save" << "missing/run.lsprof") << 1 << "Cannot write";
        QTest::newRow("loop") << (profile("endless")
                                  << "--input" << "2x2" << "--input" << "nothing" << "--timeout" << "1.5")
                              << 1 << "time limit";
        QTest::newRow("loading") << (profile("endless_load") << "--timeout" << "1.5") << 1 << "time limit";
        QTest::newRow("launcher") << (profile("words") << "--via" << "/bin/false") << 1
                                  << "\"/bin/false\" ended with exit code 1";
    }

    void failuresAreShortAndHaveTheirCode()
    {
        QFETCH(const QStringList, arguments);
        QFETCH(const int, code);
        QFETCH(const QString, message);
        const Result result = run(arguments);
        VERIFY_CONTAINS(result.errors, message);
        QCOMPARE(result.code, code);
        QCOMPARE(result.out, "");
        QVERIFY(result.errors.count('\n') <= 5);
    }

    void aFailedRunLeavesTheOldOutput()
    {
        const std::string kept = m_folder.filePath("kept.csv").toStdString();
        writeFile(kept, "old");
        QCOMPARE(run(profile("residual") << "--input" << "1x5x8x8" << "-o" << "kept.csv").code, 1);
        QCOMPARE(readFile(kept), "old");
    }

    void ctrlCStopsAnEndlessLoop()
    {
        QProcess process;
        start(process, profile("endless") << "--input" << "2x2" << "--input" << "nothing");
        QVERIFY(!process.waitForFinished(2000));
        ::kill(static_cast<pid_t>(process.processId()), SIGINT);
        QVERIFY(process.waitForFinished(30'000));
        QCOMPARE(process.exitCode(), 130);
    }

    void doctorChecksAKnownAllocation()
    {
        VERIFY_CONTAINS(run({"doctor"}).out, "ok      An allocation of 256 KiB was measured as 256 KiB.");
    }
};

REGISTER_TEST(CliTest)

} // namespace lscope::test

#include "clitest.moc"
