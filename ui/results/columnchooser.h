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

private:
    void fill();
    void fitWidth(int section);
    QString settingsGroup() const;

    QTableView &m_view;
    const TableModel &m_model;
};

} // namespace lscope
