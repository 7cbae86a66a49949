#include "ui/driver.h"

#include "controls/messagebar.h"
#include "document/lastprofiles.h"
#include "models/treemodel.h"
#include "profile/profilefile.h"
#include "results/chartpanel.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QComboBox>
#include <QFileDialog>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QMenuBar>
#include <QPushButton>
#include <QSettings>
#include <QSpinBox>
#include <QTabBar>
#include <QTableView>
#include <QTextBrowser>
#include <QTreeView>

namespace lscope::test {

void startWindowTest()
{
    // Neither of these is the product's: the offscreen platform warns of every window function that it
    // lacks, and Qt Test of a key whose widget was disabled by that very key.
    QTest::failOnWarning(QRegularExpression("^(?!This plugin does not support|Keyboard event not accepted)"));
    QSettings().clear();
    for (const QFileInfo &file : lastprofiles::all())
        QFile::remove(file.filePath());
    Theme::instance().choose(Theme::Choice::Light);
}

Driver::Driver(Models models)
{
    for (QAbstractItemModel *model : {table().model(), tree().model()}) {
        if (models == Models::Checked)
            new QAbstractItemModelTester(model, QAbstractItemModelTester::FailureReportingMode::QtTest, model);
    }
    window.resize(1280, 720);
    window.show();
    waitFor([&] { return window.isActiveWindow(); });
}

void Driver::waitFor(const std::function<bool()> &condition)
{
    if (!QTest::qWaitFor(condition, 60'000))
        throw std::runtime_error("waited in vain; the window says: " + textOf("problemBar").toStdString());
}

void Driver::waitUntilIdle()
{
    waitFor([&] { return !document.worker().isBusy() && !document.background().isBusy(); });
}

void Driver::press(const QKeySequence &keys)
{
    if (!window.isActiveWindow()) {
        window.activateWindow();
        waitFor([&] { return window.isActiveWindow(); });
    }
    QTest::keySequence(window.focusWidget() ? window.focusWidget() : &window, keys);
}

void Driver::click(const QString &buttonText)
{
    QCoreApplication::processEvents();
    for (QPushButton *button : window.findChildren<QPushButton *>()) {
        if (button->isVisible() && button->isEnabled() && button->text() == buttonText)
            return QTest::mouseClick(button, Qt::LeftButton);
    }
    throw std::runtime_error("no button " + buttonText.toStdString());
}

void Driver::replaceText(const QString &field, const QString &text)
{
    auto &edit = find<QLineEdit>(field);
    edit.setFocus();
    QTest::keySequence(&edit, QKeySequence::SelectAll);
    QTest::keyClick(&edit, Qt::Key_Delete);
    QTest::keyClicks(&edit, text);
}

void Driver::choose(const QString &comboBox, const QString &item)
{
    auto &box = find<QComboBox>(comboBox);
    QTest::mouseClick(&box, Qt::LeftButton);
    box.view()->setCurrentIndex(box.model()->index(box.findText(item), 0));
    QTest::keyClick(box.view(), Qt::Key_Return);
}

void Driver::chooseInMenu(const QStringList &titles)
{
    const auto actionIn = [](const QWidget *widget, const QString &title) {
        for (QAction *action : widget->actions()) {
            if (action->isEnabled() && action->text().remove('&') == title)
                return action;
        }
        throw std::runtime_error("no menu item " + title.toStdString());
    };
    QAction *action = actionIn(window.menuBar(), titles.front());
    QTest::mouseClick(window.menuBar(), Qt::LeftButton, {}, window.menuBar()->actionGeometry(action).center());
    for (const QString &title : titles.mid(1)) {
        QMenu *menu = action->menu();
        waitFor([&] { return menu->isVisible(); });
        action = actionIn(menu, title);
        menu->setActiveAction(action);
        if (!action->menu())
            QTest::keyClick(menu, Qt::Key_Return);
    }
}

void Driver::submitFileDialog(const QString &file)
{
    const auto dialog = [] { return qobject_cast<QFileDialog *>(QApplication::activeModalWidget()); };
    waitFor([&] { return dialog() != nullptr; });
    auto *name = dialog()->findChild<QLineEdit *>("fileNameEdit");
    name->setText(file); // typing would open the completer over the dialog
    QTest::keyClick(name, Qt::Key_Return);
    waitFor([&] { return dialog() == nullptr; });
}

void Driver::answerFileDialog(const QString &file)
{
    submitFileDialog(file);
    waitFor([&] { return !document.background().isBusy(); });
}

void Driver::open(const std::string &file)
{
    press(QKeySequence("Ctrl+O"));
    answerFileDialog(qt(file));
    waitUntilIdle();
}

void Driver::show(const Profile &profile, const QString &name)
{
    saveProfile(profile, folder.filePath(name).toStdString());
    open(folder.filePath(name).toStdString());
    QTest::qWait(50); // for the layouts
}

void Driver::profile()
{
    find<QSpinBox>("warmup").setValue(1);
    find<QSpinBox>("iterations").setValue(3);
    click("Profile");
    waitUntilIdle();
}

QTableView &Driver::table() const
{
    return find<QTableView>("table");
}

QTreeView &Driver::tree() const
{
    return find<QTreeView>("tree");
}

const TableModel &Driver::rows() const
{
    return dynamic_cast<const TableModel &>(*table().model());
}

ChartView &Driver::chart(ChartKind kind) const
{
    return *window.findChildren<ChartView *>().at(static_cast<int>(kind));
}

ChartState &Driver::charts() const
{
    return find<ChartPanel>("chartPanel").state();
}

void Driver::clickTab(const QString &title)
{
    auto &tabs = find<QTabBar>("views");
    for (int tab = 0; tab < tabs.count(); ++tab) {
        if (tabs.tabText(tab) == title && tabs.isTabVisible(tab))
            return QTest::mouseClick(&tabs, Qt::LeftButton, {}, tabs.tabRect(tab).center());
    }
    auto &more = find<QMenu>("moreViews");
    for (QAction *action : more.actions()) {
        if (action->text() == title && action->isVisible()) {
            more.popup({}); // its button would wait for the menu to close
            return QTest::mouseClick(&more, Qt::LeftButton, {}, more.actionGeometry(action).center());
        }
    }
    throw std::runtime_error("no tab " + title.toStdString());
}

void Driver::showColumn(const QString &title)
{
    auto &menu = find<QMenu>("columnsMenu");
    menu.popup({});
    const QList<QAction *> actions = menu.actions();
    const auto action = std::ranges::find(actions, title, &QAction::text);
    if (action == actions.end())
        throw std::runtime_error("no column to show " + title.toStdString());
    menu.setActiveAction(*action);
    QTest::keyClick(&menu, Qt::Key_Return);
}

int Driver::sectionOf(const QString &title) const
{
    for (int section = 0; section < rows().columnCount(); ++section) {
        if (rows().headerData(section, Qt::Horizontal, Qt::DisplayRole) == title && !table().isColumnHidden(section))
            return section;
    }
    throw std::runtime_error("no column " + title.toStdString());
}

void Driver::clickHeader(const QString &title)
{
    const QHeaderView *header = table().horizontalHeader();
    const int section = sectionOf(title);
    QTest::mouseClick(
        header->viewport(), Qt::LeftButton, {},
        {header->sectionViewportPosition(section) + header->sectionSize(section) / 2, header->height() / 2});
}

void Driver::clickRow(int row, Qt::KeyboardModifiers modifiers)
{
    const QModelIndex index = rows().index(row, table().columnAt(20));
    table().scrollTo(index);
    QTest::mouseClick(table().viewport(), Qt::LeftButton, modifiers, table().visualRect(index).center());
}

void Driver::clickModule(const std::string &path)
{
    const std::vector<Module> &modules = *document.results().moduleTable()->modules;
    const auto module = static_cast<std::int32_t>(std::ranges::find(modules, path, &Module::path) - modules.begin());
    const QModelIndex index = dynamic_cast<const TreeModel &>(*tree().model()).indexOf(module);
    tree().scrollTo(index);
    QTest::mouseClick(tree().viewport(), Qt::LeftButton, {}, tree().visualRect(index).center());
}

void Driver::filter(const QString &text)
{
    press(QKeySequence("Ctrl+F"));
    bool isApplied = false;
    const QObject receiver;
    QObject::connect(&rows(), &QAbstractItemModel::modelReset, &receiver, [&] { isApplied = true; });
    QTest::keyClick(window.focusWidget(), Qt::Key_Delete);
    QTest::keyClicks(window.focusWidget(), text);
    waitFor([&] { return isApplied; });
}

QStringList Driver::column(const QString &title) const
{
    QStringList texts;
    for (int row = 0; row < rows().rowCount(); ++row)
        texts << rows().index(row, sectionOf(title)).data().toString();
    return texts;
}

QList<int> Driver::selectedRows() const
{
    QList<int> selected;
    for (const QModelIndex &index : table().selectionModel()->selectedRows())
        selected << index.row();
    return selected;
}

void Driver::unfold()
{
    press(QKeySequence("Ctrl+D"));
    waitUntilIdle();
}

int Driver::rowsInSight() const
{
    QTest::qWait(50); // for the layouts
    return table().viewport()->height() / table().verticalHeader()->defaultSectionSize();
}

QString Driver::selectedModule() const
{
    const QModelIndexList selected = tree().selectionModel()->selectedRows();
    return selected.isEmpty()
               ? "nothing"
               : qt(document.results().moduleTable()->modules->at(TreeModel::rowAt(selected.front())).path);
}

QString Driver::textOf(const QString &name) const
{
    QCoreApplication::processEvents();
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete); // a replaced widget keeps its name
    const auto &widget = find<QWidget>(name);
    if (!widget.isVisible())
        return {};
    if (const auto *bar = qobject_cast<const MessageBar *>(&widget))
        return bar->text();
    if (const auto *browser = qobject_cast<const QTextBrowser *>(&widget))
        return browser->toPlainText();
    return widget.property("text").toString();
}

} // namespace lscope::test
