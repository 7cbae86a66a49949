#include "controls/pane.h"

#include "controls/parts.h"

namespace lscope {

Pane::Pane(const QString &title)
    : m_controls(makeLayout<QHBoxLayout>(nullptr, {}, 6))
    , m_body(makeLayout<QVBoxLayout>(this, {}, 0))
{
    setProperty("pane", true);
    QPushButton *close = makeLink(tr("Back to the table"));
    connect(close, &QPushButton::clicked, this, &Pane::closed);
    auto *row = makeLayout<QHBoxLayout>(nullptr, {12, 4, 8, 4}, 12);
    row->addWidget(makeHeading(title, 1));
    row->addLayout(m_controls, 1);
    row->addWidget(close);
    m_body->addLayout(row);
}

} // namespace lscope
