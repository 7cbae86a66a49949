#pragma once

#include "style/theme.h"

#include <QFont>

class QPainter;

namespace lscope {

struct LegendEntry
{
    QString name;
    QColor color;
    bool isLine = false;
};

// A chart's first line: its title and unit, and up to `right` as much of the legend as there is room for.
// The font is sized in pixels.
void paintChartHeader(QPainter &painter, const QString &title, std::string_view unit, const QList<LegendEntry> &legend,
                      double right, const QFont &font, const Colors &colors);

QFont smaller(QFont font);

} // namespace lscope
