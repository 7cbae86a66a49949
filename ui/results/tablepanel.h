#pragma once

#include "document/document.h"
#include "models/tablemodel.h"
#include "report/dataframe.h"

#include <QFrame>
#include <QTimer>

class QComboBox;
class QLabel;
class QLineEdit;
class QMenu;
class QTableView;

namespace lscope {

class ColumnChooser;
class MomentBar;
class ViewTabs;

// The tabs, the filter, the table and its footer.
class TablePanel : public QFrame
{
    Q_OBJECT

public:
    explicit TablePanel(Document &document);

    void showView(View view);
    void showBlocksAt(std::int32_t stepNumber);
    View view() const;
    void focusFilter();
    void fillSortMenu(QMenu &menu);

    int heightFor(int rows) const;

    // As sorted and filtered, with every column.
    DataFrame frame();
    // The selected rows, or all if none is, with the columns that are shown.
    void copyRows();

    bool eventFilter(QObject *watched, QEvent *event) override;

signals:
    void wanted();                                        // by a key or a menu, while a pane may be in its place
    void matchingStepsChanged(const lscope::Mask &steps); // empty without a filter
    void codeActivated();                                 // the selected line or function, by a double click or Enter

private:
    QLayout *makeToolRow();
    void setUpTable();
    void chooseFirstView(const Views &views);
    void showResults();
    Query &sortOf(View view) { return m_sorts.at(static_cast<std::size_t>(view)); }
    void showTable();
    void applyQuery();
    void sortBy(int section);
    void selectRow(const QModelIndex &index);
    void followSelection();

    Document &m_document;
    TableModel m_model;
    std::weak_ptr<const Views> m_shownViews;
    QString m_lastModel;
    std::shared_ptr<const Table> m_table;               // what the model is to show
    std::array<Query, Names<View>::all.size()> m_sorts; // each tab keeps its own order
    ViewTabs *m_tabs;
    QLineEdit *m_filter;
    QComboBox *m_values;
    MomentBar *m_moment;
    QTableView *m_view;
    ColumnChooser *m_columns;
    QLabel *m_footer;
    QTimer m_filterDelay;
    bool m_isSyncing = false;
};

} // namespace lscope
