#pragma once

#include "charts/chartdata.h"

#include <QFont>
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
    struct Look
    {
        QSizeF size;
        StepRange range;
        const Colors *colors = nullptr;
        QFont font; // sized in pixels, so that no device's resolution changes the layout
        double bucketsPerPixel = 1;
    };

    StepChart();

    // Steps that are not marked are dimmed; an empty mask dims none.
    void paint(QPainter &painter, const ChartData &data, const Mask &marked, const Look &look);

    static QRectF plotAreaOf(const Look &look);
    static QRectF axisTitleAreaOf(const Look &look);
    static double xOf(double stepNumber, const Look &look);

private:
    struct Scale
    {
        UnitScale unit;
        double low = 0; // in that unit
        double high = 1;
    };

    Scale setUpAxes(const ChartData &data, Figure highest, const Look &look);
    static double yOf(std::int64_t value, const Scale &scale, const Look &look);
    static void paintBackwardBands(QPainter &painter, const ChartData &data, const Look &look);
    static void paintBaseline(QPainter &painter, const std::vector<Bucket> &buckets, const Scale &scale,
                              const Look &look);
    static void paintPeak(QPainter &painter, const ChartData &data, const Scale &scale, const Look &look);

    QGraphicsScene m_scene; // owns the rest
    QChart *m_chart;
    QValueAxis *m_xAxis;
    QValueAxis *m_yAxis;
    QAreaSeries *m_dimBars;
    QAreaSeries *m_bars;
    QLineSeries *m_line;
};

} // namespace lscope
