#pragma once

#include "charts/chartstate.h"
#include "document/document.h"

#include <QFrame>

namespace lscope {

// The three linked charts, side by side.
class ChartPanel : public QFrame
{
    Q_OBJECT

public:
    explicit ChartPanel(Document &document);

    ChartState &state() { return m_state; }

signals:
    void exportRequested(lscope::ChartKind kind);
    void memoryPicked(std::int32_t stepNumber); // in the cumulative chart

private:
    void showMenu(ChartKind kind, QPoint position);

    ChartState m_state;
};

} // namespace lscope
