#include "runbar/scriptpanel.h"

#include "controls/filedialogs.h"
#include "controls/parts.h"
#include "document/preferences.h"
#include "launch/childprocess.h"
#include "style/text.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QFileInfo>
#include <QLineEdit>

namespace lscope {

ScriptPanel::ScriptPanel(Document &document)
    : m_document(document)
    , m_name(makeLabel({}, "muted"))
    , m_arguments(new QLineEdit)
    , m_python(new QComboBox)
    , m_folder(new QLineEdit)
{
    m_arguments->setObjectName("arguments");
    m_arguments->setAccessibleName(tr("The script's arguments"));
    m_arguments->setPlaceholderText(tr("Its arguments, if any"));
    m_arguments->setToolTip(tr("The arguments are split as a shell would split them, but no shell is run"));
    m_python->setObjectName("python");
    m_python->setAccessibleName(tr("Python"));
    m_python->setToolTip(
        tr("The Python that has the script's packages. A relative path starts at the script's folder."));
    m_python->setEditable(true);
    m_python->setInsertPolicy(QComboBox::NoInsert);
    m_python->setCompleter(nullptr);
    m_python->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_python->setMinimumContentsLength(16);
    m_folder->setObjectName("folderThere");
    m_folder->setAccessibleName(tr("The script's folder on the remote machine"));
    m_folder->setToolTip(
        tr("The script's folder on the remote machine. Nothing is uploaded: the remote copy is the one that runs."));
    auto *row = makeLayout<QHBoxLayout>(this, {}, 6);
    row->addWidget(m_name);
    row->addWidget(m_arguments, 3);
    row->addWidget(m_folder, 2);
    row->addWidget(makeLabel(tr("Python"), "muted"));
    row->addWidget(m_python, 1);

    connect(&document.source(), &Source::opened, this, &ScriptPanel::showScript);
    connect(m_python, &QComboBox::activated, this, &ScriptPanel::choosePython);
    connect(m_python, &QComboBox::editTextChanged, this, &ScriptPanel::checked);
    connect(m_arguments, &QLineEdit::textChanged, this, &ScriptPanel::checked);
    for (const QLineEdit *field : {m_arguments, m_folder})
        connect(field, &QLineEdit::returnPressed, this, &ScriptPanel::submitted);
}

void ScriptPanel::showScript()
{
    const QString former =
        std::exchange(m_file, m_document.source().isScript() ? m_document.source().file() : QString());
    if (m_file.isEmpty())
        return;
    m_launcher = toQt(m_document.source().target().launcher);
    const preferences::ForScript choices = preferences::forScript(m_file, m_launcher);
    const QFileInfo file(m_file);
    m_name->setText(fontMetrics().elidedText(file.fileName(), Qt::ElideMiddle, 140));
    if (former != m_file || !choices.python.isEmpty())
        m_arguments->setText(choices.arguments);
    m_folder->setText(choices.folder);
    m_folder->setPlaceholderText(tr("Remote folder: %1").arg(file.path()));
    m_folder->setVisible(!m_launcher.isEmpty());
    m_python->clear();
    for (const std::string &python : pythonsFor(m_file.toStdString())) {
        if (m_launcher.isEmpty() || !python.starts_with('/')) // this machine's own are not there
            m_python->addItem(toQt(python));
    }
    if (!choices.python.isEmpty() && m_python->findText(choices.python) < 0)
        m_python->insertItem(0, choices.python);
    m_python->setCurrentIndex(std::max(m_python->findText(choices.python), 0));
    if (m_launcher.isEmpty())
        m_python->addItem(tr("Another…"), true);
    m_python->view()->setMinimumWidth(m_python->view()->sizeHintForColumn(0) + 24);
}

void ScriptPanel::choosePython(int index)
{
    if (!m_python->itemData(index).toBool())
        return;
    m_python->setCurrentIndex(0);
    askForFileToOpen(this, tr("Choose a Python"), {tr("Python (python*)")}, [this](const QString &python) {
        m_python->insertItem(0, python);
        m_python->setCurrentIndex(0);
    });
}

QString ScriptPanel::fault() const
{
    try {
        splitWords(m_arguments->text().toStdString());
    } catch (const Error &error) {
        return toQt(error.what());
    }
    return m_python->currentText().trimmed().isEmpty() ? tr("Choose a Python.") : QString();
}

ScriptRun ScriptPanel::script() const
{
    const QFileInfo file(m_file);
    const QString there = m_launcher.isEmpty() ? QString() : m_folder->text().trimmed();
    return {(there.isEmpty() ? file.path() : there).toStdString(), file.fileName().toStdString(),
            m_python->currentText().trimmed().toStdString(), splitWords(m_arguments->text().toStdString())};
}

QString ScriptPanel::arguments() const
{
    return m_arguments->text();
}

void ScriptPanel::remember() const
{
    if (!m_file.isEmpty() && fault().isEmpty())
        preferences::setForScript(m_file, m_launcher, {m_arguments->text(), m_python->currentText(), m_folder->text()});
}

} // namespace lscope
