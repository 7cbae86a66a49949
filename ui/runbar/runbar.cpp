#include "runbar/runbar.h"

#include "controls/actions.h"
#include "controls/parts.h"
#include "runbar/devicebox.h"
#include "runbar/inputspanel.h"
#include "runbar/optionsmenu.h"
#include "runbar/scriptpanel.h"
#include "runbar/targetbox.h"
#include "style/text.h"
#include "style/theme.h"

#include <QFileInfo>
#include <QToolButton>

namespace lscope {
namespace {

QComboBox *makeModeBox()
{
    auto *box = new QComboBox;
    box->setObjectName("mode");
    box->setAccessibleName(RunBar::tr("Mode"));
    box->addItems({RunBar::tr("Inference"), RunBar::tr("Autograd"), RunBar::tr("Training")});
    box->setToolTip(
        plainTooltip(RunBar::tr("Inference runs without gradients.\nAutograd keeps what a backward pass would need.\n"
                                "Training runs forward, backward and the optimiser's step.")));
    return box;
}

QComboBox *makeOptimizerBox()
{
    auto *box = new QComboBox;
    box->setObjectName("optimizer");
    box->setAccessibleName(RunBar::tr("Optimiser"));
    box->addItems({RunBar::tr("No optimiser"), "SGD", RunBar::tr("Momentum"), "Adam", "AdamW"});
    box->setCurrentIndex(static_cast<int>(Optimizer::AdamW));
    box->setToolTip(
        plainTooltip(RunBar::tr("The optimiser whose step ends each pass, with torch.optim's default settings.\nIts "
                                "state and temporaries count in the peak. The weights stay as they are.")));
    return box;
}

QToolButton *makeOptionsButton(QMenu *menu)
{
    auto *button = new QToolButton;
    button->setObjectName("options");
    button->setIcon(Theme::icon("settings"));
    button->setToolTip(RunBar::tr("Threads, passes, precision, limits and GPU settings"));
    button->setAccessibleName(RunBar::tr("More settings"));
    button->setPopupMode(QToolButton::InstantPopup);
    button->setMenu(menu);
    return button;
}

} // namespace

RunBar::RunBar(Document &document, const Actions &actions)
    : m_document(document)
    , m_inputs(new InputsPanel(document))
    , m_script(new ScriptPanel(document))
    , m_target(new TargetBox(document))
    , m_device(new DeviceBox(document))
    , m_mode(makeModeBox())
    , m_optimizer(makeOptimizerBox())
    , m_options(new OptionsMenu(this))
    , m_optionsButton(makeOptionsButton(m_options))
    , m_run(new QPushButton)
    , m_fault(new ElidedLabel("error"))
    , m_besideOpen(makeLayout<QHBoxLayout>(nullptr, {8, 0, 8, 0}, 0))
    , m_ownRow(makeLayout<QHBoxLayout>(nullptr, {2, 0, 0, 0}, 0))
{
    auto *open = new QPushButton(Theme::icon("open"), tr("Open"));
    open->setObjectName("open");
    open->setToolTip(tr("Open a script, a model, a saved profile or a trace (Ctrl+O)"));
    auto *exporting = new QPushButton(Theme::icon("export"), tr("Export"));
    exporting->setObjectName("export");
    exporting->setProperty("hasMenu", true);
    exporting->setMenu(actions.exportMenu);
    exporting->setEnabled(false);
    auto *tune = new QPushButton(tr("Tune"));
    tune->setToolTip(tr("Try ways to make it faster, and rank them by measurement (Ctrl+T)"));
    tune->hide();
    m_run->setObjectName("run");
    m_run->setMinimumWidth(fontMetrics().horizontalAdvance(tr("Profile")) + 64);
    m_fault->setObjectName("inputFault");

    auto *row = makeLayout<QHBoxLayout>(nullptr, {}, 6);
    row->addWidget(open, 0, Qt::AlignTop);
    row->addLayout(m_besideOpen, 1);
    m_besideOpen->addStretch();
    for (QWidget *control :
         std::initializer_list<QWidget *>{makeLabel(tr("Run on"), "muted"), m_target, m_device, m_mode, m_optimizer,
                                          m_optionsButton, m_run, tune, exporting}) {
        control->setFixedHeight(open->sizeHint().height());
        row->addWidget(control, 0, Qt::AlignTop);
    }
    auto *layout = makeLayout<QVBoxLayout>(this, {10, 5, 10, 8}, 6);
    layout->addLayout(row);
    layout->addLayout(m_ownRow);
    layout->addWidget(m_fault);
    m_besideOpen->addWidget(m_script, 1);
    m_besideOpen->addWidget(m_inputs, 1);

    connect(open, &QPushButton::clicked, actions.open, &QAction::trigger);
    connect(tune, &QPushButton::clicked, actions.tune, &QAction::trigger);
    connect(actions.tune, &QAction::enabledChanged, tune, &QWidget::setVisible);
    connect(actions.save, &QAction::enabledChanged, exporting, &QWidget::setEnabled);
    connect(m_run, &QPushButton::clicked, this, [this] {
        Worker &worker = m_document.worker();
        worker.canForce() ? worker.force() : worker.isBusy() ? worker.cancel() : profile();
    });
    connect(&document.worker(), &Worker::forceOffered, this, &RunBar::refresh);
    connect(m_inputs, &InputsPanel::submitted, this, &RunBar::profile);
    connect(m_inputs, &InputsPanel::checked, this, &RunBar::refresh);
    connect(m_script, &ScriptPanel::submitted, this, &RunBar::profile);
    connect(m_script, &ScriptPanel::checked, this, &RunBar::refresh);
    connect(m_options, &OptionsMenu::limitsChanged, this, &RunBar::takeLimits);
    connect(m_device, &QComboBox::currentIndexChanged, this, &RunBar::refresh);
    connect(m_mode, &QComboBox::currentIndexChanged, this, &RunBar::refresh);
    connect(&document.source(), &Source::machineChanged, this, &RunBar::showDevices);
    connect(&document.worker(), &Worker::busyChanged, this, &RunBar::refresh);
    connect(&document.worker(), &Worker::failed, this, [this] {
        m_profilesWhenOpen = false;
        if (m_document.source().isTrace())
            showDevices();
    });
    connect(&document.source(), &Source::opened, this, [this] {
        showDevices();
        if (std::exchange(m_profilesWhenOpen, false) && m_document.source().canProfile())
            QMetaObject::invokeMethod(this, &RunBar::profile, Qt::QueuedConnection);
    });
    connect(&document.results(), &ShownResults::changed, this, [this] {
        if (!m_document.results().views() || m_document.source().isScript())
            return;
        const Run &run = m_document.results().profile()->run;
        m_mode->setCurrentIndex(static_cast<int>(run.mode));
        if (run.mode == Mode::Training)
            m_optimizer->setCurrentIndex(static_cast<int>(run.optimizer));
    });
    setStyleProperty(this, "objectName", "runBar"); // its children have had it styled already
    refresh();
}

void RunBar::profile()
{
    m_profilesWhenOpen = m_document.source().isOpening();
    if (m_document.worker().isBusy() || !fault().isEmpty())
        return;
    if (!m_document.source().canProfile()) {
        // A saved profile runs nothing until the user asks for its model.
        if (m_document.results().views() && m_document.results().profile()->run.origin == Origin::File)
            m_document.source().open(toQt(m_document.results().profile()->run.modelFile));
        return;
    }
    rememberInputs();
    m_document.experiments().profile(workload());
}

std::vector<Input> RunBar::inputs() const
{
    return m_inputs->inputs();
}

const std::optional<DynamicSizes> &RunBar::dynamicSizes() const
{
    return m_inputs->dynamicSizes();
}

void RunBar::takeLimits()
{
    m_limitsFault.clear();
    try {
        m_document.source().setLimits(m_options->limits());
    } catch (const Error &error) {
        m_limitsFault = tr("Memory limit: %1").arg(toQt(error.problem().message + ' ' + error.problem().hint));
    }
    refresh();
}

QString RunBar::fault() const
{
    const QString own = m_document.source().isScript() ? m_script->fault() : m_inputs->fault();
    return own.isEmpty() && m_document.source().canProfile() ? m_limitsFault : own;
}

QString RunBar::scriptArguments() const
{
    return m_script->arguments();
}

WorkloadSource RunBar::workload() const
{
    if (m_document.source().isScript()) {
        ScriptRun script = m_script->script();
        m_options->addTo(script);
        return script;
    }
    Settings settings{.device = m_device->device()};
    // Left open, the mode lets the engine switch to autograd for a model that needs it.
    if (const auto mode = static_cast<Mode>(m_mode->currentIndex()); mode != Mode::Inference)
        settings.mode = mode;
    if (settings.mode == Mode::Training)
        settings.optimizer = static_cast<Optimizer>(m_optimizer->currentIndex());
    m_inputs->addTo(settings);
    m_options->addTo(settings);
    return settings;
}

void RunBar::rememberInputs() const
{
    m_inputs->remember();
    m_script->remember();
}

void RunBar::showDevices()
{
    m_device->refill();
    refresh();
}

void RunBar::resizeEvent(QResizeEvent * /*event*/)
{
    placeInputs();
}

// The inputs get a row of their own unless one line of them fits beside the buttons.
void RunBar::placeInputs()
{
    const bool fits = m_inputs->isShort() && width() >= fontMetrics().horizontalAdvance('x') * 170;
    QBoxLayout *place = fits || m_inputs->isEmpty() ? m_besideOpen : m_ownRow;
    if (place->indexOf(m_inputs) >= 0)
        return;
    (place == m_ownRow ? m_besideOpen : m_ownRow)->removeWidget(m_inputs);
    place->addWidget(m_inputs, 1);
}

void RunBar::refresh()
{
    placeInputs();
    const bool isBusy = m_document.worker().isBusy();
    const bool canProfile = m_document.source().canProfile();
    const bool isScript = m_document.source().isScript();
    const bool isSavedProfile = m_document.results().views() && !canProfile;
    const QString fault = this->fault();
    m_fault->setText(fault);
    m_fault->setVisible(!fault.isEmpty());
    for (QWidget *control :
         std::initializer_list<QWidget *>{m_inputs, m_script, m_device, m_mode, m_optimizer, m_optionsButton})
        control->setEnabled(canProfile && !isBusy);
    // A script chooses these for itself.
    for (QWidget *control : std::initializer_list<QWidget *>{m_inputs, m_mode})
        control->setHidden(isScript);
    m_script->setVisible(isScript);
    m_options->setForScript(isScript);
    if (m_document.source().isTrace())
        m_device->setEnabled(m_device->count() > 1 && !isBusy);
    // A recording's optimiser need not be one of the list's.
    const bool isRecording = isScript || (isSavedProfile && m_document.results().profile()->run.isRecording);
    m_optimizer->setVisible(static_cast<Mode>(m_mode->currentIndex()) == Mode::Training && !isRecording);
    m_target->setEnabled(!isBusy);
    const std::string dryRunGpu = canProfile ? m_device->dryRunGpu() : "";
    m_options->setDevice(m_device->device() != "cpu", !dryRunGpu.empty());
    m_document.source().setDryRun(dryRunGpu, m_options->worldSize());

    const QString modelFile = isSavedProfile ? toQt(m_document.results().profile()->run.modelFile) : QString();
    const bool hasModelFile =
        isSavedProfile && m_document.results().profile()->run.origin == Origin::File && QFileInfo(modelFile).isFile();
    m_run->setEnabled(isBusy || (canProfile && fault.isEmpty()) || hasModelFile);
    m_run->setText(isBusy ? tr("Cancel") : isSavedProfile ? tr("Open Model") : tr("Profile"));
    m_run->setIcon(isBusy ? Theme::icon("stop") : isSavedProfile ? QIcon() : Theme::icon("play", &Colors::onAccent));
    m_run->setToolTip(plainTooltip(isBusy           ? tr("Cancel (Esc)")
                                   : isSavedProfile ? tr("This is a saved profile of %1").arg(modelFile)
                                                    : tr("Measure every layer (Ctrl+R)")));
    if (m_document.worker().canForce()) {
        m_run->setText(tr("Force Stop"));
        m_run->setToolTip(tr("Kill the script, even in the middle of writing a file (Shift+Esc)"));
    }
    setStyleProperty(m_run, "primary", !isBusy && !isSavedProfile);
}

} // namespace lscope
