#pragma once

#include "document/document.h"

#include <QFrame>

class QHBoxLayout;
class QPushButton;

namespace lscope {

struct Actions;

// The answer first: time, peak memory, MACs, parameters, and what the hooks cost. Beside them, the
// way to the findings and the other analyses.
class Headline : public QFrame
{
    Q_OBJECT

public:
    Headline(Document &document, const Actions &actions);

private:
    void refresh();
    void addFigure(const char *name, const QString &value, QWidget *caption, const QString &help);

    Document &m_document;
    const Actions &m_actions;
    QHBoxLayout *m_row;
    QPushButton *m_findings;
};

} // namespace lscope
