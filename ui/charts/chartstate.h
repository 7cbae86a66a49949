#pragma once

#include "document/results.h"

#include <QObject>

namespace lscope {

// What the three charts share: the figures, the axis, the zoom, the crosshair, and which steps stand out.
class ChartState : public QObject
{
    Q_OBJECT

public:
    using QObject::QObject;

    // They may be empty. A zoom stays if the number of steps does.
    void show(const Results &results);
    const Results &results() const { return m_results; }
    const Table *calls() const { return m_results.series ? m_results.series->calls.get() : nullptr; }
    const StepSeries &series() const { return *m_results.series; } // needs results

    // The state fills in what to show. The last description is kept, since the three charts ask for the same one.
    std::shared_ptr<const Charts> describe(ChartRequest room) const;

    const Axis &axis() const { return m_axis; }
    void setWidth(Width width); // the same steps stay in sight

    AxisRange range() const { return m_range; }
    StepSpan stepsInSight() const
    {
        return m_isZoomed ? m_axis.stepsCentredIn(m_range) : StepSpan{std::max(m_page.first, 0), m_page.end};
    }
    bool isZoomed() const { return m_isZoomed; } // to anything but one iteration, or all
    bool showsAll() const { return calls() == nullptr || m_range == m_axis.whole(); }
    void zoom(double factor, double around);
    double focus() const; // for zooming by key: the selection if it is in sight, else the middle
    void pan(double distance);
    void setRange(AxisRange range);
    void showAll() { showPage({-1, m_axis.lastNumber()}); }
    void resetZoom() { showPage(m_page); }

    // The next iteration or call in that direction. From a view of several, it is the one that the charts open on.
    std::optional<StepSpan> neighbouringRound(int direction) const;
    void showNeighbouringRound(int direction);

    std::int32_t hovered() const { return m_hovered; } // a step number, or -1
    void hover(std::int32_t number);

    const Mask &matching() const { return m_matching; } // the filter's steps; empty without a filter
    void setMatching(Mask steps);

    const std::vector<StepSpan> &selected() const { return m_selected; } // step -1 is the state before the first
    void select(const Subject &subject);                                 // and brings it into sight

signals:
    void pictureChanged();
    void overlayChanged(); // cheap: the picture beneath stays

private:
    void showPage(StepSpan steps);
    void changePicture();

    Results m_results;
    Axis m_axis;
    AxisRange m_range;
    StepSpan m_page; // what is in sight without a zoom: one iteration, or all steps
    bool m_isZoomed = false;
    std::int32_t m_hovered = -1;
    Mask m_matching;
    std::vector<StepSpan> m_selected;
    mutable std::shared_ptr<const Charts> m_described; // null when out of date
    mutable ChartRequest m_describedFor;
};

} // namespace lscope
