#include "results/detailspane.h"

#include "analysis/charts/breakdown.h"
#include "analysis/tables/columns.h"
#include "analysis/tables/lineviews.h"
#include "base/strings.h"
#include "profile/inputs.h"
#include "style/text.h"
#include "style/theme.h"

#include <QFileInfo>
#include <QPointer>

namespace lscope {
namespace {

// All text goes through escaped(), so that a model's names stay text.
class Page
{
public:
    void title(std::string_view text)
    {
        block(QString("<span style='font-size:large; font-weight:600'>%1</span>").arg(escaped(text)));
    }
    void heading(const QString &text) { block(QString("<span style='font-weight:600'>%1</span>").arg(text), 10); }

    void note(std::string_view text)
    {
        if (!text.empty())
            block(muted(escaped(text)), 2);
    }

    void pair(std::string_view name, std::string_view value)
    {
        if (!value.empty())
            m_rows += QString("<tr><td>%1</td><td align='right' style='padding-left:8px'>%2</td></tr>")
                          .arg(muted(escaped(name)), escaped(value));
    }

    QString html()
    {
        closeTable();
        return m_html;
    }

private:
    static QString escaped(std::string_view text) { return toQt(text).toHtmlEscaped(); }
    static QString muted(const QString &html)
    {
        return QString("<span style='color:%1'>%2</span>").arg(Theme::colors().muted.name(), html);
    }

    void block(const QString &html, int spaceAbove = 0)
    {
        closeTable();
        m_html += QString("<div style='margin-top:%1px'>").arg(spaceAbove) + html + "</div>";
    }

    void closeTable()
    {
        if (!m_rows.isEmpty())
            m_html += "<table width='100%' cellspacing='0' cellpadding='1' style='margin-top:6px'>"
                      + std::exchange(m_rows, {}) + "</table>";
    }

    QString m_html;
    QString m_rows;
};

void listParts(Page &page, const QString &heading, const std::vector<Part> &parts, bool withTimes)
{
    constexpr std::size_t mostShown = 12;
    if (!parts.empty())
        page.heading(heading);
    for (const Part &part : std::span(parts).first(std::min(parts.size(), mostShown))) {
        if (withTimes)
            page.pair(shortened(part.name, 70) + (part.count > 1 ? std::format(" ×{}", part.count) : ""),
                      part.timeNs ? formattedTime(*part.timeNs) : "–");
        else
            page.note(part.name);
    }
    if (parts.size() > mostShown)
        page.note(std::format("and {} more", parts.size() - mostShown));
}

// Also where workers do the loading, so that the tree has no modules for it.
void listLoader(Page &page, const Table &loader)
{
    for (const auto &[heading, name] : {std::pair(DetailsPane::tr("Transforms"), &LineFigures::transform),
                                        {DetailsPane::tr("Functions"), &LineFigures::function}}) {
        std::vector<Part> parts;
        for (const Row &row : loader.rows) {
            const auto part = std::ranges::find(parts, row.line->*name, &Part::name);
            if (!(row.line->*name).empty())
                add((part == parts.end() ? parts.emplace_back(Part{row.line->*name}) : *part).timeNs, row.totalTimeNs);
        }
        std::ranges::stable_sort(parts, std::ranges::greater(), &Part::timeNs);
        listParts(page, heading, parts, true);
    }
}

void describeRun(Page &page, const FocusedViews &shown)
{
    const Profile &profile = shown.views.profile();
    page.title(profile.modules.front().type);
    page.note(QFileInfo(toQt(profile.run.modelFile)).fileName().toStdString());
    page.note(shortened(inputsText(profile.run.inputs), 300));
    for (const Fact &fact : shown.facts) {
        if (fact.key != "model" && fact.key != "warning" && fact.key != "verdict")
            page.pair(fact.title, displayText(fact.cell(), fact.unit));
    }
    page.note(shown.training);
}

void describeRow(Page &page, const Table &table, const Row &row, const Table *loader)
{
    const bool isRoot = row.subject.module == 0 && row.op.empty();
    page.title(isRoot ? std::string(row.type) : labelOf(row));
    if (row.line)
        page.note(row.line->code);
    else if (row.op.empty() && row.phase != nameOf(Phase::Backward) && row.subject.kind != Subject::Kind::Type
             && !isRoot && !row.type.empty())
        page.note(row.settings.empty() ? std::string(row.type) : std::format("{}({})", row.type, row.settings));
    else
        page.note(row.settings);
    if (table.profile && row.calls == 0 && !row.timeNs && !row.layerBytes)
        page.note(table.steps ? "It did not run in the selected calls." : "It never ran.");
    if (loader != nullptr)
        listLoader(page, *loader);
    for (const Column *column : inReadingOrder(columnsOf(table))) {
        // Outside the tree, a row's figures are its own anyway.
        const bool isRepeated =
            column->name.starts_with("self_") && (table.view != View::Tree || row.selfTimeNs == row.timeNs);
        if (!isRepeated
            && !contains(" path type op phase settings source code origin ", std::format(" {} ", column->name)))
            page.pair(column->title, displayText(row, *column));
    }
}

void listBreakdown(Page &page, const Breakdown &breakdown, const Views &views)
{
    const Profile &profile = views.profile();
    const bool isOverAll = profile.run.isRecording && !views.steps() && profile.iterations() > 1;
    const QString over = isOverAll ? DetailsPane::tr(", in all iterations") : "";
    if (breakdown.sourceLines.size() <= 3)
        listParts(page, DetailsPane::tr("Source"), breakdown.sourceLines, false);
    listParts(page, DetailsPane::tr("Operators") + over, breakdown.operators, !profile.run.dryRun);
    listParts(page, DetailsPane::tr("Kernels") + over, breakdown.kernels, true);
}

} // namespace

DetailsPane::DetailsPane(Document &document)
    : m_document(document)
{
    setObjectName("details");
    setAccessibleName(tr("Details"));
    setOpenLinks(false);
    setTabChangesFocus(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    QTextBrowser::document()->setDocumentMargin(10);
    connect(&document.results(), &ShownResults::tablesChanged, this, &DetailsPane::refresh);
    connect(&document.selection(), &Selection::changed, this, &DetailsPane::refresh);
    connect(&Theme::instance(), &Theme::changed, this, &DetailsPane::refresh);
}

void DetailsPane::refresh()
{
    constexpr std::int64_t mostStepsAtOnce = 5000; // that can be gone through between two frames
    const Subject subject = m_document.selection().subject();
    const std::shared_ptr<const FocusedViews> shown = m_document.results().focused();
    const auto table =
        shown ? shown->views.folded(subject.isFolded).table(homeViewOf(subject)) : m_document.results().moduleTable();
    const int request = ++*m_lastRequest;
    if (!table)
        return clear();
    Page page;
    const std::int32_t row = rowOf(*table, subject);
    if (shown && (row < 0 || table->rows[row].subject.kind == Subject::Kind::Nothing)) {
        describeRun(page, *shown);
        return setHtml(page.html());
    }
    const bool isData = shown && table->rows[row].path == dataPath && !table->isDryRun();
    describeRow(page, *table, table->rows[std::max(row, 0)], isData ? shown->views.table(View::Loader).get() : nullptr);
    std::int64_t stepCount = 0;
    for (const StepSpan steps : stepsOf(*table, subject))
        stepCount += steps.end - steps.first;
    if (stepCount > 0 && stepCount <= mostStepsAtOnce)
        listBreakdown(page, breakdownOf(shown->views, subject), shown->views);
    setHtml(page.html());
    if (stepCount <= mostStepsAtOnce)
        return;
    m_document.background().start([=, pane = QPointer(this), last = m_lastRequest]() -> Background::Delivery {
        if (*last != request)
            return {};
        return [=, breakdown = breakdownOf(shown->views, subject), page = page]() mutable {
            listBreakdown(page, breakdown, shown->views);
            if (pane && *last == request)
                pane->setHtml(page.html());
        };
    });
}

} // namespace lscope
