#pragma once

#include "charts/chartexport.h"
#include "controls/pane.h"
#include "document/document.h"

class QComboBox;

namespace lscope {

class FlameView;

// The flame graph, and what it is drawn by.
class FlamePane : public Pane
{
    Q_OBJECT

public:
    explicit FlamePane(Document &document);

    Drawing drawing() const;

protected:
    void showEvent(QShowEvent *event) override;

private:
    void refresh();

    Document &m_document;
    QComboBox *m_metric;
    FlameView *m_view;
};

} // namespace lscope
