#pragma once

#include "analysis/tables/columns.h"
#include "analysis/tables/links.h"

#include <QAbstractTableModel>

namespace lscope {

// Shows the rows that a query picks from one view. Sorting and filtering happen in analysis/.
class TableModel : public QAbstractTableModel
{
    Q_OBJECT

public:
    using QAbstractTableModel::QAbstractTableModel;

    // The table may be null. Throws a usage error for a bad query, and then changes nothing.
    void show(std::shared_ptr<const Table> table, const Query &query);

    // In the owners view: lists a shown row's blocks beneath it, or takes them away. False if it has none to list.
    bool toggleBlocks(int row);

    // Tints the rows that hold some of the subject's work.
    void setRelated(const Subject &subject);

    const std::shared_ptr<const Table> &table() const { return m_table; }
    const Columns &columns() const { return m_columns; }
    const RowIds &rowIds() const { return m_rowIds; }
    RowIds matchingRowIds() const; // without the blocks beneath owners
    const Row &rowAt(int row) const { return m_table->rows[m_rowIds[row]]; }

    // Each is -1 if no such row is shown.
    int rowFor(const Subject &subject) const;
    int firstRelatedRow() const;

    int rowCount(const QModelIndex &parent = {}) const override;
    int columnCount(const QModelIndex &parent = {}) const override;
    QVariant data(const QModelIndex &index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    QString textOf(int position, const Column &column) const;
    int indentOf(const Row &row) const;
    bool listsBlocksOf(int position) const;

    std::shared_ptr<const Table> m_table;
    Columns m_columns;
    std::vector<double> m_highest;   // by column: what a full bar stands for
    std::string_view m_sharedPrefix; // of the paths, which the table leaves out
    RowIds m_rowIds;
    Mask m_related;
    bool m_isIndented = false; // the tree in its own order, where indentation says more than paths
};

} // namespace lscope
