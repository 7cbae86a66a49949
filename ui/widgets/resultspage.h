#pragma once

#include "document/document.h"

#include <QWidget>

class QLabel;
class QSettings;
class QSplitter;
class QStackedWidget;

namespace lscope {

class ChartPanel;
class TablePanel;

// Lays out what an open model shows: the headline, the tree and its details, the table and the charts.
class ResultsPage : public QWidget
{
    Q_OBJECT

public:
    explicit ResultsPage(Document &document);

    TablePanel &table() const { return *m_table; }
    ChartPanel &charts() const { return *m_charts; }

    void saveLayout(QSettings &settings) const;
    void restoreLayout(const QSettings &settings);
    void resetLayout();

private:
    QWidget *makePlaceholder();
    void refresh();

    Document &m_document;
    // Made first: new results reset the charts before the table tells them what its filter matches.
    ChartPanel *m_charts;
    TablePanel *m_table;
    QStackedWidget *m_measurements;
    QLabel *m_placeholderTitle;
    QLabel *m_placeholderText;
    QSplitter *m_left;
    QSplitter *m_right;
    QSplitter *m_across;
};

} // namespace lscope
