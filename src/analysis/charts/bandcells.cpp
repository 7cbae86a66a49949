#include "analysis/charts/bandcells.h"

#include "analysis/tables/costliest.h"
#include "analysis/tables/folding.h"
#include "base/strings.h"

#include <format>

namespace lscope {
namespace {

using CellKind = BandCell::Kind;

// The longest first.
std::vector<std::string> namesFor(const BandCell &cell, const StepSeries &series)
{
    if (cell.kind == CellKind::Round)
        return {nameOf(cell, series), std::to_string(cell.id + 1)};
    if (cell.kind == CellKind::Phase)
        return {nameOf(cell, series), std::array{"fwd", "bwd", "opt", "data", "other"}.at(cell.id)};
    const std::vector<Module> &modules = series.profile().modules;
    const Module &module = modules[cell.id];
    std::string name = module.name;
    // A trace's name is its type and a number. Repeated blocks go by the number, and others by the type.
    if (const Folding &folding = *series.calls->folding; name.starts_with(module.type + '_')) {
        const bool isBlock =
            folding.copies[folding.foldedOf[cell.id]] > folding.copies[folding.foldedOf[module.parent]];
        name = isBlock ? name.substr(module.type.size() + 1) : module.type;
    }
    return {printable(shortNameOf(modules, cell.id)), printable(name)};
}

class CellMaker
{
public:
    CellMaker(const StepSeries &series, const ChartRequest &request)
        : m_series(series)
        , m_request(request)
        , m_axis(series.axis(request.width))
    {}

    std::vector<BandCell> cells()
    {
        constexpr double leastLabelPixels = 40;
        bool isDark = true;
        for (const ModuleRun &run :
             m_series.bands.runsIn(m_axis, m_request.range, {leastLabelPixels * m_request.pixel()})) {
            // Slivers between the blocks would break the pattern.
            isDark = isDark != (m_axis.rangeOf(run.steps).length() >= 1.5 * m_request.pixel());
            add({.steps = run.steps, .id = run.module, .opacity = run.module == 0 ? 0.05 : isDark ? 0.38 : 0.16});
        }
        for (const Bands::PhaseRun &run : m_series.bands.phases()) {
            add({CellKind::Phase,
                 1,
                 run.steps,
                 {},
                 static_cast<std::int32_t>(run.phase),
                 hueOf(run.phase),
                 paleOpacity});
        }
        const int row = m_series.bands.phases().empty() ? 1 : 2;
        if (bandRowCountOf(m_series, m_axis, m_request.range) > row) {
            for (std::int32_t index = 0; const StepSpan round : m_series.bands.rounds()) {
                add({CellKind::Round, row, round, {}, index, Hue::Faint, index % 2 == 0 ? 0.16 : 0.38});
                ++index;
            }
        }
        return std::move(m_cells);
    }

private:
    void add(BandCell cell)
    {
        cell.range = m_axis.rangeOf(cell.steps).within(m_request.range);
        const bool isFirst = m_cells.empty() || m_cells.back().row != cell.row;
        if (cell.range.length() <= 0)
            return;
        // Of the cells within one pixel, the first stands for all.
        if (!isFirst && cell.range.to < m_cells.back().range.from + m_request.pixel()) {
            m_cells.back().range.to = cell.range.to;
            return;
        }
        m_writtenUpTo = isFirst ? m_request.range.from - m_request.range.length() : m_writtenUpTo;
        if (cell.range.length() >= m_request.pixel() && (cell.kind != CellKind::Module || cell.id > 0))
            cell.text = textFor(cell);
        const double half = cell.text.empty() ? 0 : m_request.widthOf(cell.text) / 2 * m_request.pixel();
        if (cell.range.middle() - half < m_writtenUpTo)
            cell.text.clear();
        else if (half > 0)
            m_writtenUpTo = cell.range.middle() + half + 6 * m_request.pixel();
        m_cells.push_back(std::move(cell));
    }

    std::string textFor(const BandCell &cell) const
    {
        constexpr std::size_t fewestLetters = 5;
        const double room = cell.range.length() / m_request.pixel() - 2;
        const std::vector<std::string> names = namesFor(cell, m_series);
        const std::string &last = names.back();
        if (last.empty() || m_request.widthOf(names.front()) <= room)
            return names.front();
        // Where numbers would crowd, every fifth stands.
        if (std::ranges::all_of(last, isDigit))
            return m_request.widthOf("000") <= room || last.ends_with('0') || last.ends_with('5') ? last : "";
        if (m_request.widthOf(last) <= room)
            return last;
        const auto letters = static_cast<std::size_t>(std::max(room / m_request.widthOf("0"), 0.0));
        return letters >= fewestLetters ? shortened(last, letters) : "";
    }

    const StepSeries &m_series;
    const ChartRequest &m_request;
    Axis m_axis;
    std::vector<BandCell> m_cells;
    double m_writtenUpTo = 0;
};

} // namespace

std::optional<std::size_t> roundAround(const StepSeries &series, const Axis &axis, AxisRange range)
{
    const std::vector<StepSpan> &rounds = series.bands.rounds();
    const auto round =
        std::ranges::lower_bound(rounds, range.to, {}, [&](StepSpan steps) { return axis.rangeOf(steps).to; });
    if (round == rounds.end() || axis.rangeOf(*round).from > range.from)
        return std::nullopt;
    return round - rounds.begin();
}

int bandRowCountOf(const StepSeries &series, const Axis &axis, AxisRange range)
{
    const bool showsRounds = !series.bands.rounds().empty() && !roundAround(series, axis, range);
    return 1 + (series.bands.phases().empty() ? 0 : 1) + (showsRounds ? 1 : 0);
}

std::vector<BandCell> bandCellsOf(const StepSeries &series, const ChartRequest &request)
{
    return CellMaker(series, request).cells();
}

std::string nameOf(const BandCell &cell, const StepSeries &series)
{
    if (cell.kind == CellKind::Round)
        return std::format("{} {}", nameOf(series.bands.roundKind()), cell.id + 1);
    if (const auto phase = static_cast<Phase>(cell.id); cell.kind == CellKind::Phase)
        return phase == Phase::Optimizer ? "optimiser" : std::string(nameOf(phase));
    return printable(pathLabelOf({.path = series.profile().modules[cell.id].path}));
}

std::string roundsInSightText(const StepSeries &series, const Axis &axis, AxisRange range)
{
    const std::vector<StepSpan> &rounds = series.bands.rounds();
    const bool isOfCalls = series.bands.roundKind() == RangeKind::Call;
    const std::string count = counted(rounds.size(), isOfCalls ? "call" : "iteration");
    const std::optional<std::size_t> round = roundAround(series, axis, range);
    if (rounds.empty())
        return {};
    if (!round && series.profile().run.outcome == Outcome::OutOfMemory && range == axis.rangeOf(series.openingSteps))
        return "Where memory ran out, after " + count;
    if (!round)
        return (range == axis.whole() ? "All " : "Part of ") + count;
    const bool isTypical = round == series.typicalRound;
    const bool hasPeak = series.peakNumber >= 0
                         && StepSeries::isAsHigh(series.peakOf(rounds[*round]), series.peakBytes[series.peakNumber]);
    return std::format("{} {} of {}{}", isOfCalls ? "Call" : "Iteration", *round + 1, rounds.size(),
                       isTypical                                          ? ", a typical one"
                       : hasPeak && rounds[*round] == series.openingSteps ? ", with the memory peak"
                                                                          : "");
}

} // namespace lscope
