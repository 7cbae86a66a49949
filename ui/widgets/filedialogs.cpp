#include "widgets/filedialogs.h"

#include <QFileDialog>
#include <QSettings>

namespace lscope {
namespace {

QFileDialog *makeDialog(QWidget *parent, const QString &title, const QStringList &filters, const FileChosen &chosen)
{
    auto *dialog = new QFileDialog(parent->window(), title, QSettings().value("lastFolder").toString());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setNameFilters(filters);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, [chosen](const QString &file) {
        QSettings().setValue("lastFolder", QFileInfo(file).absolutePath());
        chosen(file);
    });
    return dialog;
}

// "PNG image (*.png)" gives "png".
QString endingOf(const QString &filter)
{
    return filter.section("*.", 1, 1).section(')', 0, 0).trimmed();
}

} // namespace

void askForFileToOpen(QWidget *parent, const QString &title, const QStringList &filters, const FileChosen &chosen)
{
    QFileDialog *dialog = makeDialog(parent, title, filters + QStringList(QObject::tr("All files (*)")), chosen);
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->open();
}

void askForFileToWrite(QWidget *parent, const QString &title, const QStringList &filters, const QString &suggestion,
                       const FileChosen &chosen)
{
    QFileDialog *dialog = makeDialog(parent, title, filters, chosen);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(endingOf(filters.front()));
    dialog->selectFile(suggestion + '.' + dialog->defaultSuffix());
    QObject::connect(dialog, &QFileDialog::filterSelected, dialog,
                     [dialog](const QString &filter) { dialog->setDefaultSuffix(endingOf(filter)); });
    dialog->open();
}

} // namespace lscope
