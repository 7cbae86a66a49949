#include "formats/profilefile.h"
#include "support/profiles.h"
#include "ui/driver.h"

#include <QLineEdit>

namespace lscope::test {

// How long the window takes to answer and repaint, with 10,000 steps. Not part of the tests:
// run `build/bin/layerscope_tests windowbenchmark` on an idle machine.
class WindowBenchmark : public QObject
{
    Q_OBJECT

    static constexpr std::int32_t steps = 10'000;

    std::unique_ptr<Driver> m_app;

    static void measure(const std::function<void(int round)> &action)
    {
        int round = 0;
        QBENCHMARK
        {
            action(++round);
            QCoreApplication::processEvents();
        }
    }

private slots:
    void initTestCase()
    {
        Theme::instance().choose(Theme::Choice::Light);
        m_app = std::make_unique<Driver>(Driver::Models::Unchecked);
        const std::string file = m_app->folder.filePath("long.lsprof").toStdString();
        saveProfile(longProfile(steps), file);
        m_app->open(file);
        QCOMPARE(m_app->rows().rowCount(), steps + 1);
    }

    void cleanupTestCase() { m_app.reset(); }

    void hover()
    {
        ChartView &chart = m_app->chart(ChartKind::Time);
        measure([&](int round) { QTest::mouseMove(&chart, chart.positionOf(round * 97 % steps)); });
    }

    void select()
    {
        ChartView &chart = m_app->chart(ChartKind::Time);
        measure(
            [&](int round) { QTest::mouseClick(&chart, Qt::LeftButton, {}, chart.positionOf(round * 97 % steps)); });
    }

    void zoom()
    {
        measure([&](int round) { m_app->charts().zoom(round % 2 == 0 ? 0.5 : 2, steps / 2.0); });
    }

    void sort()
    {
        measure([&](int) { m_app->clickHeader("Time"); });
    }

    void switchTab()
    {
        measure([&](int round) { m_app->clickTab(round % 2 == 0 ? "Calls" : "Layers"); });
    }

    void filter()
    {
        auto &field = m_app->find<QLineEdit>("filter");
        measure([&](int round) {
            field.setText(QString("tanh time>%1").arg(1000 + round * 97 % 1000));
            QTest::keyClick(&field, Qt::Key_Return);
        });
    }
};

REGISTER_TEST(WindowBenchmark)

} // namespace lscope::test

#include "windowbenchmark.moc"
