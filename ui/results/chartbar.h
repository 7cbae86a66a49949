#pragma once

#include "charts/chartstate.h"
#include "document/document.h"

#include <QWidget>

class QLabel;
class QPushButton;

namespace lscope {

// Above the charts: which iteration they show, the way to the others, and what their width stands for.
class ChartBar : public QWidget
{
    Q_OBJECT

public:
    ChartBar(Document &document, ChartState &state);

private:
    void refresh();

    ChartState &m_state;
    QPushButton *m_previous;
    QPushButton *m_next;
    QLabel *m_inSight;
    QPushButton *m_showAll;
    QPushButton *m_resetZoom;
    QPushButton *m_narrow;
    QPushButton *m_byTime;
    QPushButton *m_byOrder;
};

} // namespace lscope
