#include "models/tablemodel.h"

#include "analysis/experiments/comparison.h"
#include "analysis/figures/blocks.h"
#include "analysis/tables/owners.h"
#include "analysis/tables/tablestatistics.h"
#include "models/roles.h"
#include "style/text.h"
#include "style/theme.h"

#include <numeric>

namespace lscope {
namespace {

QVariant alignmentOf(const Column &column)
{
    return QVariant::fromValue(Qt::AlignVCenter | (column.unit == Unit::Text ? Qt::AlignLeft : Qt::AlignRight));
}

QString tooltipOf(const Row &row, const Column &column)
{
    const Cell cell = column.read(row);
    if (row.leavesOutChildren && (column.name == "path" || row.subject.kind == Subject::Kind::Type)
        && column.unit == Unit::Text)
        return plainTooltip(toQt(labelOf(row))
                            + TableModel::tr("\nOnly this module's own work. Its children have rows of their own."));
    if (column.unit == Unit::Text)
        return plainTooltip(toQt(displayText(row, column)));
    if (column.name == "total_time_ns" && row.totalBackwardNs > 0 && row.phase.empty())
        return TableModel::tr("%1, of which backward takes %2")
            .arg(toQt(displayText(row, column)), toQt(formattedTime(row.totalBackwardNs.value_or(0))));
    const auto *exact = std::get_if<std::int64_t>(&cell);
    if (!exact || column.unit == Unit::Number)
        return {};
    const char *unit = column.unit == Unit::Nanoseconds ? " ns" : column.unit == Unit::Bytes ? " bytes" : "";
    return toQt(formatted(Unit::Number, static_cast<double>(*exact))) + unit;
}

QVariant textColorOf(const Row &row, const Column &column)
{
    const Colors &colors = Theme::colors();
    if (row.change != nullptr && (column.name == "verdict" || column.name == "time_change_pct")) {
        const Verdict verdict = row.change->verdict;
        return verdict == Verdict::Slower   ? colors.error
               : verdict == Verdict::Faster ? colors.live
               : verdict == Verdict::Same   ? colors.muted
                                            : colors.warning;
    }
    if (column.name == "odd_copy")
        return colors.warning;
    return column.unit != Unit::Text && numberIn(column.read(row)).value_or(0) == 0 ? colors.faint : QVariant();
}

QColor barColorOf(const Row &row, const Column &column)
{
    const Colors &colors = Theme::colors();
    if (row.block != nullptr)
        return colors.of(row.block->kind);
    if (column.unit != Unit::Nanoseconds)
        return colors.of(column.unit);
    return colors.of(column.name.starts_with("backward") ? Phase::Backward : row.mainPhase);
}

bool ranInNeither(const Change &change)
{
    return std::ranges::none_of(std::array{change.before, change.after}, [](const Row *side) {
        return side != nullptr && (side->totalTimeNs || side->heldBytes > 0 || side->layerBytes);
    });
}

// A block's life, within the whole pass.
QVariant lifetimeData(const Table &table, const BlockFigures &block, int role)
{
    if (role == BarMarkRole)
        return (table.moment.number + (table.moment.isEnd ? 1 : 0.5))
               / static_cast<double>(table.profile->steps.size() + 1);
    return role == BarRole ? block.aliveTo : block.aliveFrom;
}

} // namespace

void TableModel::show(std::shared_ptr<const Table> table, const Query &query)
{
    RowIds rowIds = table ? selectRows(*table, query) : RowIds();
    const bool isWhole = table && rowIds.size() == table->rows.size();
    // Quantising adds a module to each layer that only holds its weights, and so has nothing to compare.
    if (table && table->view == View::Compare)
        std::erase_if(rowIds, [&](std::int32_t row) { return ranInNeither(*table->rows[row].change); });
    beginResetModel();
    if (table != m_table) {
        m_table = std::move(table);
        m_columns = m_table ? inReadingOrder(columnsOf(*m_table)) : Columns();
        m_highest.clear();
        for (const Column *column : m_columns)
            m_highest.push_back(column->hasBar ? tableStatisticsOf(m_table)->highest.at(column) : 0);
        m_sharedPrefix = m_table ? sharedPrefixOf(*m_table->modules) : "";
        m_related.clear();
    }
    m_rowIds = std::move(rowIds);
    m_isIndented = isWhole && m_table->isTree() && query.sort.empty();
    endResetModel();
}

bool TableModel::listsBlocksOf(int position) const
{
    return position + 1 < rowCount() && m_rowIds[position + 1] == rowAt(position).block->firstBlockRow;
}

bool TableModel::toggleBlocks(int row)
{
    const BlockFigures *owner = row < 0 ? nullptr : rowAt(row).block;
    if (owner == nullptr || owner->blockCount < 2)
        return false;
    const auto count = static_cast<int>(owner->blockCount);
    if (listsBlocksOf(row)) {
        beginRemoveRows({}, row + 1, row + count);
        m_rowIds.erase(m_rowIds.begin() + row + 1, m_rowIds.begin() + row + 1 + count);
        endRemoveRows();
    } else {
        beginInsertRows({}, row + 1, row + count);
        const auto first = m_rowIds.insert(m_rowIds.begin() + row + 1, count, 0);
        std::iota(first, first + count, owner->firstBlockRow);
        endInsertRows();
    }
    emit dataChanged(index(row, 0), index(row, columnCount() - 1));
    return true;
}

RowIds TableModel::matchingRowIds() const
{
    RowIds ids = m_rowIds;
    std::erase_if(ids,
                  [count = listedRowCount(*m_table)](std::int32_t id) { return std::cmp_greater_equal(id, count); });
    return ids;
}

void TableModel::setRelated(const Subject &subject)
{
    m_related = m_table ? relatedRows(*m_table, subject) : Mask();
    // A tint on everything would tell nothing.
    if (subject.kind == Subject::Kind::Module && subject.module == 0)
        m_related.clear();
    if (rowCount() > 0)
        emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1), {Qt::BackgroundRole});
}

int TableModel::rowFor(const Subject &subject) const
{
    const std::int32_t id = m_table ? rowOf(*m_table, subject) : -1;
    const auto found = id < 0 ? m_rowIds.end() : std::ranges::find(m_rowIds, id);
    return found == m_rowIds.end() ? -1 : static_cast<int>(found - m_rowIds.begin());
}

int TableModel::firstRelatedRow() const
{
    const auto found =
        std::ranges::find_if(m_rowIds, [&](std::int32_t id) { return !m_related.empty() && m_related[id]; });
    return found == m_rowIds.end() ? -1 : static_cast<int>(found - m_rowIds.begin());
}

int TableModel::rowCount(const QModelIndex &parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_rowIds.size());
}

int TableModel::columnCount(const QModelIndex &parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_columns.size());
}

int TableModel::indentOf(const Row &row) const
{
    if (row.block != nullptr) // past an owner's triangle
        return row.block->blockCount > 1 ? 0 : row.block->firstBlockRow < 0 ? 2 : 1;
    return m_isIndented && row.subject.module >= 0 ? static_cast<int>(row.depth.value_or(0)) : 0;
}

QString TableModel::textOf(int position, const Column &column) const
{
    const Row &row = rowAt(position);
    if (m_isIndented && column.name == "path" && row.subject.module > 0)
        return toQt((*m_table->modules)[m_rowIds[position]].name);
    const QString text = toQt(displayText(row, column, m_sharedPrefix));
    if (column.name == "path" && row.block != nullptr && row.block->blockCount > 1)
        return (listsBlocksOf(position) ? "▾ " : "▸ ") + text;
    return text.isEmpty() && column.unit != Unit::Text ? "–" : text;
}

QVariant TableModel::data(const QModelIndex &index, int role) const
{
    if (!index.isValid())
        return {};
    const Row &row = rowAt(index.row());
    const Column &column = *m_columns[index.column()];
    const auto number = [&] { return numberIn(column.read(row)); };
    if (column.name == "alive_steps" && (role == BarRole || role == BarStartRole || role == BarMarkRole))
        return lifetimeData(*m_table, *row.block, role);
    switch (role) {
    case Qt::DisplayRole:
        return textOf(index.row(), column);
    case Qt::ToolTipRole:
        return column.unit == Unit::Text || number() ? tooltipOf(row, column) : tr("Not measured, or does not apply");
    case Qt::TextAlignmentRole:
        return alignmentOf(column);
    case Qt::ForegroundRole:
        return textColorOf(row, column);
    case Qt::BackgroundRole:
        return !m_related.empty() && m_related[m_rowIds[index.row()]] ? Theme::colors().related : QVariant();
    case BarRole:
        return m_highest[index.column()] > 0 ? number().value_or(0) / m_highest[index.column()] : QVariant();
    case BarColorRole:
        return barColorOf(row, column);
    case BackwardShareRole:
        return column.name == "total_time_ns" ? percentOf(row.totalBackwardNs, row.totalTimeNs).value_or(0) / 100 : 0;
    case IndentRole:
        return column.name == "path" ? indentOf(row) : 0;
    case ElideRole:
        return column.name.ends_with("path") || column.name == "source" ? Qt::ElideLeft : Qt::ElideRight;
    default:
        return {};
    }
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount())
        return {};
    const Column &column = *m_columns[section];
    switch (role) {
    case Qt::DisplayRole:
        return toQt(column.title);
    case Qt::ToolTipRole:
        return plainTooltip(tr("%1\nIn filters and CSV: %2").arg(toQt(column.help), toQt(column.name)));
    case Qt::TextAlignmentRole:
        return alignmentOf(column);
    default:
        return {};
    }
}

} // namespace lscope
