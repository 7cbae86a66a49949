#pragma once

#include "models/tablemodel.h"

#include <QMenu>

#include <map>

class QTableView;

namespace lscope {

// The menu of columns to show or hide. It applies and remembers the choices for each view.
class ColumnChooser : public QMenu
{
    Q_OBJECT

public:
    ColumnChooser(QTableView &view, const TableModel &model, QWidget *parent);

    // After the model has been given another table.
    void apply();

    // Shows these too, for as long as the table is sorted or filtered by them.
    void setColumnsInUse(const Columns &columns);

    Columns shownColumns() const;

    bool eventFilter(QObject *watched, QEvent *event) override;

private:
    void fitTexts();
    void fill();
    void fitWidth(int section);
    QString settingsGroup() const;

    QTableView &m_view;
    const TableModel &m_model;
    Columns m_inUse;
    std::map<int, int> m_textWidths; // by section: what its texts need in full
    int m_barWidth = 0;              // what the total time needs
};

} // namespace lscope
