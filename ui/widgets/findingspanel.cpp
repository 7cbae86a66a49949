#include "widgets/findingspanel.h"

#include "profile/strings.h"
#include "style/text.h"
#include "widgets/parts.h"

namespace lscope {

FindingsPanel::FindingsPanel(Document &document)
    : m_document(document)
    , m_rows(makeLayout<QVBoxLayout>(this, {16, 4, 8, 4}, 0))
{
    setObjectName("findings");
    setAccessibleName(tr("Findings"));
    connect(&document, &Document::resultsChanged, this, &FindingsPanel::refresh);
}

void FindingsPanel::refresh()
{
    clearLayout(m_rows);
    for (const Finding &finding : m_document.findings())
        m_rows->addWidget(makeRow(finding));
    if (m_document.findings().empty())
        m_rows->addWidget(makeLabel(
            tr("Nothing stands out: the time is spread over many layers, and the passes were steady."), "muted"));
}

QWidget *FindingsPanel::makeRow(const Finding &finding)
{
    auto *row = new QWidget;
    QLabel *text = makeLabel(toQt(printable(finding.text)));
    text->setObjectName("finding:" + toQt(nameOf(finding.kind)));
    text->setWordWrap(true);
    text->setMinimumWidth(100);
    text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto *layout = makeLayout<QHBoxLayout>(row, {}, 2);
    layout->addWidget(text, 1);
    const std::size_t length = finding.links.size() > 3 ? 18 : 30;
    for (const Finding::Link &link : finding.links) {
        QPushButton *button = makeLink(plainCaption(toQt(printable(shortenedAtStart(link.label, length)))));
        button->setToolTip(plainTooltip(tr("Select %1").arg(toQt(link.label))));
        connect(button, &QPushButton::clicked, this,
                [this, subject = link.subject] { m_document.selection().select(subject); });
        layout->addWidget(button);
    }
    return row;
}

} // namespace lscope
