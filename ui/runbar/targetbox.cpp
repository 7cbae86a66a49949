#include "runbar/targetbox.h"

#include "controls/parts.h"
#include "document/preferences.h"
#include "style/text.h"

#include <QAbstractItemView>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>

namespace lscope {

TargetBox::TargetBox(Document &document)
    : m_document(document)
{
    setObjectName("target");
    setAccessibleName(tr("Run on"));
    setToolTip(plainTooltip(tr("Where the model runs. In a separate process, a model that crashes cannot close the "
                               "window. A launcher such as ssh reaches another machine's GPU.")));
    setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    setMinimumContentsLength(11);
    connect(this, &QComboBox::activated, this, &TargetBox::choose);
    // The box shows where the engine really is, so it goes back after a failed move.
    connect(&document.worker(), &Worker::busyChanged, this, [this](bool isBusy) {
        if (!isBusy)
            refill();
    });
    refill();
}

void TargetBox::refill()
{
    m_targets = {{}, {.isolate = true}};
    clear();
    addItems({tr("This process"), tr("Separate process")});
    if (m_document.source().isScript()) { // which always has a process of its own
        m_targets = {{.isolate = m_document.source().target().isolate}};
        clear();
        addItem(tr("This machine"));
    }
    for (const Target &target : preferences::launchers()) {
        m_targets.push_back(target);
        addItem(toQt(target.launcher));
    }
    insertSeparator(count());
    addItem(tr("Another machine…"));
    view()->setMinimumWidth(view()->sizeHintForColumn(0) + 24);
    const auto current = std::ranges::find(m_targets, m_document.source().target());
    setCurrentIndex(current == m_targets.end() ? -1 : static_cast<int>(current - m_targets.begin()));
}

void TargetBox::choose(int index)
{
    if (index >= std::ssize(m_targets)) {
        refill();
        askForLauncher();
    } else if (m_targets[index] != m_document.source().target()) {
        m_document.source().setTarget(m_targets[index]);
    }
}

void TargetBox::askForLauncher()
{
    auto *dialog = new QDialog(window());
    dialog->setObjectName("launcherDialog");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(tr("Run on Another Machine"));
    const std::vector<Target> known = preferences::launchers();
    const Target last = known.empty() ? Target() : known.front();
    auto *launcher = new QLineEdit(toQt(last.launcher));
    launcher->setObjectName("launcher");
    launcher->setPlaceholderText("ssh gpu1");
    launcher->selectAll();
    auto *program = new QLineEdit(toQt(last.remoteCli));
    program->setObjectName("remoteCli");
    program->setPlaceholderText(tr("layerscope-cli, on its PATH"));
    QLabel *help =
        makeLabel(tr("Layerscope runs the launcher, followed by “layerscope-cli serve”, and sends a model through it. "
                     "It must start without asking for a password. Examples:\n\n"
                     "ssh gpu1\nsrun --gres=gpu:1\nkubectl exec -i pod --"),
                  "muted");
    help->setWordWrap(true);
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton *accept = buttons->addButton(tr("Connect"), QDialogButtonBox::AcceptRole);
    accept->setProperty("primary", true);
    accept->setDefault(true);
    accept->setEnabled(!last.launcher.empty());

    auto *form = makeLayout<QFormLayout>(dialog, {16, 16, 16, 16}, 10);
    form->addRow(tr("&Launcher"), launcher);
    form->addRow(tr("Remote &program"), program);
    form->addRow(help);
    form->addRow(buttons);
    connect(launcher, &QLineEdit::textChanged, accept,
            [accept](const QString &text) { accept->setEnabled(!text.trimmed().isEmpty()); });
    connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    connect(dialog, &QDialog::accepted, this, [this, launcher, program] {
        constexpr std::size_t mostRemembered = 8;
        const Target target{false, launcher->text().trimmed().toStdString(), program->text().trimmed().toStdString()};
        std::vector<Target> targets = preferences::launchers();
        std::erase_if(targets, [&](const Target &other) { return other.launcher == target.launcher; });
        targets.insert(targets.begin(), target);
        targets.resize(std::min(targets.size(), mostRemembered));
        preferences::setLaunchers(targets);
        m_document.source().setTarget(target);
    });
    dialog->resize(480, 0);
    dialog->open();
}

} // namespace lscope
