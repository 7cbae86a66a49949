#include "results/tablepanel.h"

#include "analysis/tables/filter.h"
#include "analysis/tables/folding.h"
#include "analysis/tables/owners.h"
#include "analysis/tables/tablestatistics.h"
#include "controls/costdelegate.h"
#include "controls/parts.h"
#include "report/dataframewriters.h"
#include "report/report.h"
#include "results/columnchooser.h"
#include "results/momentbar.h"
#include "results/viewtabs.h"
#include "style/text.h"
#include "style/theme.h"

#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QTableView>
#include <QToolButton>

namespace lscope {
namespace {

// The first steps of such a profile say nothing: they are a transformer's masks, or the wait for data.
bool isTooLongToReadInOrder(const Views &views)
{
    constexpr std::int32_t fewestBlocks = 4;
    const Folding &folding = *views.table(View::Tree)->folding;
    for (std::int32_t index = 0; index < std::ssize(folding.modules); ++index) {
        if (folding.copies[index] >= fewestBlocks && folding.modules[index].subtreeEnd > index + 1)
            return true;
    }
    return views.profile().run.isRecording;
}

} // namespace

TablePanel::TablePanel(Document &document)
    : m_document(document)
    , m_tabs(new ViewTabs)
    , m_filter(new QLineEdit)
    , m_values(new QComboBox)
    , m_moment(new MomentBar)
    , m_view(new QTableView)
    , m_columns(new ColumnChooser(*m_view, m_model, this))
    , m_footer(new ElidedLabel("muted"))
{
    setObjectName("tablePanel");
    m_footer->setObjectName("footer");
    m_footer->setContentsMargins(8, 4, 8, 4);
    auto *layout = makeLayout<QVBoxLayout>(this, {}, 0);
    layout->addLayout(makeToolRow());
    layout->addWidget(m_moment);
    layout->addWidget(m_view, 1);
    layout->addWidget(m_footer);
    setUpTable();
    setFocusProxy(m_view);

    m_filterDelay.setSingleShot(true);
    m_filterDelay.setInterval(120);
    connect(&m_filterDelay, &QTimer::timeout, this, &TablePanel::applyQuery);
    connect(m_filter, &QLineEdit::textChanged, &m_filterDelay, qOverload<>(&QTimer::start));
    connect(m_tabs, &ViewTabs::changed, this, &TablePanel::showTable);
    connect(m_values, &QComboBox::currentIndexChanged, this, &TablePanel::showTable);
    connect(m_moment, &MomentBar::changed, this, &TablePanel::showTable);
    connect(&document.results(), &ShownResults::tablesChanged, this, &TablePanel::showResults);
    connect(&document.results(), &ShownResults::baselineChanged, this, &TablePanel::showResults);
    connect(&document.source(), &Source::opened, this, [this] {
        if (!m_document.results().views() || !m_document.source().canProfile())
            m_filter->clear(); // it was about another model
    });
    connect(&document.selection(), &Selection::changed, this, &TablePanel::followSelection);
}

QLayout *TablePanel::makeToolRow()
{
    m_filter->setObjectName("filter");
    m_filter->setAccessibleName(tr("Filter"));
    m_filter->setPlaceholderText(tr("Filter: layers.*.mlp total>1ms"));
    m_filter->setToolTip(plainTooltip(
        tr("Text matches a layer's path, type or operator, and * is a wildcard. Conditions can use any "
           "column:\ntype:conv   total>1ms   held>10MiB   total_macs>=1G\nA row must match all terms. (Ctrl+F)")));
    m_filter->setClearButtonEnabled(true);
    m_filter->addAction(Theme::icon("search", &Colors::muted), QLineEdit::LeadingPosition);
    m_filter->setMaximumWidth(m_filter->fontMetrics().averageCharWidth() * 56);
    m_filter->installEventFilter(this);

    m_values->setObjectName("values");
    m_values->setAccessibleName(tr("What the sums cover"));
    m_values->setToolTip(tr("What the times, memory and MACs are summed over"));
    m_values->addItems({tr("Per pass"), tr("Per call"), tr("All passes")});

    auto *columns = new QToolButton;
    columns->setObjectName("columns");
    columns->setIcon(Theme::icon("columns"));
    columns->setToolTip(tr("Show or hide columns"));
    columns->setAccessibleName(tr("Columns"));
    columns->setPopupMode(QToolButton::InstantPopup);
    columns->setMenu(m_columns);

    auto *row = makeLayout<QHBoxLayout>(nullptr, {2, 3, 8, 0}, 6);
    row->addWidget(m_tabs, 0, Qt::AlignBottom);
    row->addStretch(1);
    row->addWidget(m_filter, 20);
    row->addWidget(m_values);
    row->addWidget(columns);
    return row;
}

void TablePanel::setUpTable()
{
    m_view->setObjectName("table");
    m_view->setAccessibleName(tr("Profile table"));
    m_view->setModel(&m_model);
    m_view->setItemDelegate(new CostDelegate(this));
    m_view->setSelectionBehavior(QAbstractItemView::SelectRows);
    m_view->setAlternatingRowColors(true);
    m_view->setShowGrid(false);
    m_view->setTabKeyNavigation(false);
    m_view->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_view->verticalHeader()->hide();
    m_view->verticalHeader()->setMinimumSectionSize(1);
    m_view->verticalHeader()->setDefaultSectionSize(CostDelegate::rowHeight(fontMetrics()));
    m_view->installEventFilter(this);

    QHeaderView *header = m_view->horizontalHeader();
    header->setHighlightSections(false);
    header->setSortIndicatorShown(true);
    header->setContextMenuPolicy(Qt::CustomContextMenu);
    disconnect(header, &QHeaderView::sectionPressed, m_view, nullptr); // it would select the column
    disconnect(header, &QHeaderView::sectionEntered, m_view, nullptr);
    connect(header, &QHeaderView::sectionClicked, this, &TablePanel::sortBy);
    connect(header, &QWidget::customContextMenuRequested, this,
            [this, header](QPoint at) { m_columns->popup(header->mapToGlobal(at)); });

    auto *sort = new QAction(tr("Sort by This Column"), m_view);
    sort->setShortcut(Qt::Key_S);
    sort->setShortcutContext(Qt::WidgetShortcut);
    connect(sort, &QAction::triggered, this, [this] { sortBy(m_view->currentIndex().column()); });
    auto *copy = new QAction(tr("Copy Rows"), m_view);
    connect(copy, &QAction::triggered, this, &TablePanel::copyRows);
    m_view->addActions({copy, sort});
    m_view->setContextMenuPolicy(Qt::ActionsContextMenu);

    connect(m_view, &QTableView::clicked, this, [this](const QModelIndex &index) {
        selectRow(index);
        m_model.toggleBlocks(index.row());
    });
    connect(m_view, &QTableView::activated, this, [this] {
        if (m_table && m_table->isOfCode())
            emit codeActivated();
    });
    connect(m_view->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this] { selectRow(m_view->currentIndex()); });
    connect(m_view->selectionModel(), &QItemSelectionModel::currentRowChanged, this, &TablePanel::selectRow);
}

void TablePanel::showView(View view)
{
    if (view == View::Owners)
        m_moment->goToPeak();
    m_tabs->choose(view);
    emit wanted();
}

void TablePanel::showBlocksAt(std::int32_t stepNumber)
{
    if (view() != View::Owners)
        showView(View::Owners);
    m_moment->goToStep(stepNumber);
    emit wanted();
}

View TablePanel::view() const
{
    return m_tabs->current();
}

void TablePanel::focusFilter()
{
    emit wanted();
    m_filter->setFocus(Qt::ShortcutFocusReason);
    m_filter->selectAll();
}

void TablePanel::fillSortMenu(QMenu &menu)
{
    menu.clear();
    for (int section = 0; section < m_model.columnCount(); ++section) {
        if (!m_view->isColumnHidden(section)) {
            menu.addAction('&' + toQt(m_model.columns()[section]->title), this, [this, section] {
                emit wanted();
                sortBy(section);
                m_view->setFocus();
            });
        }
    }
}

// For another model than the last: the tab and the order that answer first.
void TablePanel::chooseFirstView(const Views &views)
{
    const QSignalBlocker quiet(m_tabs);
    const Profile &profile = views.profile();
    const QString model =
        toQt(profile.run.modelFile) + (profile.run.dryRun ? "\n" : ""); // which has no times to sort by
    if (std::exchange(m_lastModel, model) != model) {
        const ReportOptions overview = overviewOptions(views, {});
        for (const View view : {View::Layers, View::Types, View::Lines, View::Functions, View::Loader})
            sortOf(view) = {.sort = overview.query.sort};
        for (const View view : {View::Operators, View::Mixed})
            sortOf(view) = {.sort = profile.run.dryRun ? "layer_bytes" : "total_time_ns"};
        sortOf(View::Owners) = {.sort = "bytes"};
        if (isTooLongToReadInOrder(views) && view() != View::Compare) {
            m_tabs->choose(fromName<View>(overview.view).value_or(View::Layers));
            sortOf(view()) = {.sort = overview.query.sort};
        }
    }
    if (profile.run.outcome == Outcome::OutOfMemory && !profile.blocks.empty())
        m_tabs->choose(View::Owners);
}

// The first comparison comes to the front, and its tab goes with the last.
void TablePanel::showResults()
{
    m_moment->showResults(m_document.results().current());
    if (const auto &views = m_document.results().views(); views && m_shownViews.lock() != views) {
        m_shownViews = views;
        chooseFirstView(*views);
    }
    const QSignalBlocker quiet(m_tabs);
    const Profile *profile = m_document.results().profile();
    for (const View code : {View::Lines, View::Functions, View::Loader}) {
        m_tabs->offer(code,
                      profile != nullptr
                          && (view() == code || !m_document.results().focused()->views.table(code)->rows.empty()));
    }
    m_tabs->offer(View::Ranges, profile != nullptr && profile->run.isRecording);
    if (m_document.results().comparison() == nullptr)
        m_tabs->offer(View::Compare, false);
    else if (!m_tabs->isOffered(View::Compare))
        m_tabs->choose(View::Compare);
    showTable();
}

void TablePanel::showTable()
{
    // The ranges stay whole, since it is among them that a stretch is chosen.
    const auto &shown = m_document.results().focused();
    auto table = !shown                    ? nullptr
                 : view() == View::Owners  ? m_moment->owners()
                 : view() == View::Ranges  ? m_document.results().views()->table(View::Ranges)
                 : view() == View::Compare ? m_document.results().comparison()->table
                                           : shown->views.table(view(), static_cast<Values>(m_values->currentIndex()));
    if (table == m_table && view() == View::Ranges) {
        const QScopedValueRollback syncing(m_isSyncing, true);
        return m_document.results().current().focus.steps ? void() : m_view->clearSelection();
    }
    m_table = std::move(table);
    m_moment->setVisible(view() == View::Owners);
    m_values->setEnabled(static_cast<std::size_t>(view()) < mainViewCount || (m_table && m_table->isOfCode()));
    m_model.show(m_table, {});
    m_values->setItemText(0, m_table && m_table->profile->run.isRecording ? tr("Per iteration") : tr("Per pass"));
    m_values->setItemText(2, m_table && m_table->profile->run.isRecording ? tr("All iterations") : tr("All passes"));
    if (Query &query = sortOf(view()); m_table && std::ranges::count(m_model.columns(), query.sort, &Column::name) == 0)
        query = {}; // unfolding takes columns away
    if (view() == View::Owners)
        m_view->scrollToTop();
    m_columns->apply();
    applyQuery();
}

void TablePanel::applyQuery()
{
    m_filterDelay.stop();
    Query query = sortOf(view());
    query.filter = m_filter->text().trimmed().toStdString();
    QString fault;
    try {
        m_model.show(m_table, query);
    } catch (const Error &error) {
        fault = toQt(error.what());
        query.filter.clear();
        m_model.show(m_table, query);
    }
    setStyleProperty(m_filter, "invalid", !fault.isEmpty());
    setStyleProperty(m_footer, "role", fault.isEmpty() ? "muted" : "error");
    if (!fault.isEmpty() || !m_table)
        m_footer->setText(fault);
    else
        m_footer->setText(toQt(m_model.rowIds().size() == listedRowCount(*m_table)
                                   ? tableStatisticsOf(m_table)->footer
                                   : footerOf(*m_table, m_model.rowIds())));
    m_footer->setToolTip(plainTooltip(fault));

    const Columns &columns = m_model.columns();
    const auto sorted = std::ranges::find(columns, query.sort, &Column::name);
    Columns inUse = m_table ? Filter(query.filter, *m_table).columns() : Columns();
    if (sorted != columns.end())
        inUse.push_back(*sorted);
    m_columns->setColumnsInUse(inUse);
    const bool isDescending = sorted != columns.end() && ((*sorted)->unit == Unit::Text) == query.reversed;
    m_view->horizontalHeader()->setSortIndicator(sorted == columns.end() ? -1
                                                                         : static_cast<int>(sorted - columns.begin()),
                                                 isDescending ? Qt::DescendingOrder : Qt::AscendingOrder);
    emit matchingStepsChanged(m_table && !query.filter.empty() ? stepsCountedIn(*m_table, m_model.rowIds()) : Mask());
    followSelection();
}

// A column goes from largest first to smallest first, and then back to the view's own order.
void TablePanel::sortBy(int section)
{
    if (section < 0)
        return;
    Query &query = sortOf(view());
    const std::string name(m_model.columns()[section]->name);
    if (name == "no" && view() == View::Calls)
        query = query.sort.empty() ? Query{.sort = name} : Query();
    else if (query.sort != name)
        query = {.sort = name};
    else
        query = query.reversed ? Query() : Query{.sort = name, .reversed = true};
    const int scrolledTo = m_view->horizontalScrollBar()->value();
    applyQuery();
    const QScopedValueRollback syncing(m_isSyncing, true);
    m_view->selectionModel()->setCurrentIndex(m_model.index(std::max(m_view->currentIndex().row(), 0), section),
                                              QItemSelectionModel::NoUpdate);
    m_view->scrollToTop();
    m_view->horizontalScrollBar()->setValue(scrolledTo);
}

void TablePanel::selectRow(const QModelIndex &index)
{
    // Gaining the focus makes a row current without selecting it.
    if (m_isSyncing || !index.isValid() || !m_view->selectionModel()->isSelected(index))
        return;
    const QScopedValueRollback syncing(m_isSyncing, true);
    if (view() != View::Ranges)
        return m_document.selection().select(m_model.rowAt(index.row()).subject);
    StepSpan steps = m_model.rowAt(index.row()).range->steps;
    for (const QItemSelectionRange &rows : m_view->selectionModel()->selection()) {
        for (int row = rows.top(); row <= rows.bottom(); ++row) {
            const StepSpan more = m_model.rowAt(row).range->steps;
            steps = {std::min(steps.first, more.first), std::max(steps.end, more.end)};
        }
    }
    m_document.selection().select({});
    m_document.results().narrowTo(steps);
}

void TablePanel::followSelection()
{
    const Subject &subject = m_document.selection().subject();
    m_model.setRelated(subject);
    if (m_isSyncing)
        return;
    const QScopedValueRollback syncing(m_isSyncing, true);
    const int row = m_model.rowFor(subject);
    m_view->clearSelection();
    // A column that is in sight, so that only the rows scroll.
    const QModelIndex index =
        m_model.index(row >= 0 ? row : m_model.firstRelatedRow(), std::max(m_view->columnAt(0), 0));
    if (!index.isValid())
        return;
    const int scrolledTo = m_view->horizontalScrollBar()->value();
    const int topRow = m_view->verticalScrollBar()->value();
    const bool isInSight =
        m_view->viewport()->rect().contains(0, m_view->rowViewportPosition(index.row()) + m_view->rowHeight(0) - 1);
    m_view->selectionModel()->setCurrentIndex(index, row >= 0 ? QItemSelectionModel::Select | QItemSelectionModel::Rows
                                                              : QItemSelectionModel::NoUpdate);
    // The largest blocks matter more than those of the step that was clicked.
    if (view() == View::Owners)
        m_view->verticalScrollBar()->setValue(topRow);
    else if (!isInSight)
        m_view->scrollTo(index, row >= 0 ? QAbstractItemView::PositionAtCenter : QAbstractItemView::PositionAtTop);
    m_view->horizontalScrollBar()->setValue(scrolledTo);
}

int TablePanel::heightFor(int rows) const
{
    constexpr int scrollBarRoom = 12;
    const int chrome = layout()->itemAt(0)->sizeHint().height() + m_footer->sizeHint().height()
                       + m_view->horizontalHeader()->sizeHint().height();
    return chrome + scrollBarRoom + (m_moment->isHidden() ? 0 : m_moment->sizeHint().height())
           + rows * CostDelegate::rowHeight(fontMetrics());
}

DataFrame TablePanel::frame()
{
    if (m_filterDelay.isActive())
        applyQuery();
    return dataFrameOf(m_table, m_model.matchingRowIds(), columnsOf(*m_table));
}

void TablePanel::copyRows()
{
    RowIds rows;
    Mask isSelected(m_model.rowCount());
    for (const QItemSelectionRange &range : m_view->selectionModel()->selection())
        std::fill(isSelected.begin() + range.top(), isSelected.begin() + range.bottom() + 1, true);
    for (int row = 0; row < m_model.rowCount(); ++row) {
        if (isSelected[row])
            rows.push_back(m_model.rowIds()[row]);
    }
    const DataFrame copied = dataFrameOf(m_table, rows.empty() ? m_model.rowIds() : rows, m_columns->shownColumns());
    QApplication::clipboard()->setText(
        toQt(toTabSeparated(copied, QLocale().decimalPoint() == "," ? DecimalMark::Comma : DecimalMark::Point)));
}

bool TablePanel::eventFilter(QObject *watched, QEvent *event)
{
    const auto *key = event->type() == QEvent::KeyPress ? dynamic_cast<QKeyEvent *>(event) : nullptr;
    if (!key)
        return false;
    if (watched == m_view && key->matches(QKeySequence::Copy)) {
        copyRows(); // the view itself would copy one cell
    } else if (watched == m_view && (key->key() == Qt::Key_Return || key->key() == Qt::Key_Enter)) {
        return m_model.toggleBlocks(m_view->currentIndex().row());
    } else if (watched == m_filter && key->key() == Qt::Key_Escape) {
        m_filter->clear();
    } else if (watched == m_filter
               && (key->key() == Qt::Key_Down || key->key() == Qt::Key_Return || key->key() == Qt::Key_Enter)) {
        applyQuery();
        m_view->setFocus();
        if (!m_view->selectionModel()->hasSelection())
            m_view->selectRow(0);
    } else {
        return false;
    }
    return true;
}

} // namespace lscope
