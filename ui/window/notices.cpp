#include "window/notices.h"

#include "analysis/findings/verdict.h"
#include "base/strings.h"
#include "controls/messagebar.h"
#include "controls/parts.h"
#include "document/lastprofiles.h"
#include "document/preferences.h"
#include "engine/jobwarning.h"
#include "style/text.h"

#include <QFileInfo>

namespace lscope {

Notices::Notices(Document &document)
    : m_document(document)
    , m_problem(new MessageBar("problemBar"))
    , m_changedFile(new MessageBar("changedFileBar"))
    , m_warnings(new MessageBar("warningBar"))
    , m_outcome(new MessageBar("outcomeBar"))
    , m_baseline(new MessageBar("baselineBar"))
    , m_sweepPoint(new MessageBar("sweepPointBar"))
{
    auto *layout = makeLayout<QVBoxLayout>(this, {}, 0);
    for (MessageBar *bar : {m_problem, m_changedFile, m_outcome, m_warnings, m_baseline, m_sweepPoint})
        layout->addWidget(bar);
    connect(&document.worker(), &Worker::failed, this, &Notices::showProblem);
    connect(&document.background(), &Background::failed, this, &Notices::showProblem);
    connect(&document.worker(), &Worker::busyChanged, this, [this](bool isBusy) {
        if (isBusy)
            m_problem->hide();
        else
            showWarnings();
    });
    connect(&document.worker(), &Worker::progressed, this, [this](const Progress &progress) {
        if (const std::string warning = warningIn(progress); !warning.empty())
            m_warnings->showMessage(MessageBar::Severity::Warning, toQt(warning));
    });
    connect(&document.results(), &ShownResults::changed, this, &Notices::showWarnings);
    connect(&document.results(), &ShownResults::changed, this, &Notices::showOutcome);
    connect(&document.results(), &ShownResults::changed, this, &Notices::showBaseline);
    connect(&document.results(), &ShownResults::changed, this, &Notices::showSweepPoint);
    connect(&document.results(), &ShownResults::baselineChanged, this, &Notices::showBaseline);
    connect(&document.source(), &Source::fileSavedAnew, this, &Notices::offerReload);
    connect(&document.source(), &Source::opened, m_changedFile, &QWidget::hide);
}

void Notices::showProblem(const Problem &problem)
{
    if (problem.kind == ProblemKind::Cancelled)
        return;
    m_problem->showProblem(problem);
    if (problem.cause == Cause::MissingOperator)
        m_problem->addButton(tr("Choose Library…"),
                             [this] { emit libraryWanted(m_document.source().lastTriedFile()); });
    // A remembered library that no longer loads would keep its model shut for good.
    const QString model = m_document.source().lastTriedFile();
    for (const QString &library : preferences::forModel(model).libraries) {
        if (toQt(problem.message).contains(QFileInfo(library).fileName()))
            m_problem->addButton(tr("Forget the Library"),
                                 [=, this] { m_document.source().setLibraryUsed(model, library, false); });
    }
    if (problem.cause == Cause::DeviceLost && m_document.source().target() == Target())
        m_problem->addButton(tr("Use a Separate Process"),
                             [this] { m_document.source().setTarget({.isolate = true}); });
}

void Notices::offerRecovery()
{
    const preferences::Crash crash = preferences::takeCrash();
    const QString &model = crash.model;
    if (model.isEmpty())
        return;
    // A bar of its own, which a file from the command line does not clear away.
    auto *bar = new MessageBar("recoveryBar");
    layout()->addWidget(bar);
    bar->showMessage(MessageBar::Severity::Warning,
                     tr("Layerscope ended unexpectedly while it ran %1.").arg(QFileInfo(model).fileName()),
                     tr("In a separate process, a model that crashes cannot close the window."));
    if (const QString last = lastprofiles::newest(crash.process); !last.isEmpty())
        bar->addButton(tr("Open the Last Profile"), [this, last] { m_document.source().open(last); });
    bar->addButton(tr("Open It in a Separate Process"), [this, bar, model] {
        bar->hide();
        m_document.source().open(model, Target{.isolate = true});
    });
}

void Notices::showWarnings()
{
    constexpr int mostShown = 2;
    QStringList warnings;
    if (const auto &shown = m_document.results().focused()) {
        for (const std::string &warning : shown->summary.warnings)
            warnings.append(toQt(warning));
        if (shown->summary.wasBusy) // the headline and the first finding say so
            warnings.removeFirst();
    } else if (const auto &model = m_document.source().model()) {
        for (const std::string &warning : model->warnings)
            warnings.append(toQt(warning));
    }
    if (warnings.isEmpty())
        return m_warnings->hide();
    m_warnings->showMessage(MessageBar::Severity::Warning, warnings.mid(0, mostShown).join('\n'));
    if (warnings.size() > mostShown)
        m_warnings->addButton(tr("Show All %1").arg(warnings.size()),
                              [this, warnings] { showTextDialog(this, tr("Warnings"), warnings.join("\n\n")); });
}

void Notices::showOutcome()
{
    // Who held the memory is in the table.
    const QString text = toQt(m_document.results().current().outcome);
    if (text.isEmpty())
        return m_outcome->hide();
    const Profile &profile = *m_document.results().profile();
    m_outcome->showMessage(
        profile.run.outcome == Outcome::Done ? MessageBar::Severity::Information : MessageBar::Severity::Error,
        text.section(" The largest owners", 0, 0),
        profile.run.dryRun ? tr("This is a dry run. %1").arg(toQt(assumptionsText(profile))) : QString());
    if (profile.run.outcome == Outcome::OutOfMemory && m_document.source().isScript())
        m_outcome->addButton(tr("Make It Fit"), [this] { emit tuningWanted(); });
}

void Notices::showBaseline()
{
    if (!m_document.results().baseline())
        return m_baseline->hide();
    const QString name = fileAndDateOf(m_document.results().baseline()->profile().run);
    if (const auto &comparison = m_document.results().comparison()) {
        m_baseline->showMessage(MessageBar::Severity::Information, toQt(resultText(*comparison)),
                                tr("Against %1. %2").arg(name, toQt(joined(notesOf(*comparison), " "))));
    } else if (m_document.results().views()
               && m_document.results().profile() != &m_document.results().baseline()->profile()) {
        m_baseline->showMessage(MessageBar::Severity::Information, tr("Comparing with %1…").arg(name));
    } else {
        m_baseline->showMessage(
            MessageBar::Severity::Information,
            tr("The baseline is %1. Change a setting or open another file, and profile again to compare.").arg(name));
    }
    m_baseline->addButton(tr("Unpin"), [this] { m_document.results().setBaseline(nullptr); });
}

void Notices::showSweepPoint()
{
    if (m_document.experiments().visitedPoint().isEmpty())
        return m_sweepPoint->hide();
    m_sweepPoint->showMessage(MessageBar::Severity::Information,
                              tr("This is the sweep's profile at %1.").arg(m_document.experiments().visitedPoint()));
    m_sweepPoint->addButton(tr("Back to the Profile"), [this] { m_document.experiments().leaveSweepPoint(); });
}

void Notices::offerReload()
{
    m_changedFile->showMessage(MessageBar::Severity::Warning,
                               tr("%1 has changed on disk. Until you reload it, Profile measures the old version.")
                                   .arg(QFileInfo(m_document.source().file()).fileName()));
    m_changedFile->addButton(tr("Reload"), [this] { m_document.source().reload(false); });
    if (m_document.results().views())
        m_changedFile->addButton(tr("Reload and Compare"), [this] { emit reloadAndCompareWanted(); });
}

} // namespace lscope
