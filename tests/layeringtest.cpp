#include "support/testing.h"

#include <QDirIterator>
#include <QRegularExpression>

namespace lscope::test {

// Includes run one way; docs/architecture.md says why.
class LayeringTest : public QObject
{
    Q_OBJECT

    // The project's folder that an include names, or the library's.
    static QString targetOf(const QString &include)
    {
        static const QRegularExpression torch("^<(torch|ATen|c10|caffe2)/");
        static const QRegularExpression charts("^<Q(tCharts|Chart|\\w+Series|\\w+Axis)");
        if (include.startsWith('"'))
            return include.mid(1).section('/', 0, 0);
        return include.contains(torch)    ? "libtorch"
               : include.contains(charts) ? "QtCharts"
               : include.startsWith("<Q") ? "Qt"
                                          : "";
    }

private slots:
    void includesRunOneWay_data()
    {
        QTest::addColumn<QString>("allowed");
        const QString core = "profile analysis formats engine ";
        QTest::newRow("src/profile") << "";
        QTest::newRow("src/analysis") << "profile";
        QTest::newRow("src/formats") << "profile analysis";
        QTest::newRow("src/engine") << core;
        QTest::newRow("src/cli") << core;
        QTest::newRow("src/runtime") << core + "libtorch";
        QTest::newRow("src/api") << core + "libtorch runtime";
        QTest::newRow("ui/style") << "profile Qt";
        QTest::newRow("ui/document") << core + "Qt style";
        QTest::newRow("ui/models") << core + "Qt style document";
        QTest::newRow("ui/charts") << core + "Qt style document models QtCharts";
        QTest::newRow("ui/widgets") << core + "Qt style document models charts";
    }

    void includesRunOneWay()
    {
        QFETCH(const QString, allowed);
        const QString folder = QTest::currentDataTag();
        const QStringList targets = allowed.split(' ') << folder.section('/', 1) << "";
        int includes = 0;
        for (QDirIterator files(SOURCE_ROOT "/" + folder, {"*.h", "*.cpp"}, QDir::Files, QDirIterator::Subdirectories);
             files.hasNext();) {
            QFile file(files.next());
            QVERIFY(file.open(QIODevice::ReadOnly));
            for (const QString &line : QString(file.readAll()).split('\n').filter(QRegularExpression("^#include "))) {
                ++includes;
                QVERIFY2(targets.contains(targetOf(line.section(' ', 1))), qPrintable(file.fileName() + ": " + line));
            }
        }
        QVERIFY(includes > 0);
    }
};

REGISTER_TEST(LayeringTest)

} // namespace lscope::test

#include "layeringtest.moc"
