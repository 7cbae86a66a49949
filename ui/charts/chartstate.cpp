#include "charts/chartstate.h"

namespace lscope {
namespace {

constexpr double fewestVisibleSteps = 4;

} // namespace

void ChartState::show(std::shared_ptr<const Table> calls, const Comparison *comparison)
{
    const StepRange before = wholeRange();
    m_calls = std::move(calls);
    for (const ChartKind kind : allChartKinds)
        m_data.at(static_cast<std::size_t>(kind)) = m_calls ? ChartData(kind, *m_calls, comparison) : ChartData();
    if (wholeRange() != before)
        m_range = wholeRange();
    m_hovered = -1;
    m_matching.clear();
    m_selected.clear();
    emit pictureChanged();
}

void ChartState::overlay(const Comparison *comparison)
{
    if (!m_calls)
        return;
    for (const ChartKind kind : allChartKinds)
        m_data.at(static_cast<std::size_t>(kind)) = ChartData(kind, *m_calls, comparison);
    emit pictureChanged();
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
    const Mask steps = m_calls ? stepsOf(*m_calls->profile, subject) : Mask();
    for (std::size_t step = 0; step < steps.size(); ++step) {
        if (!steps[step])
            continue;
        const double start = static_cast<double>(step) + 0.5;
        if (step == 0 || !steps[step - 1])
            m_selected.push_back({start, start});
        m_selected.back().to = start + 1;
    }
    const auto isInSight = [&](const StepRange &span) { return span.to > m_range.from && span.from < m_range.to; };
    if (!m_selected.empty() && std::ranges::none_of(m_selected, isInSight))
        pan(m_selected.front().from + 0.5 - (m_range.from + m_range.to) / 2);
    emit overlayChanged();
}

} // namespace lscope
