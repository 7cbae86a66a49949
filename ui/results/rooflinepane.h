#pragma once

#include "charts/chartexport.h"
#include "controls/pane.h"
#include "document/document.h"

namespace lscope {

class RooflineChart;

class RooflinePane : public Pane
{
    Q_OBJECT

public:
    explicit RooflinePane(Document &document);

    Drawing drawing() const;

protected:
    void showEvent(QShowEvent *event) override;

private:
    void refresh();

    Document &m_document;
    RooflineChart *m_chart;
};

} // namespace lscope
