#include "runbar/optionsmenu.h"

#include "controls/parts.h"
#include "profile/limits.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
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
                         tr("Passes that are thrown away. Automatic runs until the time is steady.")))
    , m_iterations(makeCount("iterations", 1, maxPasses, tr("Passes that are timed. Automatic takes a few seconds.")))
    , m_dtype(makeDtypeBox())
    , m_channelsLast(
          makeCheck("channelsLast", tr("Channels-last"), tr("Converts weights and inputs to that memory format.")))
    , m_optimized(makeCheck(
          "optimized", tr("Also time it with TorchScript's optimiser on"),
          tr("As a shipped model usually runs. It gives one time for the whole model, from a separate process.")))
    , m_tf32(
          makeSwitch("tf32", tr("On a GPU: faster, less precise float32 products. By default, for convolutions only.")))
    , m_cudnnBenchmark(makeSwitch("cudnnBenchmark",
                                  tr("On a GPU: let cuDNN try its algorithms and keep the fastest. Off by default.")))
{
    auto *panel = new QWidget;
    auto *form = makeLayout<QFormLayout>(panel, {12, 10, 12, 10}, 8);
    form->addRow(tr("Threads"), m_threads);
    form->addRow(tr("Warm-up passes"), m_warmup);
    form->addRow(tr("Timed passes"), m_iterations);
    form->addRow(tr("Precision"), m_dtype);
    form->addRow(m_channelsLast);
    form->addRow(m_optimized);
    form->addRow(tr("TF32"), m_tf32);
    form->addRow(tr("cuDNN benchmark"), m_cudnnBenchmark);
    auto *action = new QWidgetAction(this);
    action->setDefaultWidget(panel);
    addAction(action);
    connect(this, &QMenu::aboutToShow, this, [this] { m_threads->setFocus(Qt::TabFocusReason); }, Qt::QueuedConnection);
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

void OptionsMenu::setGpuChosen(bool isChosen)
{
    m_tf32->setEnabled(isChosen);
    m_cudnnBenchmark->setEnabled(isChosen);
}

} // namespace lscope
