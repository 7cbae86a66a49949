#include "formats/sheet.h"

#include "formats/json.h"
#include "profile/strings.h"

#include <format>

namespace lscope {
namespace {

std::string numberText(const Cell &cell, Unit unit)
{
    if (const auto *integer = std::get_if<std::int64_t>(&cell))
        return std::to_string(*integer);
    if (const auto *real = std::get_if<double>(&cell))
        return std::format("{:.{}f}", *real, unit == Unit::MacsPerSecond ? 0 : 4);
    return {};
}

std::string delimitedText(std::string_view text, char separator)
{
    const bool looksLikeFormula = text.find_first_of("=+-@\t\r") == 0;
    // A semicolon separates cells where the decimal mark is a comma.
    const bool needsQuotes = text.find_first_of(std::string{separator} + "\";\r\n") != std::string_view::npos;
    std::string result = needsQuotes ? "\"" : "";
    if (looksLikeFormula)
        result += '\'';
    for (const char c : text)
        result.append(c == '"' ? 2 : 1, c);
    return needsQuotes ? result + '"' : result;
}

std::string toDelimited(const Sheet &sheet, char separator, std::string_view lineEnd)
{
    std::string out;
    const auto writeLine = [&](auto textOf) {
        for (std::size_t field = 0; field < sheet.fields.size(); ++field) {
            if (field > 0)
                out += separator;
            out += textOf(field);
        }
        out += lineEnd;
    };
    writeLine([&](std::size_t field) { return sheet.fields[field].name; });
    for (std::size_t row = 0; row < sheet.rowCount; ++row) {
        writeLine([&](std::size_t field) {
            const Cell cell = sheet.cell(row, field);
            const auto *text = std::get_if<std::string_view>(&cell);
            return text ? delimitedText(*text, separator) : numberText(cell, sheet.fields[field].unit);
        });
    }
    return out;
}

} // namespace

std::string Sheet::text(std::size_t row, std::size_t field) const
{
    return label ? label(row, field) : displayText(cell(row, field), fields[field].unit);
}

Sheet sheetOf(std::shared_ptr<const Table> table, RowIds rows, Columns columns)
{
    struct Source
    {
        std::shared_ptr<const Table> table;
        RowIds rows;
        Columns columns;
    };
    const auto source = std::make_shared<const Source>(std::move(table), std::move(rows), std::move(columns));
    Sheet sheet;
    for (const Column *column : source->columns)
        sheet.fields.push_back({column->name, column->title, column->unit, column->priority});
    sheet.rowCount = source->rows.size();
    sheet.cell = [source](std::size_t row, std::size_t field) {
        return source->columns[field]->read(source->table->rows[source->rows[row]]);
    };
    sheet.label = [source](std::size_t row, std::size_t field) {
        return displayText(source->table->rows[source->rows[row]], *source->columns[field]);
    };
    return sheet;
}

Sheet sheetOf(std::vector<Fact> facts)
{
    const auto source = std::make_shared<const std::vector<Fact>>(std::move(facts));
    return {{{"key", ""}, {"value", ""}},
            source->size(),
            [source](std::size_t row, std::size_t field) {
                return field == 0 ? Cell((*source)[row].key) : (*source)[row].cell();
            },
            [source](std::size_t row, std::size_t field) {
                const Fact &fact = (*source)[row];
                return field == 0 ? std::string(fact.title) : displayText(fact.cell(), fact.unit);
            }};
}

Sheet sheetOf(std::vector<Input> inputs)
{
    const auto source = std::make_shared<const std::vector<Input>>(std::move(inputs));
    return {{{"name", "Argument"}, {"text", "Input"}, {"source", "Source"}},
            source->size(),
            [source](std::size_t row, std::size_t field) -> Cell {
                const Input &input = (*source)[row];
                return field == 0 ? input.name : field == 1 ? input.text : nameOf(input.source);
            },
            {}};
}

Sheet sheetOf(const std::vector<Finding> &findings)
{
    const auto source = std::make_shared<std::vector<std::array<std::string, 3>>>();
    for (const Finding &finding : findings) {
        source->push_back({std::string(nameOf(finding.kind)), finding.text,
                           joined(finding.links, ", ", [](const Finding::Link &link) { return link.label; })});
    }
    return {{{"kind", "Kind"}, {"text", "Finding"}, {"layers", "Layers"}},
            source->size(),
            [source](std::size_t row, std::size_t field) { return toCell((*source)[row].at(field)); },
            {}};
}

Sheet sheetOf(std::vector<SweepPoint> points)
{
    const auto source = std::make_shared<const std::vector<SweepPoint>>(std::move(points));
    return {{{"value", "Value", Unit::Number},
             {"time_ns", "Time", Unit::Nanoseconds},
             {"items_per_s", "Throughput", Unit::PerSecond},
             {"peak_bytes", "Peak", Unit::Bytes},
             {"macs", "MACs", Unit::Macs, 1},
             {"outcome", "Outcome"}},
            source->size(),
            [source](std::size_t row, std::size_t field) {
                const SweepPoint &point = (*source)[row];
                return std::array{Cell(point.value),       toCell(point.timeNs), toCell(point.itemsPerSecond),
                                  toCell(point.peakBytes), toCell(point.macs),   toCell(outcomeOf(point))}
                    .at(field);
            },
            {}};
}

std::string toCsv(const Sheet &sheet)
{
    return toDelimited(sheet, ',', "\r\n");
}

std::string toTabSeparated(const Sheet &sheet)
{
    return toDelimited(sheet, '\t', "\n");
}

std::string toJson(const Sheet &sheet)
{
    std::string out = "[";
    for (std::size_t row = 0; row < sheet.rowCount; ++row) {
        out += row == 0 ? "\n{" : ",\n{";
        for (std::size_t field = 0; field < sheet.fields.size(); ++field) {
            const Cell cell = sheet.cell(row, field);
            const auto *text = std::get_if<std::string_view>(&cell);
            const std::string value = text ? dumped(*text) : numberText(cell, sheet.fields[field].unit);
            out += std::format("{}\"{}\": {}", field > 0 ? ", " : "", sheet.fields[field].name,
                               value.empty() ? "null" : value);
        }
        out += '}';
    }
    return out + "\n]\n";
}

} // namespace lscope
