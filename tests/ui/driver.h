#pragma once

#include "charts/chartview.h"
#include "models/tablemodel.h"
#include "support/testing.h"
#include "window/mainwindow.h"

#include <QTemporaryDir>

class QTableView;
class QTreeView;

namespace lscope::test {

// A window, worked with clicks and keys as a user would. A step that cannot be done throws.
class Driver
{
public:
    enum class Models : std::uint8_t { Checked, Unchecked };

    explicit Driver(Models models = Models::Checked);

    template<typename Widget>
    Widget &find(const QString &name) const
    {
        if (auto *found = window.findChild<Widget *>(name))
            return *found;
        throw std::runtime_error("no widget " + name.toStdString());
    }

    void press(const QKeySequence &keys);
    void click(const QString &buttonText);
    void replaceText(const QString &field, const QString &text);
    void choose(const QString &comboBox, const QString &item);
    void chooseInMenu(const QStringList &titles); // from the menu bar down
    void submitFileDialog(const QString &file);
    void answerFileDialog(const QString &file); // and waits for what it writes
    void waitUntilIdle();
    void waitFor(const std::function<bool()> &condition);

    void open(const std::string &file);
    void show(const Profile &profile, const QString &name = "shown.lsprof"); // saves it, and opens that
    void profile();                                                          // with few passes

    QTableView &table() const;
    QTreeView &tree() const;
    const TableModel &rows() const;
    ChartView &chart(ChartKind kind) const;
    ChartState &charts() const;

    void clickTab(const QString &title);
    void showColumn(const QString &title);
    void clickHeader(const QString &title);
    void clickRow(int row, Qt::KeyboardModifiers modifiers = {});
    void clickModule(const std::string &path);
    void unfold();
    void filter(const QString &text);

    QStringList column(const QString &title) const;
    int rowsInSight() const;
    QList<int> selectedRows() const;
    QString selectedModule() const;
    QString textOf(const QString &name) const; // of a label, the details or a message bar; empty if hidden

    QTemporaryDir folder;
    mutable Document document;
    MainWindow window{document};

private:
    int sectionOf(const QString &title) const;
};

// Gives each test function fresh settings, and fails it on any Qt warning.
void startWindowTest();

} // namespace lscope::test
