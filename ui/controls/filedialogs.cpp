#include "controls/filedialogs.h"

#include <QFileDialog>
#include <QMessageBox>
#include <QMimeDatabase>
#include <QSettings>

namespace lscope {
namespace {

QFileDialog *makeDialog(QWidget *parent, const QString &title, const QStringList &filters)
{
    auto *dialog = new QFileDialog(parent->window(), title, QSettings().value("lastFolder").toString());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setNameFilters(filters);
    QObject::connect(dialog, &QFileDialog::filesSelected, parent, [](const QStringList &files) {
        QSettings().setValue("lastFolder", QFileInfo(files.value(0)).absolutePath());
    });
    return dialog;
}

// "PNG image (*.png)" gives "png".
QString endingOf(const QString &filter)
{
    return filter.section("*.", 1, 1).section(')', 0, 0).trimmed();
}

// To Qt, whatever follows a dot is one. The system's list of types has short ones too, such as the 2 of a manual page.
bool hasEnding(const QString &file, const QStringList &filters)
{
    const QString ending = QFileInfo(file).suffix().toLower();
    return std::ranges::any_of(filters, [&](const QString &filter) { return endingOf(filter) == ending; })
           || (ending.size() > 2 && ending.front().isLetter() && !QMimeDatabase().suffixForFileName(file).isEmpty());
}

void askToReplace(QWidget *parent, const QString &title, const QString &file, const FileChosen &chosen)
{
    auto *question = new QMessageBox(QMessageBox::Warning, title,
                                     QObject::tr("%1 already exists. Replace it?").arg(QFileInfo(file).fileName()),
                                     QMessageBox::Cancel, parent->window());
    question->setTextFormat(Qt::PlainText);
    question->setAttribute(Qt::WA_DeleteOnClose);
    question->addButton(QObject::tr("Replace"), QMessageBox::AcceptRole);
    question->setDefaultButton(QMessageBox::Cancel);
    QObject::connect(question, &QDialog::accepted, parent, [=] { chosen(file); });
    question->open();
}

} // namespace

void askForFilesToOpen(QWidget *parent, const QString &title, const QStringList &filters,
                       const std::function<void(const QStringList &)> &chosen)
{
    QFileDialog *dialog = makeDialog(parent, title, filters + QStringList(QObject::tr("All files (*)")));
    QObject::connect(dialog, &QFileDialog::filesSelected, parent, chosen);
    dialog->setFileMode(QFileDialog::ExistingFiles);
    dialog->open();
}

void askForFileToOpen(QWidget *parent, const QString &title, const QStringList &filters, const FileChosen &chosen)
{
    QFileDialog *dialog = makeDialog(parent, title, filters + QStringList(QObject::tr("All files (*)")));
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, chosen);
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->open();
}

void askForFileToWrite(QWidget *parent, const QString &title, const QStringList &filters, const QString &suggestion,
                       const FileChosen &chosen)
{
    QFileDialog *dialog = makeDialog(parent, title, filters);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(endingOf(filters.front()));
    dialog->selectFile(suggestion + '.' + dialog->defaultSuffix());
    QObject::connect(dialog, &QFileDialog::filterSelected, dialog,
                     [dialog](const QString &filter) { dialog->setDefaultSuffix(endingOf(filter)); });
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, [=](const QString &file) {
        // The dialog has asked about replacing only the name that it knows.
        if (hasEnding(file, filters) || QFileInfo::exists(file))
            return chosen(file);
        const QString whole = file + '.' + dialog->defaultSuffix();
        QFileInfo::exists(whole) ? askToReplace(parent, title, whole, chosen) : chosen(whole);
    });
    dialog->open();
}

} // namespace lscope
