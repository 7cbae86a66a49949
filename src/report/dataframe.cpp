#include "report/dataframe.h"

#include <format>

#include "base/strings.h"
#include "dryrun/gpuchoice.h"

#include <cmath>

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
    frame.label = [source, prefix = sharedPrefixOf(*source->table->modules)](std::size_t row, std::size_t field) {
        return displayText(source->table->rows[source->rows[row]], *source->columns[field], prefix);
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
    const auto source = std::make_shared<std::vector<std::pair<Finding, std::string>>>();
    for (const Finding &finding : findings) {
        std::vector<Finding::Link> layers = finding.links;
        std::erase_if(layers, [](const Finding::Link &link) { return link.subject.isCode(); });
        source->emplace_back(finding, joined(layers, ", ", [](const Finding::Link &link) { return link.label; }));
    }
    return {{{"kind", "Kind"},
             {"text", "Finding"},
             {"layers", "Layers"},
             {"action", "Action"},
             {"gain_ns", "Time to save", Unit::Nanoseconds},
             {"gain_bytes", "Memory to save", Unit::Bytes},
             {"source", "Line"}},
            source->size(),
            [source](std::size_t row, std::size_t field) {
                const auto &[finding, layers] = (*source)[row];
                return std::array{toCell(nameOf(finding.kind)), toCell(finding.text),   toCell(layers),
                                  toCell(finding.action),       toCell(finding.gainNs), toCell(finding.gainBytes),
                                  toCell(finding.source)}
                    .at(field);
            },
            {}};
}

DataFrame dataFrameOf(std::vector<Rank> ranks)
{
    const auto source = std::make_shared<const std::vector<Rank>>(std::move(ranks));
    return {{{"rank", "Rank", Unit::Number},
             {"time_ns", "Time", Unit::Nanoseconds},
             {"waiting_time_ns", "Waiting", Unit::Nanoseconds},
             {"peak_bytes", "Peak", Unit::Bytes},
             {"verdict", "Verdict"},
             {"cause_path", "Late in"},
             {"cause_phase", "Phase", Unit::Text, 1},
             {"late_ns", "Late by", Unit::Nanoseconds},
             {"outcome", "Outcome", Unit::Text, 2},
             {"file", "File", Unit::Text, 3}},
            source->size(),
            [source](std::size_t row, std::size_t field) {
                const Rank &rank = (*source)[row];
                return std::array{toCell(rank.number),
                                  toCell(rank.timeNs),
                                  toCell(rank.waitingNs),
                                  toCell(rank.peakBytes),
                                  toCell(rank.isStraggler ? "straggler" : ""),
                                  toCell(rank.causePath),
                                  toCell(rank.causePhase ? nameOf(*rank.causePhase) : ""),
                                  toCell(rank.lateNs),
                                  toCell(nameOf(rank.outcome)),
                                  toCell(rank.file)}
                    .at(field);
            },
            {}};
}

DataFrame dataFrameOf(const Tuning &tuning)
{
    const auto source = std::make_shared<const std::vector<TuningRow>>(rankedRows(tuning));
    DataFrame frame{
        {{"change", "Change"},
         {"time_ns", "Time", Unit::Nanoseconds},
         {"speedup", "Speed-up", Unit::Ratio},
         {"verdict", "Verdict"},
         {"peak_bytes", "Peak", Unit::Bytes},
         {"output_error_pct", "Output error", Unit::Percent},
         {"code", "Code"},
         {"outcome", "Outcome"},
         {"low_speedup", "At least", Unit::Ratio},
         {"high_speedup", "At most", Unit::Ratio},
         {"source", "Line"},
         {"fits", "Fits"},
         {"reserved_bytes", "Reserved", Unit::Bytes},
         {"macs_change_pct", "MACs ±", Unit::Change}},
        source->size(),
        [source](std::size_t row, std::size_t field) {
            const TuningRow &tried = (*source)[row];
            return std::array{
                toCell(tried.name),          toCell(tried.timeNs),
                toCell(tried.speedup),       tried.speedup ? toCell(nameOf(tried.verdict)) : Cell(),
                toCell(tried.peakBytes),     toCell(tried.outputErrorPct),
                toCell(tried.code),          toCell(tried.outcome),
                toCell(tried.lowSpeedup),    toCell(tried.highSpeedup),
                toCell(tried.source),        toCell(std::string_view(!tried.fits ? "" : *tried.fits ? "yes" : "no")),
                toCell(tried.reservedBytes), toCell(tried.macsChangePct)}
                .at(field);
        },
        {}};
    frame.label = [plain = frame](std::size_t row, std::size_t field) {
        const auto number = numberIn(plain.cell(row, field));
        const Unit unit = plain.fields[field].unit;
        return number && unit == Unit::Percent ? errorText(*number)
                                               : plain.text(row, field) + (number && unit == Unit::Ratio ? "×" : "");
    };
    return frame;
}

DataFrame figuresOf(const Tuning &tuning, std::string_view moreFields)
{
    const DataFrame all = dataFrameOf(tuning);
    const bool hasTimes = !tuning.original || !tuning.original->run.dryRun;
    const std::string names =
        std::format("change peak_bytes {} {}", tuning.goal ? "fits reserved_bytes macs_change_pct" : "",
                    hasTimes ? "time_ns speedup verdict output_error_pct" : "");
    DataFrame frame{.rowCount = all.rowCount};
    std::vector<std::size_t> sources;
    for (const std::string_view wanted : {std::string_view(names), moreFields}) {
        for (std::size_t field = 0; field < all.fields.size(); ++field) {
            if (isOneOf(all.fields[field].name, wanted)) {
                frame.fields.push_back(all.fields[field]);
                sources.push_back(field);
            }
        }
    }
    frame.cell = [all, sources](std::size_t row, std::size_t field) { return all.cell(row, sources[field]); };
    frame.label = [all, sources](std::size_t row, std::size_t field) { return all.text(row, sources[field]); };
    return frame;
}

DataFrame dataFrameOf(const Sweep &sweep)
{
    const auto source = std::make_shared<const std::vector<SweepPoint>>(sweep.points);
    DataFrame frame{{{"value", "Value", Unit::Number},
                     {"time_ns", "Time", Unit::Nanoseconds},
                     {"items_per_s", "Throughput", Unit::PerSecond},
                     {"peak_bytes", "Peak", Unit::Bytes},
                     {"macs", "MACs", Unit::Macs, 1},
                     {"outcome", "Outcome"}},
                    source->size(),
                    [source](std::size_t row, std::size_t field) {
                        const SweepPoint &point = (*source)[row];
                        return std::array{
                            Cell(point.value),          toCell(point.timeNs), toCell(point.itemsPerSecond),
                            toCell(point.peakBytes),    toCell(point.macs),   toCell(outcomeOf(point)),
                            toCell(point.reservedBytes)}
                            .at(field);
                    },
                    {}};
    if (!sweep.request.dryRun)
        return frame;
    frame.fields.push_back({"reserved_bytes", "Reserved", Unit::Bytes});
    return markedAsDryRun(std::move(frame));
}

DataFrame dataFrameOfGpus()
{
    return {{{"name", "Name"},
             {"memory_bytes", "Memory", Unit::Bytes},
             {"capacity_bytes", "For PyTorch", Unit::Bytes},
             {"peak_bytes_per_s", "Bandwidth", Unit::BytesPerSecond},
             {"float32_macs_per_s", "float32", Unit::MacsPerSecond, 2},
             {"tf32_macs_per_s", "TF32", Unit::MacsPerSecond, 3},
             {"float16_macs_per_s", "float16", Unit::MacsPerSecond, 1},
             {"bfloat16_macs_per_s", "bfloat16", Unit::MacsPerSecond, 2},
             {"float8_macs_per_s", "float8", Unit::MacsPerSecond, 4},
             {"int8_macs_per_s", "int8", Unit::MacsPerSecond, 5},
             {"float64_macs_per_s", "float64", Unit::MacsPerSecond, 6}},
            dryRunGpus().size(),
            [](std::size_t row, std::size_t field) {
                constexpr double tera = 1e12;
                const GpuModel &gpu = *dryRunGpus().at(row);
                const PublishedRates &rates = gpu.rates;
                const auto macs = [](double rate) {
                    return rate > 0 ? Cell(std::int64_t{std::llround(rate * tera / 2)}) : Cell();
                };
                return std::array{Cell(gpu.name),
                                  Cell(gpu.memoryMib << 20),
                                  Cell(plannedDryRun(gpu).capacityBytes),
                                  Cell(std::int64_t{std::llround(rates.bytes * tera)}),
                                  macs(rates.float32),
                                  macs(rates.tf32),
                                  macs(rates.float16),
                                  macs(rates.bfloat16),
                                  macs(rates.float8),
                                  macs(rates.int8),
                                  macs(rates.float64)}
                    .at(field);
            },
            {}};
}

DataFrame markedAsDryRun(DataFrame frame)
{
    const std::size_t last = frame.fields.size();
    frame.fields.push_back({"origin", "Origin", Unit::Text, 9});
    frame.cell = [last, cell = frame.cell](std::size_t row, std::size_t field) {
        return field == last ? Cell(dryRunOrigin) : cell(row, field);
    };
    return frame;
}

} // namespace lscope
