#pragma once

#include "profile/settings.h"

#include <QMenu>

class QCheckBox;
class QComboBox;
class QSpinBox;

namespace lscope {

// The settings that most runs leave alone, in a popup.
class OptionsMenu : public QMenu
{
    Q_OBJECT

public:
    explicit OptionsMenu(QWidget *parent);

    void addTo(Settings &settings) const;
    void setGpuChosen(bool isChosen);

protected:
    // A menu would move between its actions on Tab, and here there is only one.
    // NOLINTNEXTLINE(bugprone-parent-virtual-call)
    bool focusNextPrevChild(bool next) override { return QWidget::focusNextPrevChild(next); }

private:
    QSpinBox *m_threads;
    QSpinBox *m_warmup;
    QSpinBox *m_iterations;
    QComboBox *m_dtype;
    QCheckBox *m_channelsLast;
    QCheckBox *m_optimized;
    QComboBox *m_tf32;
    QComboBox *m_cudnnBenchmark;
};

} // namespace lscope
