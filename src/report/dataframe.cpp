#include "report/dataframe.h"

#include "base/strings.h"

namespace lscope {

std::string DataFrame::text(std::size_t row, std::size_t field) const
{
    return label ? label(row, field) : displayText(cell(row, field), fields[field].unit);
}

DataFrame dataFrameOf(std::shared_ptr<const Table> table, RowIds rows, Columns columns)
{
    struct Source
    {
        std::shared_ptr<const Table> table;
        RowIds rows;
        Columns columns;
    };
    const auto source = std::make_shared<const Source>(std::move(table), std::move(rows), std::move(columns));
    DataFrame frame;
    for (const Column *column : source->columns)
        frame.fields.push_back({column->name, column->title, column->unit, column->priority});
    frame.rowCount = source->rows.size();
    frame.cell = [source](std::size_t row, std::size_t field) {
        return source->columns[field]->read(source->table->rows[source->rows[row]]);
    };
    frame.label = [source](std::size_t row, std::size_t field) {
        return displayText(source->table->rows[source->rows[row]], *source->columns[field]);
    };
    return frame;
}

DataFrame dataFrameOf(std::vector<Fact> facts)
{
    const auto source = std::make_shared<const std::vector<Fact>>(std::move(facts));
    return {{{"key", ""}, {"value", ""}},
            source->size(),
            [source](std::size_t row, std::size_t field) {
                return field == 0 ? Cell((*source)[row].key) : (*source)[row].cell();
            },
            [source](std::size_t row, std::size_t field) {
                const Fact &fact = (*source)[row];
                if (field == 0)
                    return std::string(fact.title);
                return isBlank(fact.cell()) && fact.unit != Unit::Text ? "not measured"
                                                                       : displayText(fact.cell(), fact.unit);
            }};
}

DataFrame dataFrameOf(std::vector<Input> inputs)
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

DataFrame dataFrameOf(const std::vector<Finding> &findings)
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

DataFrame dataFrameOf(std::vector<SweepPoint> points)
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

} // namespace lscope
