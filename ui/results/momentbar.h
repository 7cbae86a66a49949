#pragma once

#include "document/results.h"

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

    // Goes to the peak, unless only the folding has changed.
    void showResults(const Results &results);
    void goToPeak();
    void goToStep(std::int32_t number);

    std::shared_ptr<const Table> owners() const;

signals:
    void changed();

private:
    Moment moment() const;
    void refresh();

    Results m_results;
    std::int32_t m_number = 0;
    QComboBox *m_when;
    QLabel *m_step;
    QPushButton *m_toPeak;
};

} // namespace lscope
