#include "document/preferences.h"
#include "profile/profilefile.h"
#include "support/profiles.h"
#include "ui/driver.h"

#include <QElapsedTimer>
#include <QLineEdit>
#include <QTimer>
#include <QTreeView>

#include <iostream>
#include <random>

namespace lscope::test {
namespace {

constexpr std::int32_t steps = 100'000;
constexpr std::int32_t iterations = 3312; // of a recording with a million steps

// One flat Sequential, which is the tree's worst case, with all that a real run stores: shapes, blocks of memory,
// and the 30 passes that a run of this size takes by default.
Profile fullProfile()
{
    constexpr int passes = 30;
    Profile profile = longProfile(steps);
    TextPool texts(profile.texts);
    for (std::int32_t index = 0; index < steps; ++index) {
        Step &step = profile.steps[index];
        const std::int64_t bytes = step.memory.layerBytes;
        const TextId shape = texts.add(std::format("1×{}", bytes));
        step.tensors = profile.calls[index + 1].tensors = {shape, shape, bytes, bytes};
        profile.operators[index] = {index, profile.operators[index].name, bytes, bytes, 1, step.tensors, step.memory};
        const std::int32_t user = std::min(index + 1, steps - 1);
        profile.blocks.push_back({bytes, BlockKind::Activation, shape, step.module, index, user,
                                  Moment{index + 1}.index(), Moment{user + 1, true}.index()});
    }
    std::minstd_rand noise; // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp): the same in every run
    for (std::int32_t sample = steps; sample < steps * passes; ++sample)
        profile.stepTimes.ns.push_back(profile.stepTimes.ns[sample % steps] + static_cast<std::int64_t>(noise() % 200));
    profile.hookedPassNs.resize(passes, profile.hookedPassNs.front());
    profile.plainPassNs = profile.hookedPassNs;
    return profile;
}

double elapsedMs(const QElapsedTimer &timer)
{
    return static_cast<double>(timer.nsecsElapsed()) / 1e6;
}

// One line for tests/benchmarks/window.py.
void print(std::string_view name, double value)
{
    std::cout << std::format("sample {} {:.3f}\n", name, value) << std::flush;
}

// Layouts ask for the repaint in an event of their own.
void repaint()
{
    QCoreApplication::processEvents();
    QCoreApplication::processEvents();
}

void measure(std::string_view name, int rounds, const std::function<void(int round)> &action)
{
    repaint();
    for (int round = 1; round <= rounds; ++round) {
        QElapsedTimer timer;
        timer.start();
        action(round);
        repaint();
        print(name, elapsedMs(timer));
    }
}

// Runs a task of the worker until its result is on the screen. Gives the longest time, in milliseconds,
// for which the window could not have answered a click.
double longestStallOf(Document &document, const std::function<void()> &start)
{
    repaint();
    double longest = 0;
    QElapsedTimer sinceBeat;
    QEventLoop loop;
    QTimer heart;
    heart.setTimerType(Qt::PreciseTimer);
    QObject::connect(&heart, &QTimer::timeout, [&, idleBeats = 0]() mutable {
        longest = std::max(longest, elapsedMs(sinceBeat));
        sinceBeat.start();
        if (!document.worker().isBusy() && ++idleBeats > 20)
            loop.quit();
    });
    sinceBeat.start();
    start();
    heart.start(1);
    loop.exec();
    return longest;
}

// Whether the time chart has a bar halfway up at that step, where no other step reaches.
bool showsSpike(ChartView &chart, std::int32_t number)
{
    const QImage image = chart.grab().toImage();
    const QPoint at = chart.positionOf(number);
    const int background = qGray(image.pixel(at + QPoint(at.x() < chart.width() / 2 ? 20 : -20, 0)));
    return std::ranges::any_of(std::array{-2, -1, 0, 1, 2}, [&](int aside) {
        return std::abs(qGray(image.pixel(at + QPoint(aside, 0))) - background) > 25;
    });
}

} // namespace

// How long the window takes to answer and repaint, in milliseconds. Not one of the tests: packaging/bench runs it.
class WindowBenchmark : public QObject
{
    Q_OBJECT

    QTemporaryDir m_folder;
    std::unique_ptr<Driver> m_app;
    bool m_isRecording = qEnvironmentVariableIsSet("LAYERSCOPE_BENCH_RECORDING");
    std::int32_t m_steps = m_isRecording ? 302 * iterations : steps;

    // packaging/bench names a file, so that its processes write it only once.
    QString longProfileFile()
    {
        const QString file = qEnvironmentVariable("LAYERSCOPE_BENCH_PROFILE", m_folder.filePath("long.lsprof"));
        if (!QFile::exists(file))
            saveProfile(m_isRecording ? transformerProfile(iterations) : fullProfile(), file.toStdString());
        return file;
    }

    double open(const QString &file)
    {
        return longestStallOf(m_app->document, [&] { m_app->document.source().open(file); });
    }

    std::int32_t scattered(int round) const { return round * 79193 % m_steps; }

    void point()
    {
        ChartView &chart = m_app->chart(ChartKind::Time);
        measure("hover", 100, [&](int round) { QTest::mouseMove(&chart, chart.positionOf(scattered(round))); });
        measure("select", 40,
                [&](int round) { QTest::mouseClick(&chart, Qt::LeftButton, {}, chart.positionOf(scattered(round))); });
        measure("select", 40, [&](int round) { m_app->clickRow(scattered(round)); });
        const QTreeView &tree = m_app->tree();
        measure("select", 40, [&](int round) {
            const int height = tree.viewport()->height();
            QTest::mouseClick(tree.viewport(), Qt::LeftButton, {}, {tree.width() / 2, round * 37 % (height - 1)});
        });
    }

    void rearrange()
    {
        measure("sort", 12, [&](int round) { m_app->clickHeader(round <= 6 ? "Total time" : "Layer"); });
        const QStringList tabs{"Calls", "Tree", "Layers", "Types", "Operators", "Ops by Layer"};
        measure("view", 18, [&](int round) { m_app->clickTab(tabs[round % tabs.size()]); });
        auto &field = m_app->find<QLineEdit>("filter");
        measure("filter", 12, [&](int round) {
            field.setText(round % 2 == 0
                              ? QString::number(round)
                              : QString("%1 time>%2").arg(m_isRecording ? "mlp" : "tanh").arg(1000 + round * 97));
            QTest::keyClick(&field, Qt::Key_Return);
        });
        QTest::keyClick(&field, Qt::Key_Escape);
        QTest::keyClick(&field, Qt::Key_Return);
    }

    void navigate()
    {
        ChartState &charts = m_app->charts();
        const AxisRange whole = charts.axis().whole();
        measure("zoom", 20, [&](int round) { charts.zoom(round <= 10 ? 1.3 : 1 / 1.3, whole.middle()); });
        charts.zoom(1.3, whole.middle());
        measure("pan", 20, [&](int round) { charts.pan((round % 2 == 0 ? 997 : -1499) * whole.length() / m_steps); });
    }

    void lookForSpike()
    {
        m_app->document.selection().select({});
        m_app->charts().hover(-1);
        constexpr std::int32_t spike = steps / 2 + 1;
        m_app->charts().showAll();
        QVERIFY(!showsSpike(m_app->chart(ChartKind::Time), steps / 4));
        for (int round = 0; round < 40; ++round) {
            const double length = steps / std::pow(1.15, round);
            const double from = spike - length * (0.01 + 0.98 * (round * 17 % 40) / 39);
            m_app->charts().setRange({from, from + length});
            print("spike", showsSpike(m_app->chart(ChartKind::Time), spike) ? 1 : 0);
        }
    }

private slots:
    void init()
    {
        Theme::instance().choose(Theme::Choice::Light);
        preferences::setFoldsBlocks(m_isRecording); // the flat model would fold into one row
        m_app = std::make_unique<Driver>(Driver::Models::Unchecked);
    }

    void cleanup() { m_app.reset(); }

    void explore()
    {
        open(longProfileFile());
        m_app->clickTab("Calls");
        QCOMPARE(m_app->rows().rowCount(), m_steps + 1);
        m_app->charts().showAll(); // which is the most work
        point();
        rearrange();
        QCOMPARE(m_app->rows().rowCount(), m_steps + 1);
        navigate();
        if (!m_isRecording)
            lookForSpike();
    }

    void openProfile()
    {
        const QString file = longProfileFile();
        QElapsedTimer timer;
        timer.start();
        const double stall = open(file);
        print("open", elapsedMs(timer));
        print("stall", std::max(stall, open(file))); // the second time, there is a profile to take down
        QCOMPARE(m_app->document.results().views()->profile().allSteps().end, m_steps);
    }

    // In a process of its own, this includes the loading of libtorch.
    void profileModel()
    {
        const Settings settings{.device = qEnvironmentVariable("LAYERSCOPE_BENCH_DEVICE", "auto").toStdString(),
                                .warmup = 1,
                                .iterations = 3};
        double stall = open(qEnvironmentVariable("LAYERSCOPE_BENCH_MODEL", qt(modelFile("residual"))));
        for (int run = 0; run < 2; ++run)
            stall = std::max(stall,
                             longestStallOf(m_app->document, [&] { m_app->document.experiments().profile(settings); }));
        QVERIFY2(m_app->document.results().views() != nullptr, qPrintable(m_app->textOf("problemBar")));
        print("stall", stall);
    }
};

REGISTER_TEST(WindowBenchmark)

} // namespace lscope::test

#include "windowbenchmark.moc"
