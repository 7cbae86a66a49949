#include "report/html.h"

#include "base/strings.h"
#include "report/report.h"
#include "report/textsections.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

std::string escaped(std::string_view text)
{
    std::string html;
    for (const char c : printable(text)) {
        // A notebook would set the text between two dollar signs as a formula, unless it stands in different elements.
        html += c == '$'                      ? "<span>$</span>"
                : contains("&<>\"'", {&c, 1}) ? std::format("&#{};", static_cast<int>(c))
                                              : std::string(1, c);
    }
    return html;
}

std::string cell(std::string_view tag, std::string_view style, std::string_view text)
{
    return std::format(R"(<{0} style="padding:2px 10px;{1}">{2}</{0}>)", tag, style, escaped(text));
}

std::string tableHtml(const DataFrame &frame)
{
    std::vector<std::size_t> fields;
    for (std::size_t field = 0; field < frame.fields.size(); ++field) {
        if (frame.fields[field].priority <= 6)
            fields.push_back(field);
    }
    const auto alignment = [&](std::size_t field) {
        return std::string("white-space:nowrap;text-align:")
               + (frame.fields[field].unit == Unit::Text ? "left" : "right");
    };
    std::string html =
        R"(<table style="border-collapse:collapse;margin-top:10px"><tr style="border-bottom:1px solid #8888">)";
    for (const std::size_t field : fields)
        html += cell("th", alignment(field), frame.fields[field].title);
    html += "</tr>";
    for (std::size_t row = 0; row < frame.rowCount; ++row) {
        html += "<tr>";
        for (const std::size_t field : fields) {
            const double share =
                frame.fields[field].name == "total_pct" ? numberIn(frame.cell(row, field)).value_or(0) : 0;
            const std::string bar = std::format(
                ";min-width:70px;background:linear-gradient(90deg,#e69f0055 {0:.0f}%,transparent {0:.0f}%)", share);
            html += cell("td", alignment(field) + (share > 0 ? bar : ""), frame.text(row, field));
        }
        html += "</tr>";
    }
    return html + "</table>";
}

} // namespace

std::string overviewHtml(const Views &views)
{
    std::string html =
        R"(<div class="layerscope" style="font:13px/1.5 system-ui,sans-serif;overflow-x:auto"><table style="border-collapse:collapse">)";
    for (const auto &[label, text] : headlineOf(views)) {
        html += R"(<tr style="background:none">)"
                + cell("th", "text-align:left;vertical-align:top;font-weight:normal;opacity:.7", label)
                + cell("td", "text-align:left", text) + "</tr>";
    }
    return html + "</table>" + tableHtml(dataFrameFor(views, overviewOptions(views, {}))) + "</div>";
}

} // namespace lscope
