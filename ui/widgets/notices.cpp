#include "widgets/notices.h"

#include "document/preferences.h"
#include "style/text.h"
#include "widgets/messagebar.h"
#include "widgets/parts.h"

#include <QFileInfo>

namespace lscope {

Notices::Notices(Document &document)
    : m_document(document)
    , m_problem(new MessageBar("problemBar"))
    , m_warnings(new MessageBar("warningBar"))
{
    auto *layout = makeLayout<QVBoxLayout>(this, {}, 0);
    layout->addWidget(m_problem);
    layout->addWidget(m_warnings);
    connect(&document.worker(), &Worker::failed, this, &Notices::showProblem);
    connect(&document.worker(), &Worker::busyChanged, this, [this](bool isBusy) {
        if (isBusy)
            m_problem->hide();
    });
    connect(&document, &Document::resultsChanged, this, &Notices::showWarnings);
}

void Notices::showProblem(const Problem &problem)
{
    if (problem.kind == ProblemKind::Cancelled)
        return;
    m_problem->showProblem(problem);
    if (problem.cause == Cause::MissingOperator)
        m_problem->addButton(tr("Choose Library…"), [this] { emit libraryWanted(m_document.lastTriedFile()); });
    if (problem.cause == Cause::DeviceLost)
        m_problem->addButton(tr("Use a Separate Process"), [this] { m_document.setTarget({.isolate = true}); });
}

void Notices::offerRecovery()
{
    const QString model = preferences::takeCrashedModel();
    if (model.isEmpty())
        return;
    // A bar of its own, which a file from the command line does not clear away.
    auto *bar = new MessageBar("recoveryBar");
    layout()->addWidget(bar);
    bar->showMessage(MessageBar::Severity::Warning,
                     tr("Layerscope ended unexpectedly while it ran %1.").arg(QFileInfo(model).fileName()),
                     tr("In a separate process, a model cannot take the window with it."));
    if (const QString last = preferences::lastProfileFile(); QFileInfo::exists(last))
        bar->addButton(tr("Open the Last Profile"), [this, last] { m_document.open(last); });
    bar->addButton(tr("Open It in a Separate Process"), [this, bar, model] {
        bar->hide();
        m_document.open(model, {.isolate = true});
    });
}

void Notices::showWarnings()
{
    constexpr int mostShown = 3;
    QStringList warnings;
    if (const auto &views = m_document.views()) {
        for (const std::string &warning : summaryOf(*views).warnings)
            warnings.append(toQt(warning));
    }
    if (warnings.isEmpty())
        return m_warnings->hide();
    m_warnings->showMessage(MessageBar::Severity::Warning, warnings.mid(0, mostShown).join('\n'));
    if (warnings.size() > mostShown)
        m_warnings->addButton(tr("Show All %1").arg(warnings.size()),
                              [this, warnings] { showTextDialog(this, tr("Warnings"), warnings.join("\n\n")); });
}

} // namespace lscope
