#pragma once

#include "document/document.h"

#include <QScrollArea>

class QVBoxLayout;

namespace lscope {

// Where to look first: each finding, with links that select its layers.
class FindingsPanel : public QScrollArea
{
    Q_OBJECT

public:
    explicit FindingsPanel(Document &document);

    // Otherwise it shows only the first, and the start of the second.
    void setShowsAll(bool showsAll);

    // As high as its rows, up to a few lines. It scrolls past that, so that the table and the charts keep their room.
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override { return {100, fontMetrics().height()}; }

protected:
    void resizeEvent(QResizeEvent *event) override;

private:
    void refresh();
    QWidget *makeRow(const Finding &finding);
    QWidget *makeShortRow(const Finding &finding);

    Document &m_document;
    QVBoxLayout *m_rows;
    bool m_showsAll = false;
};

} // namespace lscope
