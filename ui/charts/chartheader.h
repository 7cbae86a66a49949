#pragma once

#include "style/theme.h"

#include <QFont>

class QPainter;
class QWidget;

namespace lscope {

struct LegendEntry
{
    QString name;
    QColor color; // of its swatch, if it has one
    bool isLine = false;
};

// What a chart is drawn on: a widget, or a part of an export.
struct Canvas
{
    QSizeF size;
    QFont font; // sized in pixels, so that no device's resolution changes the layout
    const Colors *colors = nullptr;

    static Canvas of(const QWidget &widget);
    double em() const { return font.pixelSize(); }
};

// A chart's first line: its title and unit, and up to `right` as much of the legend as there is room for.
void paintChartHeader(QPainter &painter, const QString &title, const QString &unit, const QList<LegendEntry> &legend,
                      double right, const Canvas &canvas);

// From the left, as much as there is room for. It cuts the first entry if need be, and leaves out later ones.
void paintLegend(QPainter &painter, const QList<LegendEntry> &legend, QPointF baseline, double right);

QFont smaller(QFont font);

} // namespace lscope
