#include "base/files.h"
#include "engine/sweeping.h"
#include "launch/connection.h"
#include "launch/localengine.h"
#include "support/measuring.h"

#include <QDir>
#include <QProcess>
#include <QTcpServer>
#include <QTcpSocket>
#include <QTemporaryDir>

#include <unistd.h>

#include <csignal>

namespace lscope::test {

using namespace std::chrono_literals;

class RemoteTest : public QObject
{
    Q_OBJECT

    QTemporaryDir m_folder;
    QProcess m_sshd;
    QString m_sshOptions;

    static std::string cli() { return programFolder() / "layerscope-cli"; }

    // A launcher that runs the script, with the command that Layerscope appends as "$@".
    static Target script(const std::string &text)
    {
        return {.launcher = "sh -c '" + text + "' launcher", .remoteCli = cli()};
    }

    static bool hasSsh() { return QFile::exists(OPENSSH_FOLDER "/sshd"); }

    Target ssh(const QString &key = "user") const
    {
        if (!hasSsh())
            return script("eval \"$*\""); // which hands its words to a shell, as ssh does
        return {.launcher = QString("'%1/ssh' %2 -i '%3' tester@127.0.0.1")
                                .arg(OPENSSH_FOLDER, m_sshOptions, m_folder.filePath(key))
                                .toStdString(),
                .remoteCli = cli()};
    }

    // Leaves the server's process id in a file.
    Target traceable() const { return script("echo $$ >" + m_folder.filePath("pid").toStdString() + "; exec \"$@\""); }

    pid_t serverId() const
    {
        QFile file(m_folder.filePath("pid"));
        return file.open(QIODevice::ReadOnly) ? file.readAll().trimmed().toInt() : 0;
    }

    // In place, as torch.save does, and with the old time, as some ways of copying do.
    static void saveAnew(const std::string &file)
    {
        const auto time = std::filesystem::last_write_time(file);
        std::filesystem::copy_file(modelFile("digits"), file, std::filesystem::copy_options::overwrite_existing);
        std::filesystem::last_write_time(file, time);
    }

    std::string copyOf(const char *model, const std::string &name) const
    {
        const std::string file = m_folder.path().toStdString() + '/' + name;
        writeFile(file, readFile(modelFile(model)));
        return file;
    }

    static void killServer(Engine &engine, pid_t id)
    {
        QVERIFY(id > 0);
        const Job killing{{}, [&](const Progress &) { ::kill(id, SIGKILL); }};
        Settings lengthy = quick();
        lengthy.iterations = 1'000'000;
        const Problem problem = problemOf([&] { engine.profile(lengthy, killing); }); // the macro would run it twice
        VERIFY_CONTAINS(problem.message, "signal 9");
    }

    static Problem connecting(const std::string &text, const Timeouts &timeouts = {})
    {
        return problemOf(
            [&] { Connection({"sh", "-c", text}, "the test", timeouts, {}).call({{{"call", "machine"}}, {}}, {}); });
    }

    static QStringList exactFigures(const Profile &profile)
    {
        QStringList figures = stepNames(profile);
        for (const Step &step : profile.steps)
            figures << QString("%1 %2 %3")
                           .arg(step.memory.layerBytes)
                           .arg(step.memory.liveBytes)
                           .arg(step.memory.peakBytes);
        return figures << qt(profile.run.modelFile) << qt(profile.run.inputs.at(0).text);
    }

private slots:
    // An OpenSSH server on the loopback address, with keys that last as long as the test.
    void initTestCase()
    {
        if (!hasSsh())
            return;
        for (const char *key : {"host", "user", "stranger"})
            QCOMPARE(QProcess::execute(OPENSSH_FOLDER "/ssh-keygen",
                                       {"-q", "-t", "ed25519", "-N", "", "-f", m_folder.filePath(key)}),
                     0);
        QTcpServer free;
        QVERIFY(free.listen(QHostAddress::LocalHost));
        const quint16 port = free.serverPort();
        free.close();
        writeFile(m_folder.filePath("banner").toStdString(), "Authorised users only.\n");

        QStringList arguments{"-D", "-e", "-f", "/dev/null", "-h", m_folder.filePath("host")};
        for (const QString &option :
             QStringList{QString("ListenAddress=127.0.0.1:%1").arg(port), "PidFile=none", "StrictModes=no",
                         "AuthorizedKeysFile=" + m_folder.filePath("user.pub"), "Banner=" + m_folder.filePath("banner"),
                         "PasswordAuthentication=no", "KbdInteractiveAuthentication=no", "PerSourcePenalties=no",
                         "SetEnv=XDG_CACHE_HOME=" + m_folder.filePath("cache")})
            arguments << "-o" << option;
        arguments.prepend(OPENSSH_FOLDER "/sshd");
        // The one account is made up, so that nobody's shell or start-up files play a part.
        const bool isRoot = ::geteuid() == 0;
        const QString id = isRoot ? "1000:1000" : QString("%1:%2").arg(::geteuid()).arg(::getegid());
        writeFile(m_folder.filePath("passwd").toStdString(),
                  QString("tester:x:%1::%2:/bin/sh\n").arg(id, m_folder.path()).toStdString());
        arguments = QStringList{"LD_PRELOAD=" OPENSSH_FOLDER "/../lib/libnss_wrapper.so", "NSS_WRAPPER_GROUP=/dev/null",
                                "NSS_WRAPPER_PASSWD=" + m_folder.filePath("passwd")}
                    + arguments;
        // Started by root, sshd would demand a system account and folder of its own.
        if (isRoot)
            arguments = QStringList{"unshare", "--map-user=1000", "--map-group=1000", "env"} + arguments;
        m_sshOptions =
            QString(
                "-F /dev/null -p %1 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o IdentitiesOnly=yes "
                "-o IdentityAgent=none")
                .arg(port);
        m_sshd.start("env", arguments);
        const auto isListening = [&] {
            QTcpSocket probe;
            probe.connectToHost(QHostAddress::LocalHost, port);
            return probe.waitForConnected(200);
        };
        QTRY_VERIFY2_WITH_TIMEOUT(isListening(), m_sshd.readAllStandardError(), 10s);
    }

    void cleanupTestCase()
    {
        m_sshd.terminate();
        m_sshd.waitForFinished();
        std::filesystem::remove_all(m_folder.path().toStdString()); // Qt leaves names that are not UTF-8
    }

    void givesTheSameFiguresEverywhere()
    {
        const ModelSource source{modelFile("residual_traced")};
        const QStringList here = exactFigures(profileOf(source));
        QCOMPARE(exactFigures(profileOf(source, quick(), {.isolate = true})), here);
        QCOMPARE(exactFigures(profileOf(source, quick(), script("printf \"Welcome\\nno line end\"; exec \"$@\""))),
                 here);
        QCOMPARE(exactFigures(profileOf(source, quick(), ssh())), here);
    }

    void filesTravelOnceAndNoNameReachesAShell()
    {
        const QString trap = "it's $(touch pwned); `x` 模型";
        const std::string model = m_folder.filePath(trap + ".pt").toStdString();
        const std::string data = m_folder.filePath(trap + ".npy").toStdString();
        std::filesystem::copy(modelFile("words"), model);
        std::filesystem::copy(modelFile("ids.npy"), data);
        for (const int expectedSends : {2, 0}) {
            QSet<QString> stages;
            const Job job{{}, [&](const Progress &progress) { stages << qt(progress.stage); }};
            const auto engine = makeEngine(ssh());
            engine->open({model}, job);
            const Profile profile = engine->profile(quick({'@' + data}), job);
            QCOMPARE(stages.values().filter("Sending").size(), expectedSends);
            QCOMPARE(profile.text(profile.steps.at(0).tensors.outputShapes), "2×3×4");
            VERIFY_CONTAINS(profile.run.inputs.at(0).text, trap);
        }
    }

    void theFarSidesErrorsNameTheLocalFile()
    {
        VERIFY_CONTAINS(problemOf([&] { makeEngine(ssh())->open({modelFile("damaged")}, {}); }).message,
                        "damaged.pt\" is incomplete or damaged");
    }

    void aModelThatPrintsDoesNoHarm()
    {
        QVERIFY(!profileOf({modelFile("stateful")}, quick({"4"}), ssh()).steps.empty());
    }

    void aRefusedLogInSaysWhatToDo()
    {
        if (!hasSsh())
            QSKIP("It needs OpenSSH.");
        const Problem problem = problemOf([&] { makeEngine(ssh("stranger"))->machine({}); });
        VERIFY_CONTAINS(problem.message, "Permission denied");
        VERIFY_CONTAINS(problem.hint, "key");
    }

    void aMissingFarSideSaysWhatToDo()
    {
        Target target = ssh();
        target.remoteCli = "no-such-layerscope";
        VERIFY_CONTAINS(problemOf([&] { makeEngine(target)->machine({}); }).hint, "--remote-cli");
        VERIFY_CONTAINS(problemOf([] { makeEngine({.launcher = "no-such-launcher x"})->machine({}); }).message,
                        "Cannot start \"no-such-launcher\"");
    }

    void nothingHangs()
    {
        const std::string hello = "echo '@layerscope " + dumped(greeting()) + "'; ";
        VERIFY_CONTAINS(connecting("printf 'Password: ' >&2; cat >/dev/null").message, "waits at a prompt");
        VERIFY_CONTAINS(connecting("exec sleep 600", {.atStart = 200ms}).message, "did not answer");
        VERIFY_CONTAINS(connecting(hello + "exec sleep 600", {.later = 200ms}).message, "stopped answering");
        VERIFY_CONTAINS(connecting(hello + "echo '@layerscope {cut'; cat >/dev/null").message, "cannot be understood");
        VERIFY_CONTAINS(connecting(R"(echo '@layerscope {"protocol": 99}'; cat >/dev/null)").message,
                        "with protocol 99, and this is");
    }

    void aLauncherThatKeepsPrintingIsNoSignOfLife()
    {
        const std::string hello = "echo '@layerscope " + dumped(greeting()) + "'; ";
        for (const char *chatter : {"while echo waiting; do sleep 0.01; done", "while printf .; do :; done", "yes"}) {
            VERIFY_CONTAINS(connecting(hello + chatter, {.later = 200ms}).message, "stopped answering");
            VERIFY_CONTAINS(connecting(chatter, {.atStart = 200ms}).message, "did not answer");
        }
        const char *slurm = "echo 'job 7 queued' >&2; echo 'job 7 has been allocated resources' >&2; exec sleep 600";
        VERIFY_CONTAINS(connecting(slurm, {.atStart = 200ms}).message, "did not answer");
    }

    void theOptimisedTimeIsNeverOfANewerFile()
    {
        const std::string file = copyOf("words", "changing.pt");
        const auto engine = makeEngine({});
        engine->open({file}, {});
        saveAnew(file);
        Settings settings = quick();
        settings.optimized = true;
        const Profile profile = engine->profile(settings, {});
        QVERIFY(profile.optimizedPassNs.empty());
        VERIFY_CONTAINS(profile.run.warnings.back(), "changing.pt\" has been overwritten");
    }

    void aRestartedChildRefusesANewerFile()
    {
        const std::string file = copyOf("crash", "changing.pt");
        const auto engine = makeEngine({.isolate = true});
        engine->open({file, {TEST_LIBRARY}}, {});
        VERIFY_CONTAINS(problemOf([&] { engine->profile(quick({"2x2", "2x2"}), {}); }).message, "signal 6");
        saveAnew(file);
        VERIFY_CONTAINS(problemOf([&] { engine->profile(quick(), {}); }).message, "has been overwritten");
        engine->open({file}, {});
        QCOMPARE(engine->profile(quick(), {}).modules.at(1).type, "Conv2d");
    }

    void aRestartedFarSideKeepsToTheOldModel()
    {
        const std::string file = copyOf("words", "changing.pt");
        const auto engine = makeEngine(traceable());
        engine->open({file}, {});
        saveAnew(file);
        killServer(*engine, serverId());
        QCOMPARE(engine->profile(quick(), {}).modules.at(1).type, "Embedding");
        killServer(*engine, serverId());
        QVERIFY(QDir(qEnvironmentVariable("XDG_CACHE_HOME") + "/layerscope/received").removeRecursively());
        VERIFY_CONTAINS(problemOf([&] { engine->profile(quick(), {}); }).message, "has been overwritten");
    }

    void aDamagedCopyOnTheFarSideIsSentAgain()
    {
        const QDir cache(m_folder.filePath("own/layerscope/received"));
        const Target target = script("XDG_CACHE_HOME=" + m_folder.filePath("own").toStdString() + " exec \"$@\"");
        makeEngine(target)->open({modelFile("words")}, {});
        const std::string copy = cache.entryInfoList(QDir::Files).at(0).filePath().toStdString();
        writeFile(copy, readFile(modelFile("damaged")));
        QCOMPARE(makeEngine(target)->open({modelFile("words")}, {}).modules.at(1).type, "Embedding");
        QCOMPARE(readFile(copy), readFile(modelFile("words")));
    }

    void aLimitOnFileSizeOnTheFarSideLeavesNoPart()
    {
        const Target target =
            script("ulimit -f 2; XDG_CACHE_HOME=" + m_folder.filePath("small").toStdString() + " exec \"$@\"");
        VERIFY_CONTAINS(problemOf([&] { makeEngine(target)->open({modelFile("residual")}, {}); }).hint, "ulimit -f");
        QCOMPARE(QDir(m_folder.filePath("small/layerscope/received")).entryList(QDir::Files), QStringList());
    }

    void anotherVersionIsTurnedAway()
    {
        const auto older = makeEngine(script("\"$@\" | sed -u 1s/" LAYERSCOPE_VERSION "/0.0.1/"));
        const Problem problem = problemOf([&] { older->machine({}); });
        VERIFY_CONTAINS(problem.message, "is Layerscope \"0.0.1\"");
        VERIFY_CONTAINS(problem.hint, "same version");
    }

    void aDroppedLinkIsNoPointsOutcome()
    {
        const auto engine = makeEngine(script("sed -u /2,16]/Q | \"$@\""));
        engine->open({modelFile("skips")}, {});
        const Problem problem =
            problemOf([&] { runSweep(*makeWorkload(*engine, quick({"Nx16"})), {"N", {1, 2}}, {}); });
        VERIFY_CONTAINS(problem.message, "ended with exit code 0");
    }

    void aNameThatIsNoUtf8TravelsByItsContentOrIsNamedAsTheCause()
    {
        const ModelSource source{copyOf("words", "caf\xE9.pt")};
        QCOMPARE(profileOf(source, quick(), ssh()).run.modelFile, source.file);
        VERIFY_CONTAINS(problemOf([&] { makeEngine({.isolate = true})->open(source, {}); }).hint, "not UTF-8");
    }

    void theFarProgramsPathMayHaveSpaces()
    {
        const std::string program = m_folder.filePath("Ann's tools (x86)").toStdString();
        std::filesystem::create_symlink(cli(), program);
        for (Target target : {ssh(), Target{.launcher = "env"}}) {
            target.remoteCli = program;
            QCOMPARE(makeEngine(target)->machine({}).devices.back().id, "cpu");
        }
        Target severalWords = ssh();
        severalWords.remoteCli = "env A=1 " + cli();
        QCOMPARE(makeEngine(severalWords)->machine({}).devices.back().id, "cpu");
        QCOMPARE(quotedForShell("~/my tools/cli"), "~/'my tools/cli'");
    }

    void aLaunchersTildeIsExpandedAsAShellWould()
    {
        const std::string home = QDir::homePath().toStdString();
        QCOMPARE(splitWords("~/run ~ PATH=~/a:~/b '~/c' \\~/d e~ host:~/f ~no-such-user/g"),
                 (std::vector<std::string>{home + "/run", home, "PATH=" + home + "/a:" + home + "/b", "~/c", "~/d",
                                           "e~", "host:~/f", "~no-such-user/g"}));
    }

    void aCrashIsAnErrorAndTheEngineStartsAgain()
    {
        const auto engine = makeEngine({.isolate = true});
        engine->open({modelFile("crash"), {TEST_LIBRARY}}, {});
        VERIFY_CONTAINS(problemOf([&] { engine->profile(quick({"2x2", "2x2"}), {}); }).message, "signal 6");
        QCOMPARE(engine->machine({}).devices.back().id, "cpu");
    }

    void aKilledServerIsReplacedWithTheModelOpen()
    {
        const auto engine = makeEngine(traceable());
        engine->open({modelFile("words")}, {});
        killServer(*engine, serverId());
        QCOMPARE(engine->profile(quick(), {}).steps.size(), 1U);
    }

    void cancelStopsALoopAndKeepsTheServer()
    {
        const auto engine = makeEngine(ssh());
        engine->open({modelFile("endless")}, {});
        std::stop_source stop;
        const Job job{stop.get_token(), [&](const Progress &) { stop.request_stop(); }};
        QCOMPARE(problemOf([&] { engine->profile(quick({"2x2", "nothing"}), job); }).kind, ProblemKind::Cancelled);
        bool reconnected = false;
        engine->machine({{}, [&](const Progress &) { reconnected = true; }});
        QVERIFY(!reconnected);
    }

    void cancelWhileLoadingLeavesNothingRunning()
    {
        std::stop_source stop;
        const Job job{stop.get_token(), [&](const Progress &progress) {
                          if (progress.stage == "Loading the model")
                              stop.request_stop();
                      }};
        const auto engine = makeEngine(traceable());
        QCOMPARE(problemOf([&] { engine->open({modelFile("endless_load")}, job); }).kind, ProblemKind::Cancelled);
        QVERIFY(serverId() > 0 && ::kill(serverId(), 0) != 0);
    }
};

REGISTER_TEST(RemoteTest)

} // namespace lscope::test

#include "remotetest.moc"
