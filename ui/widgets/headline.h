#pragma once

#include "document/document.h"

#include <QFrame>

class QHBoxLayout;

namespace lscope {

// The answer first: time, peak memory, MACs, parameters, and what the hooks cost.
class Headline : public QFrame
{
    Q_OBJECT

public:
    explicit Headline(Document &document);

private:
    void refresh();
    void addFigure(const char *name, const QString &value, QWidget *caption, const QString &help);

    Document &m_document;
    QHBoxLayout *m_row;
};

} // namespace lscope
