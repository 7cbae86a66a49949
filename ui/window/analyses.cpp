#include "window/analyses.h"

#include "base/strings.h"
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
    connect(actions.flame, &QAction::triggered, &results, &ResultsPage::showFlame);
    connect(actions.roofline, &QAction::triggered, &results, &ResultsPage::showRoofline);
    connect(actions.ranks, &QAction::triggered, &results, &ResultsPage::showRanks);
    connect(&document, &Document::ranksChanged, this, &Analyses::enableActions);
    connect(actions.tune, &QAction::triggered, this, [this, &results] {
        results.showTuning();
        if (m_document.lastTuning().rows.empty())
            tune();
    });
    connect(&results.tuning(), &TuningPane::tuningWanted, this, &Analyses::tune);
    connect(actions.pinBaseline, &QAction::triggered, &document, &Document::pinBaseline);
    connect(actions.unpinBaseline, &QAction::triggered, &document, &Document::unpinBaseline);
    connect(actions.openBaseline, &QAction::triggered, this, [this, &results] {
        askForFileToOpen(&results, tr("Choose the Baseline"), {tr("Profiles and traces (%1)").arg(profilePatterns)},
                         [this](const QString &file) { m_document.openBaseline(file); });
    });
    connect(actions.whatIfMenu, &QMenu::aboutToShow, this, &Analyses::fillWhatIfMenu);
    connect(actions.sweep, &QAction::triggered, this, [this, &results] {
        results.sweep().offerInputs(m_runBar.inputs(), m_runBar.dynamicSizes());
        results.showSweep();
    });
    connect(&results.sweep(), &SweepPane::sweepWanted, this,
            [this](const std::vector<std::string> &inputs, const SweepRequest &request) {
                Settings settings = m_runBar.settings();
                settings.inputs = inputs;
                settings.optimized = false;
                m_document.sweep(settings, request);
            });
    connect(&document.worker(), &Worker::busyChanged, this, &Analyses::enableActions);
    connect(&document, &Document::resultsChanged, this, &Analyses::enableActions);
    connect(&document, &Document::baselineChanged, this, &Analyses::enableActions);
    enableActions();
}

void Analyses::reloadAndCompare()
{
    pinUnlessPinned();
    m_document.reload(true);
    m_runBar.profile();
}

void Analyses::fillWhatIfMenu()
{
    m_actions.whatIfMenu->clear();
    if (!m_document.views())
        return;
    const Run &run = (m_document.baseline() ? m_document.baseline() : m_document.views())->profile().run;
    addWhatIf(tr("Half Precision, &bfloat16"), [](Settings &settings) { settings.dtype = "bfloat16"; });
    addWhatIf(tr("Half Precision, &float16"), [](Settings &settings) { settings.dtype = "float16"; });
    addWhatIf(tr("&Channels-Last"), [](Settings &settings) { settings.channelsLast = true; });
    m_actions.whatIfMenu->addSeparator();
    const int most = std::max(QThread::idealThreadCount(), run.threads);
    for (int power = 1; power < 2 * most; power *= 2) {
        if (const int threads = std::min(power, most); threads != run.threads)
            addWhatIf(toQt(counted(threads, "Thread")), [threads](Settings &settings) { settings.threads = threads; });
    }
}

// For this one run: the settings on show stay, so that the next question starts from the baseline again.
void Analyses::addWhatIf(const QString &title, const std::function<void(Settings &)> &change)
{
    m_actions.whatIfMenu->addAction(title, this, [this, change] {
        Settings settings = m_runBar.settings();
        change(settings);
        // A baseline that the user has chosen stays, although it cannot take turns.
        const std::shared_ptr<const Views> &baseline = m_document.baseline();
        if (baseline && baseline != m_document.views() && baseline->profile().run.pairing.empty())
            m_document.profile(settings);
        else
            m_document.profileInTurn(m_runBar.settings(), settings);
    });
}

void Analyses::tune()
{
    if (!m_document.worker().isBusy() && m_runBar.fault().isEmpty())
        m_document.tune(m_runBar.settings());
}

void Analyses::pinUnlessPinned()
{
    if (!m_document.baseline())
        m_document.pinBaseline();
}

void Analyses::enableActions()
{
    const bool isIdle = !m_document.worker().isBusy();
    m_actions.openBaseline->setEnabled(isIdle && m_document.views());
    m_actions.unpinBaseline->setEnabled(m_document.baseline() != nullptr);
    m_actions.whatIfMenu->setEnabled(isIdle && m_document.views() && m_document.model());
    m_actions.ranks->setEnabled(!m_document.ranks().empty());
    m_actions.tune->setEnabled(m_document.model() != nullptr);
    m_actions.sweep->setEnabled(m_document.model() != nullptr);
}

} // namespace lscope
