#pragma once

#include "analysis/views.h"

#include <QWidget>

class QComboBox;
class QLabel;
class QPushButton;

namespace lscope {

// Above the Memory tab: which moment its blocks are alive at.
class MomentBar : public QWidget
{
    Q_OBJECT

public:
    MomentBar();

    // Goes to the profile's peak. The views may be null.
    void showViews(std::shared_ptr<const Views> views);
    void goToPeak();
    void goToStep(std::int32_t number);

    std::shared_ptr<const Table> blocks() const;

signals:
    void changed();

private:
    Moment moment() const;
    void refresh();

    std::shared_ptr<const Views> m_views;
    std::int32_t m_number = 0;
    QComboBox *m_when;
    QLabel *m_step;
    QPushButton *m_toPeak;
};

} // namespace lscope
