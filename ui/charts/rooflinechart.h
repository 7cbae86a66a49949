#pragma once

#include "charts/chartheader.h"
#include "document/selection.h"

#include <QWidget>

namespace lscope {

// Each layer's rate against its MACs for each byte, under the device's limits. Layers without MACs stand in a strip
// of their own, by the bytes that they move. All axes are logarithmic.
class RooflineChart : public QWidget
{
    Q_OBJECT

public:
    explicit RooflineChart(Selection &selection);

    void showLayers(std::shared_ptr<const Table> layers); // null for none
    void paint(QPainter &painter, const Canvas &canvas, bool marksSelection) const;
    QPointF positionOf(std::string_view path) const; // null if it has no dot

    QSize minimumSizeHint() const override { return {300, 150}; }

protected:
    bool event(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;

private:
    struct Dot
    {
        const Row *row = nullptr;
        double macsPerByte = 0; // 0 in the strip
        double rate = 0;        // MACs or bytes a second
    };

    // Powers of ten.
    struct Axis
    {
        double low = 0;
        double high = 1;

        static Axis around(std::vector<double> values);
        double shareOf(double value) const;
    };

    QPointF positionOf(const Dot &dot, const Canvas &canvas) const;
    const Dot *dotAt(QPointF position) const;
    void paintAxes(QPainter &painter, const Canvas &canvas) const;
    void paintRoofs(QPainter &painter, const Canvas &canvas) const;
    void paintDots(QPainter &painter, const Canvas &canvas, bool marksSelection) const;

    Selection &m_selection;
    std::shared_ptr<const Table> m_layers;
    std::vector<Dot> m_dots; // the costliest first
    std::vector<std::pair<QString, double>> m_roofs;
    Axis m_intensities, m_macRates, m_byteRates;
};

} // namespace lscope
