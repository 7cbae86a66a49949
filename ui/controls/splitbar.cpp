#include "controls/splitbar.h"

#include "style/text.h"
#include "style/theme.h"

#include <QPainter>

namespace lscope {
namespace {

constexpr int splitBarHeight = 8;

} // namespace

SplitBar::SplitBar(const char *name, QList<Part> parts, Unit unit, Legend legend)
    : m_parts(std::move(parts))
    , m_unit(unit)
    , m_legend(legend)
{
    setObjectName(name);
    m_parts.removeIf([](const Part &part) { return part.amount <= 0; });
    QStringList lines;
    for (const Part &part : std::as_const(m_parts)) {
        m_whole += part.amount;
        lines << part.name + ' ' + toQt(formatted(unit, part.amount));
    }
    setToolTip(plainTooltip(lines.join('\n')));
    setAccessibleName(lines.join(", "));
}

QFont SplitBar::legendFont() const
{
    QFont small = font();
    small.setPixelSize(fontInfo().pixelSize() - 2);
    return small;
}

QSize SplitBar::sizeHint() const
{
    const QFontMetrics metrics(legendFont());
    return {metrics.horizontalAdvance('x') * (m_legend == Legend::Shares ? 38 : 52),
            splitBarHeight + 4 + 2 * metrics.height()};
}

void SplitBar::paintEvent(QPaintEvent * /*event*/)
{
    QPainter painter(this);
    for (double left = 0; const Part &part : std::as_const(m_parts)) {
        const double length = part.amount / m_whole * width();
        painter.fillRect(QRectF(left, 2, length > 3 ? length - 1 : length, splitBarHeight), part.color);
        left += length;
    }
    painter.setFont(legendFont());
    painter.setPen(Theme::colors().muted);
    const QFontMetrics metrics = painter.fontMetrics();
    QList<Part> largestFirst = m_parts;
    std::ranges::stable_sort(largestFirst, std::ranges::greater(), &Part::amount);
    for (QPoint at(0, splitBarHeight + 4 + metrics.ascent()); const Part &part : std::as_const(largestFirst)) {
        const int percent = qRound(100 * part.amount / m_whole);
        const QString text =
            part.name + ' '
            + (m_legend == Legend::Shares ? QString("%1%").arg(percent) : toQt(formatted(m_unit, part.amount)));
        const int length = 11 + metrics.horizontalAdvance(text);
        if (at.x() > 0 && at.x() + length > width())
            at = {0, at.y() + metrics.height()};
        if (at.y() > height() || length > width() || percent == 0)
            break;
        painter.fillRect(at.x(), at.y() - 8, 8, 8, part.color);
        painter.drawText(at + QPoint(11, 0), text);
        at.rx() += length + 8;
    }
}

} // namespace lscope
