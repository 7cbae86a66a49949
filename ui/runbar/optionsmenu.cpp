#include "runbar/optionsmenu.h"

#include "base/units.h"
#include "controls/parts.h"
#include "profile/limits.h"

#include <QActionEvent>
#include <QCheckBox>
#include <QComboBox>
#include <QCoreApplication>
#include <QFormLayout>
#include <QLineEdit>
#include <QSpinBox>
#include <QWidgetAction>

namespace lscope {
namespace {

// One below the lowest number stands for "automatic".
QSpinBox *makeCount(const char *name, int lowest, int highest, const QString &help)
{
    auto *box = new QSpinBox;
    box->setObjectName(name);
    box->setRange(lowest - 1, highest);
    box->setValue(lowest - 1);
    box->setSpecialValueText(OptionsMenu::tr("Automatic"));
    box->setToolTip(help);
    box->setMinimumHeight(box->fontMetrics().height() + 12);
    return box;
}

QComboBox *makeSwitch(const char *name, const QString &help)
{
    auto *box = new QComboBox;
    box->setObjectName(name);
    box->addItems({OptionsMenu::tr("PyTorch's default"), OptionsMenu::tr("On"), OptionsMenu::tr("Off")});
    box->setToolTip(help);
    return box;
}

QComboBox *makeDtypeBox()
{
    auto *box = new QComboBox;
    box->setObjectName("dtype");
    box->addItems({OptionsMenu::tr("As saved"), "bfloat16", "float16", "float32", "float64"});
    box->setToolTip(OptionsMenu::tr("Converts the floating-point weights and inputs. The file stays as it is."));
    return box;
}

QCheckBox *makeCheck(const char *name, const QString &text, const QString &help)
{
    auto *box = new QCheckBox(text);
    box->setObjectName(name);
    box->setToolTip(help);
    return box;
}

std::optional<int> countIn(const QSpinBox *box)
{
    return box->value() == box->minimum() ? std::nullopt : std::optional(box->value());
}

std::optional<bool> switchIn(const QComboBox *box)
{
    return box->currentIndex() == 0 ? std::nullopt : std::optional(box->currentIndex() == 1);
}

} // namespace

OptionsMenu::OptionsMenu(QWidget *parent)
    : QMenu(parent)
    , m_threads(
          makeCount("threads", 1, maxThreads, tr("CPU threads within an operator. Automatic is libtorch's choice.")))
    , m_warmup(makeCount("warmup", 0, maxPasses,
                         tr("Passes that run before timing starts. Automatic runs a model until its time is stable, "
                            "and skips two iterations of a script.")))
    , m_iterations(makeCount(
          "iterations", 1, maxPasses,
          tr("Passes that are timed. Automatic times a model for a few seconds, and a script for five iterations.")))
    , m_dtype(makeDtypeBox())
    , m_channelsLast(
          makeCheck("channelsLast", tr("Channels-last"), tr("Converts weights and inputs to that memory format.")))
    , m_optimized(makeCheck("optimized", tr("Also time it with TorchScript's optimiser on"),
                            tr("This is how a deployed model usually runs. It gives one time for the whole model, from "
                               "a separate process.")))
    , m_tf32(makeSwitch("tf32", tr("On a GPU: faster, less precise float32 matrix multiplications and convolutions. By "
                                   "default, for convolutions only.")))
    , m_cudnnBenchmark(makeSwitch("cudnnBenchmark",
                                  tr("On a GPU: let cuDNN try its algorithms and keep the fastest. Off by default.")))
    , m_keepsLast(makeCheck(
          "keepsLast", tr("Run it to its end, and keep the last iterations"),
          tr("Use this for a failure late in the run. Otherwise the script is stopped once it has been recorded.")))
    , m_worldSize(makeCount("worldSize", 1, 1'000'000,
                            tr("In a dry run: simulate rank 0 of a torchrun job with this many GPUs.")))
    , m_timeLimit(makeCount("timeLimit", 1, 7 * 24 * 3600, tr("A run that takes longer is stopped.")))
    , m_memoryLimit(new QLineEdit)
    , m_form(makeLayout<QFormLayout>(new QWidget, {12, 10, 12, 10}, 8))
{
    m_timeLimit->setSpecialValueText(tr("None"));
    m_worldSize->setSpecialValueText(tr("Not distributed"));
    m_timeLimit->setSuffix(" s");
    m_memoryLimit->setObjectName("memoryLimit");
    m_memoryLimit->setPlaceholderText(tr("Automatic"));
    m_memoryLimit->setToolTip(tr("The limit on tensor memory, weights included, such as 8 GiB. Automatic gives a model "
                                 "most of the free memory, and a script no limit."));
    m_form->addRow(tr("Threads"), m_threads);
    m_form->addRow(tr("Warm-up passes"), m_warmup);
    m_form->addRow(tr("Timed passes"), m_iterations);
    m_form->addRow(tr("Precision"), m_dtype);
    m_form->addRow(m_channelsLast);
    m_form->addRow(m_optimized);
    m_form->addRow(tr("TF32"), m_tf32);
    m_form->addRow(tr("cuDNN benchmark"), m_cudnnBenchmark);
    m_form->addRow(m_keepsLast);
    m_form->addRow(tr("World size"), m_worldSize);
    m_form->addRow(tr("Time limit"), m_timeLimit);
    m_form->addRow(tr("Memory limit"), m_memoryLimit);
    auto *action = new QWidgetAction(this);
    action->setDefaultWidget(m_form->parentWidget());
    addAction(action);
    setForScript(false);
    connect(m_timeLimit, &QSpinBox::valueChanged, this, &OptionsMenu::limitsChanged);
    connect(m_worldSize, &QSpinBox::valueChanged, this, &OptionsMenu::limitsChanged);
    connect(m_memoryLimit, &QLineEdit::textChanged, this, &OptionsMenu::limitsChanged);
    connect(
        this, &QMenu::aboutToShow, this,
        [this] { (m_isForScript ? m_warmup : m_threads)->setFocus(Qt::TabFocusReason); }, Qt::QueuedConnection);
}

void OptionsMenu::addTo(Settings &settings) const
{
    settings.threads = countIn(m_threads);
    settings.warmup = countIn(m_warmup);
    settings.iterations = countIn(m_iterations);
    settings.dtype = m_dtype->currentIndex() == 0 ? "" : m_dtype->currentText().toStdString();
    settings.channelsLast = m_channelsLast->isChecked();
    settings.optimized = m_optimized->isChecked();
    settings.tf32 = switchIn(m_tf32);
    settings.cudnnBenchmark = switchIn(m_cudnnBenchmark);
}

void OptionsMenu::addTo(ScriptRun &script) const
{
    script.warmup = countIn(m_warmup);
    script.iterations = countIn(m_iterations);
    script.keepsLast = m_keepsLast->isChecked();
}

Limits OptionsMenu::limits() const
{
    Limits limits;
    if (const std::optional<int> seconds = countIn(m_timeLimit))
        limits.time = std::chrono::seconds(*seconds);
    if (const QString size = m_memoryLimit->text().trimmed(); !size.isEmpty())
        limits.memoryBytes = parseSize(size.toStdString());
    return limits;
}

void OptionsMenu::setForScript(bool isScript)
{
    if (std::exchange(m_isForScript, isScript) == isScript)
        return;
    for (QWidget *own :
         std::initializer_list<QWidget *>{m_threads, m_dtype, m_channelsLast, m_optimized, m_tf32, m_cudnnBenchmark})
        m_form->setRowVisible(own, !isScript);
    m_form->setRowVisible(m_keepsLast, isScript);
    m_form->setRowVisible(m_worldSize, isScript);
    m_form->activate();
    QActionEvent resized(QEvent::ActionChanged, actions().front()); // a menu measures its items only after this
    QCoreApplication::sendEvent(this, &resized);
}

void OptionsMenu::setDevice(bool isGpu, bool isDryRun)
{
    m_tf32->setEnabled(isGpu);
    m_cudnnBenchmark->setEnabled(isGpu);
    m_worldSize->setEnabled(isDryRun);
}

std::optional<int> OptionsMenu::worldSize() const
{
    return m_isForScript && m_worldSize->isEnabled() ? countIn(m_worldSize) : std::nullopt;
}

} // namespace lscope
