#include "report/html.h"

#include "analysis/charts/bandcells.h"
#include "analysis/findings/verdict.h"
#include "analysis/tables/costliest.h"
#include "analysis/tables/foldedtable.h"
#include "base/strings.h"
#include "report/chartjson.h"
#include "report/pagetemplate.h"
#include "report/textsections.h"
#include "report/withoutfolders.h"

#include <cmath>
#include <format>

namespace lscope {
namespace {

// In the units of the page's drawings, which scale to their room.
constexpr double plotWidth = 380;
constexpr double plotHeight = 130;

// A page cannot describe charts, so it carries a few pictures that were described beforehand.
class Pictures
{
public:
    Pictures(const Views &views, const ChartBaseline *baseline)
        : m_source(std::make_shared<const StepSeries>(views.table(View::Calls)), views)
    {
        const StepSeries &series = *m_source.series;
        const auto add = [&](Width width, StepSpan steps) {
            const AxisRange range = series.axis(width).rangeOf(steps);
            const auto isSame = [&](const ChartRequest &own) { return own.width == width && own.range == range; };
            if (range.length() > 0 && std::ranges::none_of(m_requests, isSame))
                m_requests.push_back({.width = width,
                                      .range = range,
                                      .plotWidth = plotWidth,
                                      .plotHeight = plotHeight,
                                      .baseline = baseline});
        };
        const Width usual = series.usualWidth();
        const StepSpan opening = views.steps().value_or(series.openingSteps);
        add(usual, opening);
        if (series.hasTimes())
            add(usual == Width::Time ? Width::Order : Width::Time, opening);
        if (series.typicalRound)
            add(usual, series.bands.rounds()[*series.typicalRound]);
        if (!series.bands.rounds().empty())
            add(usual, {-1, series.axis(usual).lastNumber()});
    }

    Json json() const
    {
        Json pictures = Json::array();
        for (const ChartRequest &request : m_requests) {
            Json picture = chartsJson(m_source, request);
            const std::string inSight = picture["in_sight"];
            picture["name"] = std::format("{}, by {}", inSight.empty() ? "All calls" : inSight,
                                          request.width == Width::Time ? "time" : "call order");
            pictures.push_back(std::move(picture));
        }
        return pictures;
    }

    // For each picture, the pixels that the subject's steps cover: from, to, from, to and so on.
    Json marksOf(const Table &table, const Subject &subject) const
    {
        const std::vector<StepSpan> spans = stepsOf(table, subject);
        Json marks = Json::array();
        for (const ChartRequest &request : m_requests) {
            const Axis axis = m_source.series->axis(request.width);
            std::vector<int> edges;
            for (const StepSpan steps : spans) {
                const AxisRange range = axis.rangeOf(steps).within(request.range);
                if (range.length() <= 0)
                    continue;
                const auto from = static_cast<int>((range.from - request.range.from) / request.pixel());
                if (edges.empty() || edges.back() < from)
                    edges.insert(edges.end(), {from, from});
                edges.back() = static_cast<int>(std::ceil((range.to - request.range.from) / request.pixel()));
            }
            marks.push_back(edges);
        }
        return marks;
    }

private:
    ChartSource m_source;
    std::vector<ChartRequest> m_requests;
};

Json fieldJson(const Sheet &sheet, const DataFrame::Field &field)
{
    const Column *column = sheet.table ? findColumn(field.name, sheet.table->view) : nullptr;
    const Hue hue = field.unit == Unit::Bytes ? Hue::Memory : field.unit == Unit::Macs ? Hue::Macs : Hue::Time;
    return {{"name", field.name},
            {"title", field.title},
            {"is_text", field.unit == Unit::Text},
            {"help", column ? column->help : ""},
            {"bar", column && column->hasBar ? Json(colorText(hue, paleOpacity)) : Json()}};
}

// The sections of a page that one profile gives. A module is named by its number in the model, before any folding.
class ProfileSections
{
public:
    ProfileSections(const Views &views, const ChartBaseline *baseline)
        : m_views(views)
        , m_tree(views.table(View::Tree))
        , m_pictures(views, baseline)
    {}

    void addTo(Json &data) const
    {
        const Summary summary = summaryOf(m_views);
        data["tiles"] = tiles(summary);
        data["warnings"] = summary.warnings;
        data["findings"] = findings();
        data["tree"] = tree();
        data["pictures"] = m_pictures.json();
        data["tree_row_of_module"] = Json::array();
        for (std::int32_t module = 0; module < std::ssize(m_views.profile().modules); ++module)
            data["tree_row_of_module"].push_back(m_tree->treeRowOf(module));
        for (const auto &[label, text] : headlineOf(m_views)) {
            if (!isOneOf(label, "Finding Warning Verdict Outcome"))
                data["facts"].push_back({label, text});
        }
    }

    Json linkOf(const Table &table, const Subject &subject) const
    {
        const bool isInTree = subject.module >= 0 && subject.kind != Subject::Kind::Type;
        return {{"node", isInTree ? Json(m_tree->treeRowOf(subject.module)) : Json()},
                {"marks", m_pictures.marksOf(table, subject)}};
    }

private:
    Json tiles(const Summary &summary) const
    {
        const Run &run = m_views.profile().run;
        const Table &folded = *m_views.folded().table(View::Tree);
        const auto tile = [](const std::string &value, std::string_view caption, std::string_view parts) {
            return Json{{"value", value.empty() ? "not measured" : value}, {"caption", caption}, {"parts", parts}};
        };
        const bool hasLeastTime = summary.leastTimeNs && run.outcome == Outcome::Done;
        const std::optional<HeadlineMacs> macs = headlineMacsOf(m_views, summary);
        return {tile(displayText(toCell(hasLeastTime ? summary.leastTimeNs : summary.timeNs), Unit::Nanoseconds),
                     hasLeastTime      ? "least possible time"
                     : run.dryRun      ? "time"
                     : m_views.steps() ? "these calls"
                     : run.isRecording ? "per iteration"
                                       : "per pass",
                     costliestText(folded, FlameMetric::Time, Naming::ByName)),
                tile(displayText(toCell(summary.peakBytes), Unit::Bytes), "peak memory",
                     costliestText(folded, FlameMetric::Memory, Naming::ByName)),
                tile(macs ? macs->amount : "", macs ? macs->scope : "MACs", "")};
    }

    Json findings() const
    {
        Json list = Json::array();
        for (const Finding &finding : findingsOf(m_views)) {
            Json links = Json::array();
            for (const Finding::Link &link : finding.links)
                links.emplace_back(linkOf(*m_tree, link.subject))["label"] = link.label;
            list.push_back({{"text", finding.text}, {"action", finding.action}, {"links", links}});
        }
        return list;
    }

    // Of a huge tree, the costliest modules and their parents.
    Json tree() const
    {
        constexpr int mostNodes = 1000;
        const bool isByMemory = m_tree->isDryRun() || !m_tree->wholeNs;
        const std::vector<Module> &modules = *m_tree->modules;
        Mask isListed(modules.size());
        for (std::int32_t row : selectRows(*m_tree, {.sort = isByMemory ? "held" : "total", .top = mostNodes})) {
            for (; row >= 0 && !isListed[row]; row = modules[row].parent)
                isListed[row] = true;
        }
        const RowIds open = costliestPath(*m_tree, isByMemory ? FlameMetric::Memory : FlameMetric::Time);
        Json nodes = Json::array();
        for (std::int32_t id = 0; id < std::ssize(modules); ++id) {
            if (!isListed[id])
                continue;
            const Row &row = m_tree->rows[id];
            const std::optional<double> share = isByMemory ? row.heldPct : row.totalPct;
            Json &node = nodes.emplace_back(linkOf(*m_tree, row.subject));
            const bool repeats = id > 0 && copiesOf(row) > copiesOf(m_tree->rows[modules[id].parent]);
            node.update({{"node", id},
                         {"parent", modules[id].parent},
                         {"end", modules[id].subtreeEnd},
                         {"name", (id == 0 ? pathLabelOf(row) : shortNameOf(modules, id))
                                      + (repeats ? std::format(" ×{}", copiesOf(row)) : "")},
                         {"type", row.type},
                         {"share", share},
                         {"text", displayText(toCell(share), Unit::Percent)},
                         {"is_open", id == 0 || std::ranges::count(open, id) > 0}});
        }
        return {{"title", isByMemory ? "Share of the peak" : "Share of the time"},
                {"color", colorText(isByMemory ? Hue::Memory : Hue::Time, paleOpacity)},
                {"nodes", nodes}};
    }

    const Views &m_views;
    std::shared_ptr<const Table> m_tree;
    Pictures m_pictures;
};

Json sheetJson(const Sheet &sheet, const std::optional<ProfileSections> &sections)
{
    const DataFrame &frame = sheet.frame;
    Json fields = Json::array();
    for (const DataFrame::Field &field : frame.fields)
        fields.push_back(fieldJson(sheet, field));
    Json rows = Json::array();
    for (std::size_t index = 0; index < frame.rowCount; ++index) {
        Json row = Json::object();
        if (sheet.table && sections) {
            const Row &source = sheet.table->rows[sheet.rows[index]];
            row = sections->linkOf(*sheet.table, source.subject);
            row["time_color"] = colorText(hueOf(source.mainPhase), paleOpacity);
            row["backward_ns"] = source.totalBackwardNs.value_or(0);
        }
        for (std::size_t field = 0; field < frame.fields.size(); ++field) {
            row["texts"].push_back(frame.text(index, field));
            row["numbers"].push_back(numberIn(frame.cell(index, field)));
        }
        rows.push_back(std::move(row));
    }
    return {{"title", sheet.title},
            {"fields", fields},
            {"rows", rows},
            {"sorted_by", sheet.sortedBy},
            {"footer", sheet.footer}};
}

// The longest first, since one path may end in another.
std::vector<std::string> filesOf(const Page &page)
{
    std::vector<std::string> files;
    for (const Profile *profile :
         {page.views ? &page.views->profile() : nullptr, page.baseline ? &page.baseline->series->profile() : nullptr}) {
        if (profile == nullptr)
            continue;
        files.push_back(profile->run.modelFile);
        for (const SourceFile &file : profile->run.sourceFiles)
            files.push_back(file.path);
    }
    std::ranges::sort(files, std::ranges::greater(), &std::string::size);
    return files;
}

void dropFolders(Json &data, const std::vector<std::string> &files)
{
    for (std::vector left{&data}; !left.empty();) {
        Json &value = *left.back();
        left.pop_back();
        if (value.is_string())
            value = withoutFolders(value, files);
        else if (value.is_structured())
            std::ranges::transform(value, std::back_inserter(left), [](Json &part) { return &part; });
    }
}

// Only a "<" can begin a tag, or end a script.
std::string withLessThanAs(std::string_view replacement, std::string_view text)
{
    return joined(split(text, '<'), replacement);
}

std::string escaped(std::string_view text)
{
    return withLessThanAs("&lt;", joined(split(validUtf8(text), '&'), "&amp;"));
}

// For a viewer that runs no scripts, such as a mail program's.
std::string plainTextOf(const Page &page)
{
    return std::format("{}\n{}\n{}", page.verdict, page.code, page.views ? headlineText(*page.views, 0) : "");
}

} // namespace

std::string toHtml(const Page &page)
{
    Json data{{"title", page.title},
              {"verdict", page.verdict},
              {"code", page.code},
              {"notes", page.notes},
              {"plot", {plotWidth, plotHeight}},
              {"backward_color", colorText(Hue::Backward, paleOpacity)},
              {"maker", "Layerscope " LAYERSCOPE_VERSION}};
    for (std::size_t hue = 0; hue < darkHues.size(); ++hue)
        data["dark_colors"][std::format("#{:06x}", lightHues.at(hue))] = std::format("#{:06x}", darkHues.at(hue));
    std::optional<ProfileSections> sections;
    if (page.views && !page.views->profile().steps.empty())
        sections.emplace(*page.views, page.baseline ? &*page.baseline : nullptr).addTo(data);
    for (const Sheet &sheet : page.sheets)
        data["sheets"].push_back(sheetJson(sheet, sections));
    const std::vector<std::string> files = filesOf(page);
    dropFolders(data, files);
    return std::format(pageTemplate, escaped(withoutFolders(page.title, files)), pageStyle,
                       escaped(withoutFolders(plainTextOf(page), files)), withLessThanAs("\\u003c", dumped(data)),
                       pageScript);
}

} // namespace lscope
