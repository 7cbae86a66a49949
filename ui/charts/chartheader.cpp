#include "charts/chartheader.h"

#include "style/text.h"

#include <QPainter>

namespace lscope {

QFont smaller(QFont font)
{
    font.setPixelSize(font.pixelSize() - 1);
    return font;
}

void paintChartHeader(QPainter &painter, const QString &title, std::string_view unit, const QList<LegendEntry> &legend,
                      double right, const QFont &font, const Colors &colors)
{
    const double em = font.pixelSize();
    const double textLine = 1.7 * em;
    QFont bold = font;
    bold.setWeight(QFont::DemiBold);
    painter.setFont(bold);
    painter.setPen(colors.text);
    painter.drawText(QPointF(em, textLine), title);
    const double titleEnd = 1.4 * em + QFontMetricsF(bold).horizontalAdvance(title);
    const QString unitText = unit.empty() ? QString() : QString("(%1)").arg(toQt(unit));
    painter.setFont(smaller(font));
    painter.setPen(colors.muted);
    painter.drawText(QPointF(titleEnd, textLine), unitText);

    const QFontMetricsF metrics(painter.font());
    double x = right;
    for (const LegendEntry &entry : legend) {
        x -= metrics.horizontalAdvance(entry.name);
        if (x - 1.4 * em < titleEnd + metrics.horizontalAdvance(unitText))
            break;
        painter.drawText(QPointF(x, textLine), entry.name);
        const double height = entry.isLine ? 2 : 0.7 * em;
        painter.fillRect(QRectF(x - 1.1 * em, textLine - 0.3 * em - height / 2, 0.8 * em, height), entry.color);
        x -= 1.8 * em;
    }
}

} // namespace lscope
