#pragma once

#include "models/tablemodel.h"

#include <QMenu>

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

    Columns shownColumns() const;

    bool eventFilter(QObject *watched, QEvent *event) override;

private:
    void widenPaths();
    void fill();
    void fitWidth(int section);
    QString settingsGroup() const;

    QTableView &m_view;
    const TableModel &m_model;
    int m_pathSection = -1;
    int m_leastPathWidth = 0;
    int m_wholePathWidth = 0;
};

} // namespace lscope
