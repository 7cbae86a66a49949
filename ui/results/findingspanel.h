#pragma once

#include "document/document.h"

#include <QFrame>

class QVBoxLayout;

namespace lscope {

// Where to look first: each finding, with links that select its layers.
class FindingsPanel : public QFrame
{
    Q_OBJECT

public:
    explicit FindingsPanel(Document &document);

private:
    void refresh();
    QWidget *makeRow(const Finding &finding);

    Document &m_document;
    QVBoxLayout *m_rows;
};

} // namespace lscope
