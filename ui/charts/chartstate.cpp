#include "charts/chartstate.h"

#include <cmath>

namespace lscope {
namespace {

constexpr double fewestVisibleSteps = 4;

} // namespace

void ChartState::show(const Results &results)
{
    const StepRange before = wholeRange();
    if (results.series != m_results.series) {
        m_hovered = -1;
        m_matching.clear();
        m_selected.clear();
    }
    m_results = results;
    for (const ChartKind kind : allChartKinds)
        m_data.at(static_cast<std::size_t>(kind)) = calls() ? ChartData(kind, m_results) : ChartData();
    if (wholeRange() != before)
        m_range = wholeRange();
    emit pictureChanged();
}

StepSpan ChartState::stepsInSight() const
{
    // A step counts if its middle is in sight.
    return {std::max(static_cast<std::int32_t>(std::ceil(m_range.from)), 1) - 1, static_cast<std::int32_t>(m_range.to)};
}

void ChartState::zoom(double factor, double aroundStep)
{
    const double scale = std::max(1 / factor, std::min(fewestVisibleSteps / m_range.length(), 1.0));
    setRange({aroundStep + (m_range.from - aroundStep) * scale, aroundStep + (m_range.to - aroundStep) * scale});
}

double ChartState::focus() const
{
    const double selection = m_selected.empty() ? m_range.from : (m_selected.front().from + m_selected.front().to) / 2;
    return selection > m_range.from && selection < m_range.to ? selection : (m_range.from + m_range.to) / 2;
}

void ChartState::pan(double steps)
{
    setRange({m_range.from + steps, m_range.to + steps});
}

void ChartState::setRange(StepRange range)
{
    const StepRange whole = wholeRange();
    const double length = std::max(range.length(), fewestVisibleSteps);
    if (length >= whole.length() - 1e-6) {
        range = whole;
    } else {
        range.from = std::clamp(range.from, whole.from, whole.to - length);
        range.to = range.from + length;
    }
    if (std::exchange(m_range, range) != range)
        emit pictureChanged();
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
    emit pictureChanged();
}

void ChartState::select(const Subject &subject)
{
    m_selected.clear();
    if (subject.kind == Subject::Kind::Start)
        m_selected.push_back({-0.5, 0.5});
    for (const StepSpan steps : calls() ? stepsOf(*calls(), subject) : std::vector<StepSpan>())
        m_selected.push_back({steps.first + 0.5, steps.end + 0.5});
    const auto isInSight = [&](const StepRange &span) { return span.to > m_range.from && span.from < m_range.to; };
    if (!m_selected.empty() && std::ranges::none_of(m_selected, isInSight))
        pan(m_selected.front().from + 0.5 - (m_range.from + m_range.to) / 2);
    emit overlayChanged();
}

} // namespace lscope
