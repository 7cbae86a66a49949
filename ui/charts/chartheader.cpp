#include "charts/chartheader.h"

#include <QPainter>
#include <QWidget>

namespace lscope {

QFont smaller(QFont font)
{
    font.setPixelSize(font.pixelSize() - 1);
    return font;
}

Canvas Canvas::of(const QWidget &widget)
{
    QFont font = widget.font();
    font.setPixelSize(widget.fontInfo().pixelSize());
    return {widget.size(), font, &Theme::colors()};
}

void paintLegend(QPainter &painter, const QList<LegendEntry> &legend, QPointF baseline, double right)
{
    const QFontMetricsF metrics(painter.font());
    const double em = painter.font().pixelSize();
    for (const LegendEntry &entry : legend) {
        const double indent = entry.color.isValid() ? em : 0;
        const QString text = &entry == &legend.front() && !entry.isLine
                                 ? metrics.elidedText(entry.name, Qt::ElideRight, right - baseline.x() - indent)
                                 : entry.name;
        const double end = baseline.x() + indent + metrics.horizontalAdvance(text);
        if (end > right)
            continue;
        const double height = entry.isLine ? 2 : 0.7 * em;
        if (entry.color.isValid())
            painter.fillRect(QRectF(baseline.x(), baseline.y() - 0.35 * em - height / 2, 0.7 * em, height),
                             entry.color);
        painter.drawText(baseline + QPointF(indent, 0), text);
        baseline.setX(end + 0.6 * em);
    }
}

void paintChartHeader(QPainter &painter, const QString &title, const QString &unit, const QList<LegendEntry> &legend,
                      double right, const Canvas &canvas)
{
    const double em = canvas.em();
    const double textLine = 1.35 * em;
    QFont bold = canvas.font;
    bold.setWeight(QFont::DemiBold);
    painter.setFont(bold);
    painter.setPen(canvas.colors->text);
    painter.drawText(QPointF(em, textLine), title);
    const double titleEnd = 1.4 * em + QFontMetricsF(bold).horizontalAdvance(title);
    const QString unitText = unit.isEmpty() ? QString() : '(' + unit + ')';
    painter.setFont(smaller(canvas.font));
    painter.setPen(canvas.colors->muted);
    painter.drawText(QPointF(titleEnd, textLine), unitText);
    const double unitEnd = titleEnd + QFontMetricsF(painter.font()).horizontalAdvance(unitText);
    paintLegend(painter, legend, {unitEnd + em, textLine}, right);
}

} // namespace lscope
