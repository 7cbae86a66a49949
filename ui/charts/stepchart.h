#pragma once

#include "charts/chartmarks.h"

#include <QGraphicsScene>

class QAreaSeries;
class QChart;
class QLineSeries;
class QValueAxis;

namespace lscope {

// Draws one chart onto any painter: the same code serves the window, PNG, SVG and PDF.
class StepChart
{
public:
    // An export has room for more than one bar to the pixel.
    explicit StepChart(double bucketsPerPixel = 1);

    // Steps that are not marked are dimmed; an empty mask dims none.
    void paint(QPainter &painter, const ChartData &data, const Mask &marked, const ChartLayout &layout);

private:
    ValueScale setUpAxes(const ChartData &data, Figure highest, const ChartLayout &layout);
    void setSeries(const ChartData &data, const std::vector<Bucket> &buckets, bool isFiltered, const ValueScale &scale,
                   const ChartLayout &layout);
    int mostBucketsIn(const ChartLayout &layout) const
    {
        return static_cast<int>(layout.plot.width() * m_bucketsPerPixel);
    }

    double m_bucketsPerPixel;
    QGraphicsScene m_scene; // owns the rest
    QChart *m_chart;
    QValueAxis *m_xAxis;
    QValueAxis *m_yAxis;
    QAreaSeries *m_dimBars;
    QAreaSeries *m_bars;
    QLineSeries *m_line;
};

} // namespace lscope
