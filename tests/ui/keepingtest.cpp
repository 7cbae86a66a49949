#include "base/files.h"
#include "document/lastprofiles.h"
#include "profile/profilefile.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "support/traces.h"
#include "ui/driver.h"

#include <QApplication>
#include <QDir>
#include <QMimeData>
#include <QProcess>
#include <QSemaphore>

namespace lscope::test {

// Saving and the last profiles: no file and no result is lost, and the window never waits for one.
class KeepingTest : public QObject
{
    Q_OBJECT

    std::unique_ptr<Driver> m_app;

    std::string path(const std::string &name) const { return m_app->folder.path().toStdString() + '/' + name; }

    std::string saved(const Profile &profile, const std::string &name) const
    {
        saveProfile(profile, path(name));
        return path(name);
    }

    void save(const char *keys, const std::string &name)
    {
        m_app->press(QKeySequence(keys));
        m_app->answerFileDialog(qt(path(name)));
    }

    // The dialog asks before it replaces a file, and the user agrees.
    void saveOver(const char *keys, const std::string &name)
    {
        QTimer agreeing;
        connect(&agreeing, &QTimer::timeout, this, [] {
            if (QWidget *question = QApplication::activeModalWidget(); question && question->inherits("QMessageBox"))
                QTest::keyClick(question, Qt::Key_Y, Qt::AltModifier);
        });
        agreeing.start(20);
        save(keys, name);
    }

    // Whatever is left to the background waits for as long as the result lives.
    std::shared_ptr<void> holdBackground()
    {
        const auto gate = std::make_shared<QSemaphore>();
        m_app->document.background().start([gate] {
            gate->acquire();
            return Background::Delivery();
        });
        return {nullptr, [gate](void *) { gate->release(); }};
    }

    static QDir dataFolder() { return QFileInfo(lastprofiles::newFile()).dir(); }

private slots:
    void init()
    {
        startWindowTest();
        m_app = std::make_unique<Driver>();
    }

    void cleanup() { m_app.reset(); }

    void aDotInANameIsNoEnding()
    {
        m_app->open(saved(smallProfile(), "source.lsprof"));
        save("Ctrl+S", "lr0.01");
        save("Ctrl+Shift+I", "fig_v1.2");
        save("Ctrl+Shift+E", "run.bs32");
        save("Ctrl+Shift+E", "table.txt");
        QCOMPARE(QDir(m_app->folder.path()).entryList(QDir::Files).join(' '),
                 "fig_v1.2.png lr0.01.lsprof run.bs32.csv source.lsprof table.txt");
    }

    void theWholeNameIsReplacedOnlyWhenAsked()
    {
        m_app->open(saved(smallProfile(), "source.lsprof"));
        writeFile(path("lr0.01.csv"), "old");
        save("Ctrl+Shift+E", "lr0.01");
        QCOMPARE(readFile(path("lr0.01.csv")), "old");
        m_app->click("Replace");
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(readFile(path("lr0.01.csv")), "Conv2d");
    }

    void noExportReplacesAModelOrAProfileInUse()
    {
        const std::string model = readFile(modelFile("words"));
        writeFile(path("other.pt"), model);
        std::filesystem::create_symlink("other.pt", path("link.png"));
        m_app->open(saved(layeredProfile({100}), "before.lsprof"));
        m_app->press(QKeySequence("Ctrl+B"));
        m_app->open(saved(layeredProfile({100, 200}), "after.lsprof"));
        for (const auto &[keys, name] : {std::pair("Ctrl+S", "other.pt"),
                                         {"Ctrl+Shift+I", "link.png"},
                                         {"Ctrl+S", "before.lsprof"},
                                         {"Ctrl+Shift+E", "after.lsprof"}}) {
            saveOver(keys, name);
            VERIFY_CONTAINS(m_app->textOf("problemBar"), name + std::string("\" would destroy"));
        }
        QCOMPARE(readFile(path("other.pt")), model);
        QCOMPARE(loadProfile(path("before.lsprof")).steps.size(), 1U);
        QCOMPARE(loadProfile(path("after.lsprof")).steps.size(), 2U);
    }

    void eachWindowKeepsItsOwnLastProfile()
    {
        m_app->open(modelFile("words"));
        m_app->profile();
        {
            Driver other;
            other.open(modelFile("skips"));
            other.profile();
        }
        m_app->press(QKeySequence("Ctrl+F")); // brings it to the front
        m_app->chooseInMenu({"File", "Open Last Profile"});
        m_app->waitUntilIdle();
        QVERIFY(!m_app->document.source().model());
        QCOMPARE(m_app->column("Type").last(), "Embedding");

        const QFileInfoList files = lastprofiles::all();
        QCOMPARE(files.size(), 2);
        m_app->chooseInMenu(
            {"File", "Last Profile of Each Window", files.front().lastModified().toString("yyyy-MM-dd HH:mm:ss")});
        m_app->waitUntilIdle();
        QCOMPARE(m_app->column("Layer").last(), "up");
    }

    void theOneFileOfEarlierVersionsIsMovedAndOpens()
    {
        QVERIFY(dataFolder().mkpath("."));
        const std::string shared = dataFolder().filePath("last.lsprof").toStdString();
        saveProfile(smallProfile(), shared);
        m_app = std::make_unique<Driver>();
        m_app->click("The last profile");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->column("Layer").last(), "=head");

        QProcess closed;
        closed.start("true");
        const qint64 closedId = closed.processId();
        QVERIFY(closed.waitForFinished());
        QVERIFY(!std::filesystem::exists(shared));
        const std::string moved = lastprofiles::newest().toStdString();
        std::filesystem::last_write_time(moved, std::filesystem::last_write_time(moved) - std::chrono::hours(1));
        for (int window = 0; window < 15; ++window)
            writeFile(dataFolder().filePath(QString("last-%1-%2.lsprof").arg(closedId).arg(window)).toStdString(), "");
        m_app->open(modelFile("words"));
        m_app->profile();
        QCOMPARE(lastprofiles::all().size(), 11);
        QCOMPARE(loadProfile(moved).steps.size(), 5U);
    }

    void aFailedAutosaveIsReported()
    {
        QVERIFY(dataFolder().mkpath(".") && dataFolder().removeRecursively());
        QFile obstacle(dataFolder().path());
        QVERIFY(obstacle.open(QIODevice::WriteOnly));
        m_app->open(modelFile("words"));
        m_app->profile();
        QVERIFY(obstacle.remove());
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "could not be kept as the last profile. Cannot write");
        QVERIFY(m_app->document.results().views());
    }

    void theWindowGoesOnWhileItSavesAndClosesAfterwards()
    {
        m_app->open(saved(smallProfile(), "source.lsprof"));
        auto hold = holdBackground();
        for (const char *keys : {"Ctrl+S", "Ctrl+Shift+E"}) {
            m_app->press(QKeySequence(keys));
            m_app->submitFileDialog(qt(path("slow")));
        }
        m_app->filter("stem");
        m_app->press(QKeySequence("Ctrl+Q"));
        QVERIFY(m_app->window.isVisible());
        QCOMPARE(QDir(m_app->folder.path()).entryList({"slow*"}), QStringList());
        hold.reset();
        m_app->waitFor([&] { return !m_app->window.isVisible(); });
        QCOMPARE(loadProfile(path("slow.lsprof")).steps.size(), 5U);
        VERIFY_CONTAINS(readFile(path("slow.csv")), "block.fc"); // as it was when it was asked for
    }

    void aFailedSaveKeepsTheWindowOpen()
    {
        m_app->open(saved(smallProfile(), "source.lsprof"));
        auto hold = holdBackground();
        m_app->press(QKeySequence("Ctrl+S"));
        m_app->submitFileDialog("/proc/run.lsprof");
        m_app->press(QKeySequence("Ctrl+Q"));
        hold.reset();
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "Cannot write");
    }

    void comparingAndASweepsTablesAreLeftToTheBackground()
    {
        m_app->open(modelFile("skips"));
        m_app->profile();
        m_app->press(QKeySequence("Ctrl+Shift+B"));
        m_app->replaceText("sweepAmount", "1, 18");
        m_app->click("Start");
        m_app->waitUntilIdle();
        m_app->press(QKeySequence("Ctrl+B"));

        auto hold = holdBackground();
        m_app->find<QWidget>("sweepPoints").setFocus();
        m_app->press(Qt::Key_Home);
        m_app->press(Qt::Key_Down); // only the point that was asked for last is shown
        QCOMPARE(m_app->textOf("sweepPointBar"), "");
        hold.reset();
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("sweepPointBar"), "N=18");

        m_app->press(QKeySequence("Ctrl+B"));
        hold = holdBackground();
        m_app->click("Back to the Profile");
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "Comparing with skips.pt");
        hold.reset();
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("baselineBar"), "Against skips.pt");
    }

    void aNameThatIsNoUtf8IsNamedAsTheCause()
    {
        const std::string file = path("caf\xE9.pt");
        writeFile(file, readFile(modelFile("words")));
        QMimeData data;
        data.setUrls({QUrl::fromEncoded("file://" + QByteArray::fromStdString(file).toPercentEncoding("/"))});
        QDragEnterEvent enter({50, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent drop({50, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(&m_app->window, &enter);
        QApplication::sendEvent(&m_app->window, &drop);
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "not UTF-8, so rename it");
        std::filesystem::remove(file); // Qt could not
    }

    void aRecordingOpensWithItsRanges()
    {
        m_app->open(saved(trainingScript().profile(), "run.lsprof"));
        QCOMPARE(m_app->textOf("headlineTime"), "105 µs");
        m_app->clickTab("Ranges");
        QCOMPARE(m_app->column("Kind").mid(0, 6),
                 (QStringList{"iteration", "data", "call", "backward", "optimizer", "iteration"}));
        m_app->open(saved(smallProfile(), "file.lsprof"));
        QVERIFY(!m_app->column("Layer").isEmpty());
    }

    void aTraceOpensAndItsDeviceCanBeChosen()
    {
        const std::string text = trainingTrace().onDevice(1).launch(70).kernel("elsewhere", 80, 85).json().dump();
        writeFile(path("trace.json"), text);
        m_app->open(path("trace.json"));
        QCOMPARE(m_app->textOf("headlineIdle"), "59.0%");
        VERIFY_CONTAINS(m_app->textOf("warningBar"), "2 GPUs, and these figures are of cuda:0");
        m_app->clickModule("Net_0");
        VERIFY_CONTAINS(m_app->textOf("details"), "gemm");
        m_app->choose("device", "CUDA 1");
        m_app->waitUntilIdle();
        m_app->clickModule("Net_0");
        VERIFY_CONTAINS(m_app->textOf("details"), "elsewhere");

        save("Ctrl+S", "kept.lsprof");
        QCOMPARE(loadProfile(path("kept.lsprof")).run.device, "cuda:1");
        m_app->document.saveProfile(qt(path("trace.json")));
        m_app->waitFor([&] { return !m_app->textOf("problemBar").isEmpty(); });
        QCOMPARE(readFile(path("trace.json")), text);

        writeFile(path("cut.json"), text.substr(0, 999));
        m_app->open(path("cut.json"));
        VERIFY_CONTAINS(m_app->textOf("problemBar"), "is cut off");
        QCOMPARE(m_app->document.source().file(), qt(path("trace.json")));
    }
};

REGISTER_TEST(KeepingTest)

} // namespace lscope::test

#include "keepingtest.moc"
