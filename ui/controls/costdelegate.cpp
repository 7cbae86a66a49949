#include "controls/costdelegate.h"

#include "models/roles.h"
#include "style/theme.h"

#include <QPainter>

#include <cmath>

namespace lscope {
namespace {

constexpr int padding = 8;
constexpr int indentStep = 12;
constexpr int deepestIndent = 12;
constexpr int barAllowance = 12;
constexpr int spanAllowance = 170;

int indentOf(const QModelIndex &index)
{
    return std::min(index.data(IndentRole).toInt(), deepestIndent) * indentStep;
}

} // namespace

void CostDelegate::paint(QPainter *painter, const QStyleOptionViewItem &option, const QModelIndex &index) const
{
    const Colors &colors = Theme::colors();
    const bool isSelected = option.state.testFlag(QStyle::State_Selected);
    painter->save();
    if (const QVariant tint = index.data(Qt::BackgroundRole); isSelected || tint.isValid())
        painter->fillRect(option.rect, isSelected ? colors.selection : tint.value<QColor>());
    if (option.state.testFlag(QStyle::State_HasFocus) && option.state.testFlag(QStyle::State_KeyboardFocusChange))
        painter->fillRect(option.rect.adjusted(0, option.rect.height() - 2, 0, 0), colors.accent);

    const QRectF track = option.rect.adjusted(3, 3, -3, -3);
    const QVariant mark = index.data(BarMarkRole);
    const double start = index.data(BarStartRole).toDouble();
    const QRectF bar(track.left() + track.width() * start, track.top(),
                     std::max(track.width() * (index.data(BarRole).toDouble() - start), mark.isValid() ? 3.0 : 0),
                     track.height());
    if (bar.width() > 0.5) {
        painter->fillRect(bar, colors.base); // or the selection would muddy its colour
        const double backward = bar.width() * index.data(BackwardShareRole).toDouble();
        painter->fillRect(bar.adjusted(0, 0, -backward, 0),
                          withOpacity(index.data(BarColorRole).value<QColor>(), paleOpacity));
        painter->fillRect(bar.adjusted(bar.width() - backward, 0, 0, 0),
                          withOpacity(colors.of(Phase::Backward), paleOpacity));
    }
    if (mark.isValid())
        painter->fillRect(QRectF(std::floor(track.left() + track.width() * mark.toDouble()), option.rect.top(), 1,
                                 option.rect.height()),
                          colors.faint);

    QRect room = option.rect.adjusted(padding + indentOf(index), 0, -padding, 0);
    const QVariant elide = index.data(ElideRole);
    const QVariant alignment = index.data(Qt::TextAlignmentRole);
    const QVariant color = index.data(Qt::ForegroundRole);
    QFont font = painter->font();
    font.setWeight(index.data(IsBoldRole).toBool() ? QFont::DemiBold : font.weight());
    const QFontMetrics metrics(font);
    const QFont plain = painter->font();
    painter->setFont(font);
    const QString text = metrics.elidedText(
        index.data().toString(), elide.isValid() ? static_cast<Qt::TextElideMode>(elide.toInt()) : Qt::ElideRight,
        room.width());
    painter->setPen(color.isValid() && !isSelected ? color.value<QColor>() : colors.text);
    painter->drawText(room,
                      static_cast<int>(alignment.isValid() ? alignment.value<Qt::Alignment>() : Qt::AlignVCenter)
                          | Qt::TextSingleLine,
                      text);

    painter->setFont(plain);
    room.setLeft(room.left() + metrics.horizontalAdvance(text) + padding);
    if (const QString note = index.data(NoteRole).toString();
        !note.isEmpty() && room.width() >= std::min(7 * padding, option.fontMetrics.horizontalAdvance(note))) {
        painter->setPen(index.data(IsNoteWarningRole).toBool() ? colors.warning
                        : color.isValid()                      ? color.value<QColor>()
                                                               : colors.muted);
        painter->drawText(room, Qt::AlignVCenter | Qt::TextSingleLine,
                          option.fontMetrics.elidedText(note, Qt::ElideRight, room.width()));
    }
    painter->restore();
}

QSize CostDelegate::sizeHint(const QStyleOptionViewItem &option, const QModelIndex &index) const
{
    const int extra = indentOf(index)
                      + (index.data(BarMarkRole).isValid() ? spanAllowance
                         : index.data(BarRole).isValid()   ? barAllowance
                                                           : 0);
    QFont font = option.font;
    font.setWeight(index.data(IsBoldRole).toBool() ? QFont::DemiBold : font.weight());
    return {QFontMetrics(font).horizontalAdvance(index.data().toString()) + 2 * padding + 2 + extra,
            rowHeight(option.fontMetrics)};
}

} // namespace lscope
