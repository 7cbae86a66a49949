#include "charts/chartstate.h"

#include "analysis/charts/bandcells.h"

#include <cmath>

namespace lscope {

void ChartState::show(const Results &results)
{
    const Results former = std::exchange(m_results, results);
    if (results.series == former.series)
        return changePicture();
    m_hovered = -1;
    m_matching.clear();
    m_selected.clear();
    if (!results.series) {
        m_isZoomed = false;
        m_axis = {};
        return changePicture();
    }
    const bool isAlike = former.series && former.series->usualWidth() == series().usualWidth() && series().hasTimes();
    const bool keepsZoom = m_isZoomed && isAlike && former.series->timeNs.size() == series().timeNs.size();
    const StepSpan inSight = stepsInSight();
    m_axis = series().axis(isAlike ? m_axis.width() : series().usualWidth());
    showPage(series().openingSteps);
    if (keepsZoom)
        setRange(m_axis.rangeOf(inSight));
}

void ChartState::changePicture()
{
    m_described.reset();
    emit pictureChanged();
}

std::shared_ptr<const Charts> ChartState::describe(ChartRequest room) const
{
    // Side by side, they can differ by a pixel.
    if (m_described && std::abs(room.plotWidth - m_describedFor.plotWidth) <= 1
        && room.plotHeight == m_describedFor.plotHeight && room.lineHeight == m_describedFor.lineHeight)
        return m_described;
    room.width = m_axis.width();
    room.range = m_range;
    room.marked = &m_matching;
    room.baseline = m_results.chartBaseline.get();
    m_described = std::make_shared<const Charts>(describeCharts(*m_results.chartSource, room));
    m_describedFor = std::move(room);
    return m_described;
}

void ChartState::setWidth(Width width)
{
    if (calls() == nullptr || width == m_axis.width() || !series().hasTimes())
        return;
    const StepSpan inSight = m_axis.stepsReaching(m_range);
    m_axis = series().axis(width);
    if (!m_isZoomed)
        return showPage(m_page);
    m_range = {};
    setRange(m_axis.rangeOf(inSight));
}

void ChartState::showPage(StepSpan steps)
{
    if (calls() == nullptr)
        return;
    m_page = m_axis.rangeOf(steps).length() > 0 ? steps : StepSpan{-1, m_axis.lastNumber()};
    m_range = m_axis.rangeOf(m_page);
    m_isZoomed = false;
    changePicture();
}

std::optional<StepSpan> ChartState::neighbouringRound(int direction) const
{
    if (calls() == nullptr || series().bands.rounds().empty())
        return std::nullopt;
    const std::vector<StepSpan> &rounds = series().bands.rounds();
    if (const std::optional<std::size_t> round = roundAround(series(), m_axis, m_range)) {
        const std::size_t next = *round + direction;
        return next < rounds.size() ? std::optional(rounds[next]) : std::nullopt;
    }
    if (m_range == m_axis.rangeOf(series().openingSteps) && !showsAll()) // where memory ran out
        return direction < 0 ? std::optional(rounds.back()) : std::nullopt;
    return series().openingSteps.first < 0 ? rounds.front() : series().openingSteps;
}

void ChartState::showNeighbouringRound(int direction)
{
    if (const std::optional<StepSpan> steps = neighbouringRound(direction))
        showPage(*steps);
}

void ChartState::zoom(double factor, double around)
{
    const double scale = std::max(1 / factor, std::min(m_axis.leastLength() / m_range.length(), 1.0));
    setRange({around + (m_range.from - around) * scale, around + (m_range.to - around) * scale});
}

double ChartState::focus() const
{
    const auto inSight = std::ranges::upper_bound(m_selected, m_range.from, {},
                                                  [&](StepSpan steps) { return m_axis.rangeOf(steps).middle(); });
    const double selection = inSight == m_selected.end() ? m_range.to : m_axis.rangeOf(*inSight).middle();
    return selection < m_range.to ? selection : m_range.middle();
}

void ChartState::pan(double distance)
{
    setRange({m_range.from + distance, m_range.to + distance});
}

void ChartState::setRange(AxisRange range)
{
    if (calls() == nullptr)
        return;
    const AxisRange whole = m_axis.whole();
    const double length = std::max(range.length(), m_axis.leastLength());
    if (length >= whole.length() * (1 - 1e-9))
        return m_range == whole ? void() : showAll();
    range.from = std::clamp(range.from, whole.from, whole.to - length);
    range.to = range.from + length;
    m_isZoomed = range != m_axis.rangeOf(m_page);
    if (std::exchange(m_range, range) != range)
        changePicture();
}

void ChartState::hover(std::int32_t number)
{
    m_hovered = number;
    emit overlayChanged();
}

void ChartState::setMatching(Mask steps)
{
    if (steps == m_matching)
        return;
    m_matching = std::move(steps);
    changePicture();
}

void ChartState::select(const Subject &subject)
{
    m_selected = calls() ? stepsOf(*calls(), subject) : std::vector<StepSpan>();
    if (calls() != nullptr && subject.kind == Subject::Kind::Start)
        m_selected.push_back({-1, 0});
    emit overlayChanged();
    if (m_selected.empty())
        return;
    const StepSpan inSight = m_axis.stepsReaching(m_range);
    if (std::ranges::any_of(m_selected,
                            [&](StepSpan steps) { return steps.end > inSight.first && steps.first < inSight.end; }))
        return;
    const std::int32_t step = m_selected.front().first;
    const std::vector<StepSpan> &rounds = series().bands.rounds();
    const auto round = std::ranges::upper_bound(rounds, step, {}, &StepSpan::end);
    if (m_isZoomed || round == rounds.end() || !round->contains(step))
        pan(m_axis.middleOf(step + 1) - m_range.middle());
    else
        showPage(*round);
}

} // namespace lscope
