#include "results/findingspanel.h"

#include "base/strings.h"
#include "controls/parts.h"
#include "style/text.h"
#include "style/theme.h"

namespace lscope {

FindingsPanel::FindingsPanel(Document &document)
    : m_document(document)
    , m_rows(makeLayout<QVBoxLayout>(new QWidget, {16, 4, 8, 4}, 5))
{
    setObjectName("findings");
    setAccessibleName(tr("Findings"));
    setWidget(m_rows->parentWidget());
    widget()->setObjectName("findingRows");
    setWidgetResizable(true);
    setFocusPolicy(Qt::NoFocus);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
    hide();
    connect(&document.results(), &ShownResults::tablesChanged, this, &FindingsPanel::refresh);
    connect(&Theme::instance(), &Theme::changed, this, &FindingsPanel::refresh);
}

QSize FindingsPanel::sizeHint() const
{
    constexpr int mostLines = 8;
    const int height = m_rows->hasHeightForWidth() ? m_rows->heightForWidth(width()) : m_rows->sizeHint().height();
    return {100, std::min(height, mostLines * fontMetrics().height()) + 2 * frameWidth() + 1};
}

void FindingsPanel::resizeEvent(QResizeEvent *event)
{
    QScrollArea::resizeEvent(event);
    updateGeometry();
}

void FindingsPanel::setShowsAll(bool showsAll)
{
    m_showsAll = showsAll;
    refresh();
}

void FindingsPanel::refresh()
{
    constexpr int mostShortRows = 2;
    clearLayout(m_rows);
    const std::shared_ptr<const FocusedViews> &shown = m_document.results().focused();
    for (const Finding &finding : shown ? std::span(shown->findings) : std::span<const Finding>()) {
        if (m_showsAll)
            m_rows->addWidget(makeRow(finding));
        else if (m_rows->count() < mostShortRows)
            m_rows->addWidget(makeShortRow(finding));
    }
    if (shown && m_showsAll && shown->findings.empty())
        m_rows->addWidget(makeLabel(
            tr("Nothing stands out: the time is spread over many layers, and the pass times were stable."), "muted"));
    m_rows->setSpacing(m_showsAll ? 5 : 0);
    for (int row = 0; row < m_rows->count(); ++row)
        m_rows->itemAt(row)->widget()->show(); // or the layout would not count it yet
    setVisible(m_rows->count() > 0);
    updateGeometry();
}

QWidget *FindingsPanel::makeShortRow(const Finding &finding)
{
    auto *row = new QWidget;
    auto *layout = makeLayout<QHBoxLayout>(row, {}, 8);
    const bool isFirst = m_rows->count() == 0;
    QLabel *text = isFirst ? makeLabel() : new ElidedLabel(nullptr, Qt::ElideRight);
    text->setWordWrap(isFirst);
    text->setObjectName("finding:" + toQt(nameOf(finding.kind)));
    text->setText(toQt(fullTextOf(finding)));
    text->setToolTip(plainTooltip(text->text()));
    layout->addWidget(text, 1);
    if (!finding.links.empty()) {
        const Finding::Link &target =
            finding.links.back().subject.isCode() ? finding.links.back() : finding.links.front();
        const bool isNamed = contains(finding.text, target.label);
        QPushButton *link = makeLink(isNamed ? tr("Show") : plainCaption(toQt(shortenedPath(target.label, 30))));
        link->setObjectName("findingLink");
        link->setToolTip(plainTooltip(toQt(target.label)));
        connect(link, &QPushButton::clicked, this,
                [this, subject = target.subject] { m_document.selection().select(subject); });
        layout->addWidget(link, 0, Qt::AlignTop);
    }
    return row;
}

// The links run on with the text, because a transformer's paths differ only in their middle.
QWidget *FindingsPanel::makeRow(const Finding &finding)
{
    QString html = toQt(finding.text).toHtmlEscaped() + " <b>" + toQt(finding.action).toHtmlEscaped() + "</b>";
    for (int index = 0; const Finding::Link &link : finding.links) {
        html += QString(" &nbsp;<a href='%1' style='text-decoration:none; color:%2'>")
                    .arg(index++)
                    .arg(Theme::colors().accent.name())
                + toQt(shortenedAtStart(link.label, 60)).toHtmlEscaped() + "</a>";
    }
    auto *row = new QLabel(html);
    row->setObjectName("finding:" + toQt(nameOf(finding.kind)));
    row->setTextFormat(Qt::RichText);
    row->setWordWrap(true);
    row->setMinimumWidth(100);
    row->setTextInteractionFlags(Qt::TextBrowserInteraction);
    connect(row, &QLabel::linkActivated, this, [this, links = finding.links](const QString &index) {
        m_document.selection().select(links.at(index.toInt()).subject);
    });
    return row;
}

} // namespace lscope
