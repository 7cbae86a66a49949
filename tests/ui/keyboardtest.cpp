#include "profile/profilefile.h"
#include "support/profiles.h"
#include "ui/driver.h"

#include <QAccessible>
#include <QApplication>

namespace lscope::test {

// The window without a mouse, and through a screen reader.
class KeyboardTest : public QObject
{
    Q_OBJECT

    std::unique_ptr<Driver> m_app;

    // What a screen reader calls each stop, once round the window from the Open button.
    QStringList tabStops()
    {
        QCoreApplication::processEvents();
        auto &first = m_app->find<QWidget>("open");
        first.setFocus();
        QStringList names;
        for (int count = 0; count < 100 && (count == 0 || !first.hasFocus()); ++count) {
            QWidget *stop = m_app->window.focusWidget();
            const QString name = stop->accessibleName();
            names << (name.isEmpty() ? QAccessible::queryAccessibleInterface(stop)->text(QAccessible::Name) : name);
            m_app->press(Qt::Key_Tab);
        }
        return names;
    }

private slots:
    void init()
    {
        startWindowTest();
        m_app = std::make_unique<Driver>();
    }

    void cleanup() { m_app.reset(); }

    void tabGoesInReadingOrder()
    {
        m_app->open(modelFile("skips"));
        m_app->profile();
        const QStringList stops = tabStops();
        qsizetype last = -1;
        for (const char *name : {"Open", "Input x", "Mode", "Profile", "peak at narrow", "Analyse", "Modules",
                                 "Details", "Views", "Filter", "Profile table", "Layer memory", "Execution time"}) {
            QVERIFY2(stops.indexOf(name) > last, qPrintable(name + (" in " + stops.join(", "))));
            last = stops.indexOf(name);
        }
    }

    void everyStopHasAName()
    {
        QVERIFY(!tabStops().contains(QString()));
        m_app->open(modelFile("skips"));
        m_app->profile();
        for (const char *keys : {"Ctrl+B", "Ctrl+L", "Ctrl+M", "Ctrl+G", "Ctrl+Shift+B"}) {
            m_app->press(QKeySequence(keys));
            const QStringList stops = tabStops();
            QVERIFY2(stops.size() < 100 && !stops.contains(QString()), qPrintable(stops.join(", ")));
        }
    }

    void theMenuSortsAndHandsTheKeysToTheTable()
    {
        const std::string file = m_app->folder.filePath("small.lsprof").toStdString();
        saveProfile(smallProfile(), file);
        m_app->open(file);
        m_app->press(QKeySequence("Ctrl+3"));
        m_app->chooseInMenu({"View", "Sort By", "Total MACs"});
        QCOMPARE(m_app->column("Layer").mid(0, 3), (QStringList{"stem", "block.fc", "=head"}));
        m_app->press(Qt::Key_Down);
        QCOMPARE(m_app->selectedModule(), "block.fc");
    }
};

REGISTER_TEST(KeyboardTest)

} // namespace lscope::test

#include "keyboardtest.moc"
