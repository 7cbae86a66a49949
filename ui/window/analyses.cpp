#include "window/analyses.h"

#include "controls/actions.h"
#include "controls/filedialogs.h"
#include "results/resultspage.h"
#include "results/sweeppane.h"
#include "results/tablepanel.h"
#include "results/tuningpane.h"
#include "runbar/runbar.h"
#include "style/text.h"

#include <QMenu>
#include <QThread>

namespace lscope {

Analyses::Analyses(Document &document, const Actions &actions, RunBar &runBar, ResultsPage &results)
    : QObject(&results)
    , m_document(document)
    , m_actions(actions)
    , m_runBar(runBar)
{
    connect(actions.peak, &QAction::triggered, this, [&results] { results.table().showView(View::Owners); });
    connect(&document.source(), &Source::ranksChanged, this, &Analyses::enableActions);
    connect(&document.source(), &Source::dryRunChanged, this, &Analyses::enableActions);
    connect(actions.tune, &QAction::triggered, this, [this] {
        if (m_document.experiments().lastTuning().rows.empty())
            tune();
    });
    connect(&results.tuning(), &TuningPane::tuningWanted, this, &Analyses::tune);
    connect(actions.pinBaseline, &QAction::triggered, &document, &Document::pinBaseline);
    connect(actions.unpinBaseline, &QAction::triggered, this, [this] { m_document.results().setBaseline(nullptr); });
    connect(actions.openBaseline, &QAction::triggered, this, [this, &results] {
        askForFileToOpen(&results, tr("Choose the Baseline"), {tr("Profiles and traces (%1)").arg(profilePatterns)},
                         [this](const QString &file) { m_document.source().openBaseline(file); });
    });
    connect(actions.whatIfMenu, &QMenu::aboutToShow, this, &Analyses::fillWhatIfMenu);
    connect(actions.sweep, &QAction::triggered, this, [this, &results] {
        results.sweep().offer(m_runBar.inputs(), m_runBar.dynamicSizes(), m_runBar.scriptArguments());
    });
    connect(&results.sweep(), &SweepPane::sweepWanted, this,
            [this](const std::vector<std::string> &texts, const SweepRequest &request) {
                if (!m_runBar.fault().isEmpty())
                    return;
                WorkloadSource what = m_runBar.workload();
                auto *script = std::get_if<ScriptRun>(&what);
                (script ? script->arguments : std::get<Settings>(what).inputs) = texts;
                m_document.experiments().sweep(what, request);
            });
    connect(&document.worker(), &Worker::busyChanged, this, &Analyses::enableActions);
    connect(&document.results(), &ShownResults::changed, this, &Analyses::enableActions);
    connect(&document.results(), &ShownResults::baselineChanged, this, &Analyses::enableActions);
    enableActions();
}

void Analyses::reloadAndCompare()
{
    pinUnlessPinned();
    m_document.source().reload(true);
    m_runBar.profile();
}

void Analyses::tuneAnew()
{
    m_actions.tune->trigger(); // which shows the pane, and starts a first tuning
    tune();
}

void Analyses::fillWhatIfMenu()
{
    m_actions.whatIfMenu->clear();
    if (!m_document.results().views())
        return;
    const Run &run = (m_document.results().baseline() ? m_document.results().baseline() : m_document.results().views())
                         ->profile()
                         .run;
    for (const auto &[change, title] : whatIfsFor(run, QThread::idealThreadCount()))
        m_actions.whatIfMenu->addAction(toQt(title), this, [this, change = change] { tryChange(change); });
}

// For this one run: the settings on show stay, so that the next question starts from the baseline again.
void Analyses::tryChange(const std::string &change)
{
    // A baseline that the user has chosen stays, although it cannot take turns.
    const std::shared_ptr<const Views> &baseline = m_document.results().baseline();
    if (baseline && baseline != m_document.results().views() && baseline->profile().run.pairing.empty())
        m_document.experiments().profile(m_runBar.workload(), {change});
    else
        m_document.experiments().tryChanges(m_runBar.workload(), {change});
}

void Analyses::tune()
{
    if (!m_document.worker().isBusy() && m_runBar.fault().isEmpty())
        m_document.experiments().tune(m_runBar.workload());
}

void Analyses::pinUnlessPinned()
{
    if (!m_document.results().baseline())
        m_document.pinBaseline();
}

void Analyses::enableActions()
{
    const bool isIdle = !m_document.worker().isBusy();
    m_actions.openBaseline->setEnabled(isIdle && m_document.results().views());
    m_actions.unpinBaseline->setEnabled(m_document.results().baseline() != nullptr);
    const bool canTime = m_document.source().model() && !m_document.source().dryRun();
    m_actions.whatIfMenu->setEnabled(isIdle && m_document.results().views() && canTime);
    m_actions.ranks->setEnabled(!m_document.source().job().ranks.empty());
    m_actions.tune->setEnabled(canTime || (m_document.source().isScript() && m_document.source().canProfile()));
    m_actions.sweep->setEnabled(m_document.source().canProfile());
}

} // namespace lscope
