#include "models/treemodel.h"

#include "analysis/tables/cell.h"
#include "analysis/tables/costliest.h"
#include "analysis/tables/foldedtable.h"
#include "analysis/tables/tablestatistics.h"
#include "models/roles.h"
#include "style/text.h"
#include "style/theme.h"

namespace lscope {

void TreeModel::show(std::shared_ptr<const Table> table)
{
    m_costliest = table && table->profile ? tableStatisticsOf(table)->costliestParts : RowIds();
    if (table && m_table && std::ranges::equal(*table->modules, *m_table->modules, {}, &Module::path, &Module::path)) {
        emit layoutAboutToBeChanged();
        m_table = std::move(table);
        emit layoutChanged();
        emit headerDataChanged(Qt::Horizontal, 1, 1);
        return;
    }
    beginResetModel();
    m_table = std::move(table);
    const std::size_t count = m_table ? m_table->modules->size() : 0;
    m_children.assign(count, {});
    m_rowInParent.assign(count, 0);
    for (std::size_t module = 1; module < count; ++module) {
        std::vector<std::int32_t> &siblings = m_children[(*m_table->modules)[module].parent];
        m_rowInParent[module] = static_cast<int>(siblings.size());
        siblings.push_back(static_cast<std::int32_t>(module));
    }
    endResetModel();
}

QModelIndex TreeModel::indexOf(std::int32_t row) const
{
    return row < 0 || row >= std::ssize(m_children) ? QModelIndex() : createIndex(m_rowInParent[row], 0, row);
}

QModelIndex TreeModel::index(int row, int column, const QModelIndex &parent) const
{
    if (!hasIndex(row, column, parent))
        return {};
    return createIndex(row, column, static_cast<quintptr>(parent.isValid() ? m_children[rowAt(parent)][row] : 0));
}

QModelIndex TreeModel::parent(const QModelIndex &child) const
{
    return child.isValid() ? indexOf((*m_table->modules)[rowAt(child)].parent) : QModelIndex();
}

int TreeModel::rowCount(const QModelIndex &parent) const
{
    if (!parent.isValid())
        return m_table ? 1 : 0;
    return parent.column() == 0 ? static_cast<int>(m_children[rowAt(parent)].size()) : 0;
}

int TreeModel::columnCount(const QModelIndex & /*parent*/) const
{
    return 2;
}

QVariant TreeModel::data(const QModelIndex &index, int role) const
{
    if (!index.isValid())
        return {};
    const Module &module = (*m_table->modules)[rowAt(index)];
    const Row &row = m_table->rows[rowAt(index)];
    const bool neverRan = isProfiled() && !row.totalTimeNs && !(m_table->isDryRun() && row.layerBytes);
    if (role == Qt::ForegroundRole)
        return neverRan ? Theme::colors().faint : QVariant();
    if (role == Qt::ToolTipRole) {
        QString cost = neverRan          ? (m_table->steps ? tr("\nNot in these calls") : tr("\nNever ran"))
                       : row.totalTimeNs ? '\n' + toQt(formattedTime(*row.totalTimeNs))
                                         : QString();
        if (row.totalBackwardNs)
            cost += tr(", of which backward takes %1").arg(toQt(formattedTime(*row.totalBackwardNs)));
        if (copiesOf(row) > 1)
            cost += tr("\nThe sum of %1 copies").arg(copiesOf(row))
                    + (row.copies->oddText.empty() ? "" : tr(". One takes %1").arg(toQt(row.copies->oddText)));
        return plainTooltip(QString("%1 (%2)%3").arg(toQt(pathLabelOf(row)), toQt(module.type), cost));
    }
    if (role == IsBoldRole)
        return std::ranges::count(m_costliest, rowAt(index)) > 0;
    return index.column() == 1 ? shareData(row, role) : nameData(rowAt(index), role);
}

QVariant TreeModel::nameData(std::int32_t id, int role) const
{
    const Module &module = (*m_table->modules)[id];
    const Row &row = m_table->rows[id];
    const bool hasOddCopy = row.copies != nullptr && row.copies->oddModule >= 0;
    if (role == IsNoteWarningRole)
        return hasOddCopy;
    if (role == NoteRole && hasOddCopy)
        return tr("one takes %1×").arg(row.copies->oddFactor, 0, 'f', 1);
    if (role == NoteRole)
        return id > 0 ? toQt(module.type) : QVariant();
    if (role != Qt::DisplayRole)
        return {};
    if (const std::int64_t repeats = id > 0 ? copiesOf(row) / copiesOf(m_table->rows[module.parent]) : 1; repeats > 1)
        return toQt(shortNameOf(*m_table->modules, id)) + QString(" ×%1").arg(repeats);
    return toQt(id > 0 ? module.name : module.type);
}

QVariant TreeModel::shareData(const Row &row, int role) const
{
    const Row &root = m_table->rows.front();
    const auto share = m_table->isDryRun() ? row.heldPct
                       : isProfiled()      ? row.totalPct
                                           : percentOf(row.params, root.params);
    switch (role) {
    case Qt::DisplayRole:
        if (isProfiled())
            return share ? toQt(formatted(Unit::Percent, *share)) : "–";
        return row.params > 0 ? toQt(displayText(toCell(row.params), Unit::Count)) : QString();
    case Qt::TextAlignmentRole:
        return QVariant::fromValue(Qt::AlignRight | Qt::AlignVCenter);
    case BarRole:
        return share.value_or(0) / 100;
    case BarColorRole:
        return isProfiled() && !m_table->isDryRun() ? Theme::colors().of(row.mainPhase) : Theme::colors().memory;
    case BackwardShareRole:
        return percentOf(row.totalBackwardNs, row.totalTimeNs).value_or(0) / 100;
    default:
        return {};
    }
}

QVariant TreeModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal)
        return {};
    const bool isDryRun = m_table && m_table->isDryRun();
    if (role == Qt::DisplayRole)
        return section == 0 ? tr("Module") : isDryRun ? tr("At peak") : isProfiled() ? tr("Time") : tr("Params");
    if (role == Qt::ToolTipRole) {
        return section == 0 ? tr("The model's modules, with their classes.")
               : isDryRun   ? tr("The share of the peak memory that the module holds, children included. A dry run has "
                                 "no times.")
               : isProfiled() ? tr("Share of one whole iteration or pass, including children and backward.")
                              : tr("The number of parameters, children included.");
    }
    if (role == Qt::TextAlignmentRole)
        return QVariant::fromValue(Qt::AlignVCenter | (section == 0 ? Qt::AlignLeft : Qt::AlignRight));
    return {};
}

} // namespace lscope
