#pragma once

#include <QStyledItemDelegate>

namespace lscope {

// Draws the tree's and the table's items, with what models/roles.h adds: bars, notes and indentation.
class CostDelegate : public QStyledItemDelegate
{
    Q_OBJECT

public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter *painter, const QStyleOptionViewItem &option, const QModelIndex &index) const override;
    QSize sizeHint(const QStyleOptionViewItem &option, const QModelIndex &index) const override;

    static int rowHeight(const QFontMetrics &metrics) { return metrics.height() + 8; }
};

} // namespace lscope
