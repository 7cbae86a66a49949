#include "base/files.h"
#include "launch/localengine.h"
#include "profile/profilefile.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "support/testing.h"

#include <QDir>
#include <QProcess>
#include <QRegularExpression>
#include <QTemporaryDir>

#include <csignal>

namespace lscope::test {

// The command line, from outside.
class CliTest : public QObject
{
    Q_OBJECT

    struct Result
    {
        int code = 0;
        QString out;
        QString errors;

        // The machine that runs the tests may really be.
        QString errorsButForLoad() const
        {
            return QString(errors).remove(QRegularExpression("warning: The machine was busy.*\n"));
        }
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

    // For redirections, limits, and names that a QString cannot hold. The program is on the PATH.
    Result shell(const QString &script) const
    {
        return run({"-c", "PATH=$0:$PATH; " + script, qt(programFolder().string())}, "/bin/sh");
    }

    std::string path(const char *name) const { return m_folder.filePath(name).toStdString(); }

    static QStringList sweep(const QStringList &options)
    {
        return QStringList{"sweep", qt(modelFile("skips")), "--device", "cpu", "--input", "Nx16"} + options;
    }

    // Through a launcher that does this, in sed's words, to the request for N=4.
    static QStringList sweepMeeting(const QString &trouble)
    {
        return sweep({"--vary", "N=1,2,4,8", "--warmup", "1", "--iterations", "2", "--format", "csv", "--via",
                      QString(R"(sh -c 'sed -u "/\[4,16]/%1" | "$@"' launcher)").arg(trouble), "--remote-cli",
                      qt((programFolder() / "layerscope-cli").string())});
    }

    static QString firstCells(const QString &csv)
    {
        return csv.split("\r\n", Qt::SkipEmptyParts).replaceInStrings(QRegularExpression(",.*"), "").join(' ');
    }

    static QStringList profile(const char *model)
    {
        return {"profile", qt(modelFile(model)), "--device", "cpu", "--warmup", "1", "--iterations", "2"};
    }

private slots:
    void initTestCase() { saveProfile(smallProfile(), path("small.lsprof")); }

    void reportRepeatsWhatProfilePrinted()
    {
        const QStringList view{"--view", "calls", "--format", "csv", "--sort", "macs", "--top", "2"};
        const Result printed =
            run(profile("residual") << view << "--input" << "[2, 3, 32, 32]" << "--save" << "run.lsprof");
        QCOMPARE(printed.errorsButForLoad(), "");
        QCOMPARE(printed.out.count("\r\n"), 3);
        VERIFY_CONTAINS(printed.out, "\r\n1,forward,stem,Conv2d,");
        QCOMPARE(run(QStringList{"report", "run.lsprof"} << view).out, printed.out);
        VERIFY_CONTAINS(run({"report", "run.lsprof"}).out, "Input    x: float32[2,3,32,32] (given)");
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

    void theEndingOfTheOutputChoosesItsFormat()
    {
        const auto written = [&](const QString &name, const QStringList &options = {}) {
            const Result result = run(QStringList{"report", "small.lsprof", "-o", name} + options);
            return result.code == 0 ? qt(readFile(m_folder.filePath(name).toStdString())) : result.errors;
        };
        QVERIFY(written("a.HTML").startsWith("<!doctype html>"));
        QVERIFY(written("a.csv").startsWith("no,"));
        QVERIFY(written("a.json").startsWith("[\n{"));
        QVERIFY(written("a.txt").startsWith("Model"));
        QVERIFY(written("b.html", {"--format", "csv"}).startsWith("no,"));
        VERIFY_CONTAINS(written("b.csv", {"--with-source"}), "--with-source is for an HTML page");
    }

    void twoModelFilesAreMeasuredInTurn()
    {
        const QString model = qt(modelFile("skips"));
        const QStringList compare{"compare", model, model, "--input", "10x16", "--threads", "1", "--iterations"};
        VERIFY_CONTAINS(run(compare + QStringList{"9", "--isolate"}).out, "over 9 pairs of passes");
        QCOMPARE(run(compare + QStringList{"30", "--fail-above", "5000"}).code, 0);
        VERIFY_CONTAINS(run(compare + QStringList{"2", "--fail-above", "10"}).errors, "cannot judge so few passes");
        QCOMPARE(run(compare + QStringList{"2", "--sort", "nothing"}).code, 2);
        VERIFY_CONTAINS(run({"compare", "small.lsprof", "small.lsprof", "--threads", "1"}).errors,
                        "--threads is for two model files");
    }

    void tunePrintsARowForEachChange()
    {
        const QStringList tune{"tune", qt(modelFile("skips")), "--input", "10x16", "--iterations", "3", "--budget"};
        const Result result = run(tune + QStringList{"600", "--format", "csv"});
        VERIFY_CONTAINS(result.out, "quantize_dynamic(model, {torch.nn.Linear})");
        VERIFY_CONTAINS(result.errors, "int8: ");
        QCOMPARE(run(tune + QStringList{"soon"}).code, 2);
    }

    void theGateNeverPassesForLackOfAFigure()
    {
        const QTemporaryDir folder;
        const auto saved = [&](const char *name, const Profile &profile) {
            saveProfile(profile, folder.filePath(name).toStdString());
            return folder.filePath(name);
        };
        const auto gate = [this](const QString &before, const QString &after) {
            return run({"compare", before, after, "--fail-above", "10"});
        };
        Script slower;
        const QString quick = saved("quick.lsprof", Script().layer(Script::First, 100'000).profile());
        Profile slow = slower.layer(Script::First, 200'000).profile();
        QCOMPARE(gate(quick, saved("slow.lsprof", slow)).code, 3); // though a recording has no plain passes
        const Result timeless = gate(saved("none.lsprof", Script().layer(Script::First, 0).profile()), quick);
        QCOMPARE(timeless.code, 1);
        VERIFY_CONTAINS(timeless.errors, "cannot judge time, because the baseline has no such figure");
        slow.run.outcome = Outcome::Failed;
        VERIFY_CONTAINS(gate(quick, saved("failed.lsprof", slow)).errors, "did not finish (failed)");
    }

    void stepsLimitAnyView()
    {
        const QStringList command = profile("skips") << "--input" << "10x16" << "--view" << "layers" << "--columns"
                                                     << "path" << "--format" << "csv" << "--steps";
        QCOMPARE(run(command + QStringList{"2..3"}).out, "path\r\nwide\r\nnarrow\r\n");
        QCOMPARE(run(command + QStringList{"3-4"}).code, 2);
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
        QCOMPARE(result.errorsButForLoad(), "called\n");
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

    void noOutputReplacesAnInputOrAModel()
    {
        QCOMPARE(shell(QString("cp '%1' other.pt; cp '%2' batch.npy; cp '%3' ops.so; cp small.lsprof later.lsprof; "
                               "ln -s other.pt model.png; ln -s later.lsprof soft.png; ln later.lsprof hard; "
                               "ln -s unborn alias")
                           .arg(qt(modelFile("digits")), qt(modelFile("ids.npy")), TEST_LIBRARY))
                     .code,
                 0);
        const QString sums = "cksum other.pt batch.npy ops.so later.lsprof small.lsprof";
        const QString before = shell(sums).out;
        const QStringList words = profile("words") << "--input" << "@batch.npy" << "--library" << "ops.so";
        const QStringList compare{"compare", "small.lsprof", "later.lsprof"};
        for (const char *file : {"other.pt", "model.png", "batch.npy", "ops.so"}) {
            for (const char *option : {"-o", "--save"})
                VERIFY_CONTAINS(run(words + QStringList{option, file}).errors, "would destroy");
        }
        for (const char *file : {"small.lsprof", "./later.lsprof", "soft.png", "hard"})
            VERIFY_CONTAINS(run(compare + QStringList{"-o", file}).errors, "would destroy");
        QCOMPARE(shell("layerscope-cli report later.lsprof -o /dev/stdout >> hard").code, 2);
        VERIFY_CONTAINS(run(words + QStringList{"-o", "alias", "--save", "unborn"}).errors, "same file");
        QCOMPARE(shell(sums).out, before);
    }

    void standardOutputByAnyNameIsAddedTo()
    {
        const Result result = shell("r='layerscope-cli report small.lsprof --view tree --top 1 --columns macs --format "
                                    "csv -o'; echo earlier > log; $r /dev/stdout >> log; $r - >> log; $r /dev/fd/5 "
                                    "5>> log; { $r /proc/$$/fd/1; echo later; } >> log");
        QCOMPARE(result.errors, "");
        QCOMPARE(qt(readFile(path("log"))), "earlier\n" + QString("macs\r\n6500\r\n").repeated(4) + "later\n");
        QVERIFY(!std::filesystem::exists(path("-")));
    }

    void aLimitOnFileSizeIsAnErrorThatLeavesNothing()
    {
        for (const char *command : {"layerscope-cli report ../small.lsprof --format json -o rows.json",
                                    "layerscope ../small.lsprof --export-charts charts.svg"}) {
            const Result result = shell(QString("mkdir -p limited; cd limited; ulimit -f 1; exec ") + command);
            VERIFY_CONTAINS(result.errors, "ulimit -f");
            QCOMPARE(result.code, 1);
            QVERIFY(std::filesystem::is_empty(path("limited")));
        }
    }

    void anInterruptedSweepDeliversItsPoints()
    {
        QProcess process;
        start(process, sweepMeeting("{w stalled\nd}") << "--save" << "partial.lsprof");
        QTRY_VERIFY_WITH_TIMEOUT(QFileInfo(m_folder.filePath("stalled")).size() > 0, 120'000);
        ::kill(static_cast<pid_t>(process.processId()), SIGINT);
        QVERIFY(process.waitForFinished(30'000));
        QCOMPARE(process.exitCode(), 130);
        QCOMPARE(firstCells(process.readAllStandardOutput()), "value 1 2");
        QCOMPARE(loadProfile(path("partial.lsprof")).run.inputs.at(0).text, "float32[2,16]");
    }

    void aSweepThatLosesItsLinkDeliversItsPoints()
    {
        const Result result = run(sweepMeeting("Q"));
        QCOMPARE(firstCells(result.out), "value 1 2");
        QCOMPARE(result.code, 1);
        VERIFY_CONTAINS(result.errors, "error: The launcher");
    }

    void theVerdictOfATimedSweepComesFirstAndOnce()
    {
        const QStringList fit = sweep({"--vary", "N", "--fit-memory", "16KiB"});
        for (const char *format : {"text", "csv"}) {
            const Result result = run(fit + QStringList{"--warmup", "1", "--iterations", "2", "--format", format});
            QVERIFY2(result.errors.startsWith("note: The largest N"), qPrintable(result.errors));
            QCOMPARE(result.errors.count("The largest N"), 1);
        }
    }

    void optionsAreReadAsTheyAreMeant()
    {
        const QStringList padded{"--iterations", "010", "--warmup", "08", "--threads", "01", "--save", "lr0.01"};
        QCOMPARE(run(profile("words") << padded).code, 0);
        QCOMPARE(loadProfile(path("lr0.01")).iterations(), 10U);
        QCOMPARE(loadProfile(path("lr0.01")).run.warmup, 8);
        saveProfile(longProfile(12), path("long.lsprof"));
        const QString csv = run({"report", "long.lsprof", "--view", "tree", "--format", "csv", "--top", "010",
                                 "--depth", "09", "--columns", " path, time ,macs calls,"})
                                .out;
        QVERIFY2(csv.startsWith("path,time_ns,macs,calls\r\n"), qPrintable(csv));
        QCOMPARE(csv.count('\n'), 11);
    }

    void namesNeedNotBeUtf8()
    {
        const Result result =
            shell(QString(R"(n=$(printf 'caf\351'); mkdir $n; cd $n; cp '%1' $n.pt; layerscope-cli profile $n.pt )"
                          "--device cpu --warmup 1 --iterations 2 --view summary --format csv --save $n.lsprof && "
                          "layerscope-cli report $n.lsprof -o $n.txt && test -s $n.txt && rm -r ../$n")
                      .arg(qt(modelFile("words"))));
        QCOMPARE(result.code, 0);
        VERIFY_CONTAINS(result.out, "caf\uFFFD.pt");
    }

    void controlCharactersReachOnlyFiles()
    {
        const std::string name = "a\x1b[2J\u009b2J\x07\r\x7fz";
        Profile profile = smallProfile();
        profile.modules[1].name = profile.modules[1].type = profile.run.method = name;
        profile.run.warnings = {name};
        saveProfile(profile, path("loud.lsprof"));
        const QRegularExpression control(R"([\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n))");
        for (const char *format : {"text", "csv", "json", "trace"}) {
            const Result result = run({"report", "loud.lsprof", "--format", format});
            VERIFY_CONTAINS(result.out, "[2J");
            QVERIFY2(!(result.out + result.errors).contains(control), format);
        }
        QVERIFY(!run({"report", qt(name), "--verbose"}).errors.contains(control));
        QCOMPARE(run({"report", "loud.lsprof", "--format", "csv", "-o", "loud.csv"}).code, 0);
        VERIFY_CONTAINS(readFile(path("loud.csv")), name);
        VERIFY_CONTAINS(run({"report", "loud.lsprof", "--format", "json"}).out, R"(\u009b2J\u0007\r\u007fz)");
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
