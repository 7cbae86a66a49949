#pragma once

#include "charts/chartdata.h"

namespace lscope {

// What the three charts share: the figures, the zoom, the crosshair, and which steps stand out.
class ChartState : public QObject
{
    Q_OBJECT

public:
    using QObject::QObject;

    // They may be empty. The zoom stays if the number of steps does.
    void show(const Results &results);
    const Results &results() const { return m_results; }
    const Table *calls() const { return m_results.series ? m_results.series->calls.get() : nullptr; }
    const ChartData &data(ChartKind kind) const { return m_data.at(static_cast<std::size_t>(kind)); }

    StepRange range() const { return m_range; }
    bool isZoomed() const { return calls() != nullptr && m_range != wholeRange(); }
    StepSpan stepsInSight() const;
    void zoom(double factor, double aroundStep);
    double focus() const; // for zooming by key: the selection if it is in sight, else the middle
    void pan(double steps);
    void setRange(StepRange range);
    void resetZoom() { setRange(wholeRange()); }

    std::int32_t hovered() const { return m_hovered; } // a step number, or -1
    void hover(std::int32_t number);

    const Mask &matching() const { return m_matching; } // the filter's steps; empty without a filter
    void setMatching(Mask steps);

    const std::vector<StepRange> &selected() const { return m_selected; }
    void select(const Subject &subject); // and pans to it if it is out of sight

signals:
    void pictureChanged();
    void overlayChanged(); // cheap: the picture beneath stays

private:
    StepRange wholeRange() const { return m_data.front().wholeRange(); }

    Results m_results;
    std::array<ChartData, allChartKinds.size()> m_data;
    StepRange m_range;
    std::int32_t m_hovered = -1;
    Mask m_matching;
    std::vector<StepRange> m_selected;
};

} // namespace lscope
