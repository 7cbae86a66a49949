#pragma once

#include "charts/chartlayout.h"
#include "document/selection.h"

#include <QWidget>

namespace lscope {

// One chart on the screen. The picture is cached, so the crosshair and the selection cost almost nothing.
class ChartView : public QWidget
{
    Q_OBJECT

public:
    ChartView(ChartKind kind, ChartState &state, Selection &selection, QWidget *parent = nullptr);

    ChartKind kind() const { return m_kind; }
    QPoint positionOf(std::int32_t stepNumber) const;
    const ChartLayout &chartLayout() const; // needs results
    QString hoverText() const;              // what the label by the pointer says
    QString hoverFigure() const;            // what stands in place of the axis's numbers meanwhile

    QSize minimumSizeHint() const override { return {180, 170}; }

signals:
    void stepPicked(std::int32_t number);       // by a click or a key
    void stretchPicked(lscope::StepSpan steps); // a phase or an iteration, in the bands

protected:
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *event) override;
    void mouseDoubleClickEvent(QMouseEvent *event) override;
    void wheelEvent(QWheelEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;
    void leaveEvent(QEvent *event) override;

private:
    double positionAt(double x) const { return chartLayout().positionAt(x); }
    const BandCell *cellAt(QPointF position) const;
    const Bar *blockBarOf(std::int32_t number) const; // null unless the step is in a bar of several
    void click(QPointF position);
    std::int32_t numberAt(QPointF position) const; // -1 outside the plot
    void hoverAt(QPointF position);
    void selectNumber(std::int32_t number);
    void paintSelection(QPainter &painter) const;
    void paintCrosshair(QPainter &painter) const;
    void paintLabel(QPainter &painter, QPointF pointer) const;

    ChartKind m_kind;
    ChartState &m_state;
    Selection &m_selection;
    mutable std::optional<ChartLayout> m_layout; // none when out of date
    QPixmap m_picture;                           // null when out of date
    std::optional<QPointF> m_pointer;
    std::optional<double> m_pressX;
    double m_grabbedPosition = 0;
    bool m_isDragging = false;
    bool m_isMarkingRange = false;
};

} // namespace lscope
