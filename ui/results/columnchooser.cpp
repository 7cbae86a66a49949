#include "results/columnchooser.h"

#include "analysis/tables/tablestatistics.h"
#include "base/strings.h"
#include "style/text.h"

#include <QEvent>
#include <QHeaderView>
#include <QSettings>
#include <QTableView>

namespace lscope {
namespace {

QString widestNumberOf(const Column &column, double highest)
{
    switch (column.unit) {
    case Unit::Text:
        return {};
    case Unit::Number:
        return toQt(formatted(column.unit, highest));
    case Unit::Change:
        return "+9999.9%";
    case Unit::Percent:
        return "100.0%";
    default:
        return toQt(formatted(column.unit, 8.88 * scaleFor(column.unit, 2e6).factor)) + '0';
    }
}

} // namespace

ColumnChooser::ColumnChooser(QTableView &view, const TableModel &model, QWidget *parent)
    : QMenu(parent)
    , m_view(view)
    , m_model(model)
{
    setObjectName("columnsMenu");
    setToolTipsVisible(true);
    m_view.installEventFilter(this);
    connect(this, &QMenu::aboutToShow, this, &ColumnChooser::fill);
}

QString ColumnChooser::settingsGroup() const
{
    return "columns/" + toQt(nameOf(m_model.table()->view));
}

void ColumnChooser::apply()
{
    m_textWidths.clear();
    if (!m_model.table())
        return;
    const Table &table = *m_model.table();
    const auto statistics = tableStatisticsOf(m_model.table());
    QSettings settings;
    settings.beginGroup(settingsGroup());
    for (int section = 0; const Column *column : m_model.columns()) {
        const QVariant chosen = settings.value(toQt(column->name));
        const bool isShown =
            std::ranges::count(m_inUse, column) > 0
            || (chosen.isValid() ? chosen.toBool() : column->isShownIn(table) && !statistics->silent.contains(column));
        m_view.setColumnHidden(section, !isShown);
        if (isShown)
            fitWidth(section);
        ++section;
    }
    fitTexts();
}

void ColumnChooser::setColumnsInUse(const Columns &columns)
{
    const Columns shown = shownColumns();
    Columns extra = columns;
    std::erase_if(extra, [&](const Column *column) {
        return std::ranges::count(shown, column) > 0 && std::ranges::count(m_inUse, column) == 0;
    });
    if (std::exchange(m_inUse, extra) != extra)
        apply();
}

bool ColumnChooser::eventFilter(QObject *watched, QEvent *event)
{
    if (watched == &m_view && event->type() == QEvent::Resize)
        fitTexts();
    return QMenu::eventFilter(watched, event);
}

// Numbers are never cut. Texts share the room that those leave, and the longest give way first.
void ColumnChooser::fitTexts()
{
    constexpr int scrollBarRoom = 16;
    const int letter = m_view.fontMetrics().horizontalAdvance('x');
    std::erase_if(m_textWidths, [&](const auto &entry) {
        return entry.first >= m_model.columnCount() || m_view.isColumnHidden(entry.first);
    });
    const Columns &columns = m_model.columns();
    // What is left over goes to the bar that says most.
    const auto bar = static_cast<int>(std::ranges::find(columns, "total_time_ns", &Column::name) - columns.begin());
    const bool hasBar = bar < m_model.columnCount() && !m_view.isColumnHidden(bar);
    if (hasBar)
        m_view.setColumnWidth(bar, m_barWidth);
    int room = m_view.width() - scrollBarRoom - m_view.horizontalHeader()->length();
    for (const auto &[section, width] : m_textWidths)
        room += m_view.columnWidth(section);
    const auto widthAt = [&](int section, int limit) {
        const bool mattersMost = isOneOf(columns[section]->name, "path code function output_shapes");
        return std::min(m_textWidths.at(section), mattersMost ? 2 * limit : limit);
    };
    const auto spareAt = [&](int limit) {
        int spare = room;
        for (const auto &[section, width] : m_textWidths)
            spare -= widthAt(section, limit);
        return spare;
    };
    int limit = 80 * letter;
    while (limit > 10 * letter && spareAt(limit) < 0)
        --limit;
    for (const auto &[section, width] : m_textWidths)
        m_view.setColumnWidth(section, widthAt(section, limit));
    if (hasBar)
        m_view.setColumnWidth(bar, m_barWidth + std::clamp(spareAt(limit), 0, 20 * letter));
}

// By a sample from all over the table, since its first rows are rarely its widest. A sample can miss the widest number.
void ColumnChooser::fitWidth(int section)
{
    constexpr int mostSamples = 150;
    constexpr int padding = 20;
    QStyleOptionViewItem option;
    option.initFrom(&m_view);
    const Column &column = *m_model.columns()[section];
    const auto widthOf = [&](const QString &text) { return m_view.fontMetrics().horizontalAdvance(text) + padding; };
    const double highest = tableStatisticsOf(m_model.table())->highest.at(&column);
    int width = std::max(widthOf(toQt(column.title)), widthOf(widestNumberOf(column, highest)));
    const int stride = 1 + m_model.rowCount() / mostSamples;
    for (int row = 0; row < m_model.rowCount(); row += row < mostSamples / 3 ? 1 : stride) {
        width = std::max(width, m_view.itemDelegate()->sizeHint(option, m_model.index(row, section)).width());
        // A tree shows whole paths once it is sorted or filtered.
        if (column.name == "path" && m_model.table()->isTree())
            width = std::max(width, widthOf(toQt(m_model.rowAt(row).path)));
    }
    m_view.setColumnWidth(section, width);
    if (column.unit == Unit::Text)
        m_textWidths[section] = width;
    else if (column.name == "total_time_ns")
        m_barWidth = width;
}

Columns ColumnChooser::shownColumns() const
{
    Columns shown;
    for (int section = 0; const Column *column : m_model.columns()) {
        if (!m_view.isColumnHidden(section++))
            shown.push_back(column);
    }
    return shown;
}

void ColumnChooser::fill()
{
    clear();
    const bool isOneLeft = shownColumns().size() == 1;
    for (int section = 0; const Column *column : m_model.columns()) {
        QAction *action = addAction(toQt(column->title));
        action->setToolTip(plainTooltip(toQt(column->help)));
        action->setCheckable(true);
        action->setChecked(!m_view.isColumnHidden(section));
        action->setEnabled(!isOneLeft || !action->isChecked());
        connect(action, &QAction::triggered, this, [this, column, section](bool isShown) {
            QSettings().setValue(settingsGroup() + '/' + toQt(column->name), isShown);
            m_view.setColumnHidden(section, !isShown);
            if (isShown)
                fitWidth(section);
            fitTexts();
        });
        ++section;
    }
    addSeparator();
    addAction(tr("Default Columns"), this, [this] {
        QSettings().remove(settingsGroup());
        apply();
    });
}

} // namespace lscope
