#include "models/treemodel.h"

#include "analysis/cell.h"
#include "models/roles.h"
#include "style/text.h"
#include "style/theme.h"

namespace lscope {

void TreeModel::show(std::shared_ptr<const Table> table)
{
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

QModelIndex TreeModel::indexOf(std::int32_t module) const
{
    return module < 0 || module >= std::ssize(m_children) ? QModelIndex()
                                                          : createIndex(m_rowInParent[module], 0, module);
}

QModelIndex TreeModel::index(int row, int column, const QModelIndex &parent) const
{
    if (!hasIndex(row, column, parent))
        return {};
    return createIndex(row, column, static_cast<quintptr>(parent.isValid() ? m_children[moduleAt(parent)][row] : 0));
}

QModelIndex TreeModel::parent(const QModelIndex &child) const
{
    return child.isValid() ? indexOf((*m_table->modules)[moduleAt(child)].parent) : QModelIndex();
}

int TreeModel::rowCount(const QModelIndex &parent) const
{
    if (!parent.isValid())
        return m_table ? 1 : 0;
    return parent.column() == 0 ? static_cast<int>(m_children[moduleAt(parent)].size()) : 0;
}

int TreeModel::columnCount(const QModelIndex & /*parent*/) const
{
    return 2;
}

QVariant TreeModel::data(const QModelIndex &index, int role) const
{
    if (!index.isValid())
        return {};
    const Module &module = (*m_table->modules)[moduleAt(index)];
    const Row &row = m_table->rows[moduleAt(index)];
    const bool neverRan = isProfiled() && !row.timeNs;
    if (role == Qt::ForegroundRole)
        return neverRan ? Theme::colors().faint : QVariant();
    if (role == Qt::ToolTipRole) {
        QString cost = neverRan ? tr("\nNever ran") : row.timeNs ? '\n' + toQt(formattedTime(*row.timeNs)) : QString();
        if (row.backwardTimeNs)
            cost += tr(", and %1 backward").arg(toQt(formattedTime(*row.backwardTimeNs)));
        return plainTooltip(QString("%1 (%2)%3").arg(toQt(pathLabelOf(row)), toQt(module.type), cost));
    }
    if (index.column() == 1)
        return shareData(row, role);
    if (role == Qt::DisplayRole)
        return toQt(module.parent < 0 ? module.type : module.name);
    return role == NoteRole && module.parent >= 0 ? toQt(module.type) : QVariant();
}

QVariant TreeModel::shareData(const Row &row, int role) const
{
    const Row &root = m_table->rows.front();
    const auto share =
        isProfiled() ? percentOf(wholeTimeOf(row), wholeTimeOf(root)) : percentOf(row.params, root.params);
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
        return isProfiled() ? Theme::colors().time : Theme::colors().memory;
    default:
        return {};
    }
}

QVariant TreeModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal)
        return {};
    if (role == Qt::DisplayRole)
        return section == 0 ? tr("Module") : isProfiled() ? tr("Time") : tr("Params");
    if (role == Qt::ToolTipRole) {
        return section == 0 ? tr("The model's modules, with their classes.")
               : isProfiled()
                   ? tr("Share of the whole model's time, children included. In training it covers both phases.")
                   : tr("Learnable values, children included.");
    }
    if (role == Qt::TextAlignmentRole)
        return QVariant::fromValue(Qt::AlignVCenter | (section == 0 ? Qt::AlignLeft : Qt::AlignRight));
    return {};
}

} // namespace lscope
