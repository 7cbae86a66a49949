#include "charts/chartdata.h"

#include "analysis/cell.h"
#include "analysis/ranges.h"
#include "style/text.h"

namespace lscope {
namespace {

std::vector<Figure> columnOf(const Table &calls, Figure Row::*figure)
{
    std::vector<Figure> values;
    values.reserve(calls.rows.size());
    for (const Row &row : calls.rows)
        values.push_back(row.*figure);
    return values;
}

} // namespace

ChartData::ChartData(ChartKind kind, const Table &calls, const Comparison *comparison)
{
    Figure Row::*figure = &Row::layerBytes;
    switch (kind) {
    case ChartKind::LayerMemory:
        title = QObject::tr("Layer memory");
        break;
    case ChartKind::CumulativeMemory:
        title = QObject::tr("Cumulative memory");
        color = &Colors::live;
        figure = &Row::peakBytes;
        break;
    case ChartKind::Time:
        title = QObject::tr("Execution time");
        unit = Unit::Nanoseconds;
        color = &Colors::time;
        figure = &Row::timeNs;
        break;
    }
    bars = columnOf(calls, figure);
    if (comparison) {
        for (const Row *row : comparison->stepsBefore)
            before.push_back(row ? row->*figure : Figure());
    }
    backwardPasses = backwardPassesOf(*calls.profile);
    if (kind != ChartKind::CumulativeMemory)
        return;
    line = columnOf(calls, &Row::liveBytes);
    if (bars.back()) {
        floor = std::ranges::min(line).value_or(0); // below the start, where a recording frees earlier memory
        if (!before.empty())
            floor = std::min(floor, before.front().value_or(floor));
        peakNumber = static_cast<std::int32_t>(std::ranges::max_element(bars) - bars.begin());
    } else {
        // The start alone would look like a measurement of the whole pass.
        bars = line = std::vector<Figure>(calls.rows.size());
    }
}

QString ChartData::valueText(std::int32_t number) const
{
    const auto text = [&](const std::vector<Figure> &values) {
        return toQt(displayText(toCell(values[number]), unit));
    };
    if (!bars[number])
        return number == 0 ? QString() : QObject::tr("not measured");
    if (!before.empty() && before[number])
        return QObject::tr("%1%2, was %3").arg(line.empty() ? "" : QObject::tr("peak "), text(bars), text(before));
    return line.empty() ? text(bars) : QObject::tr("live %1, peak %2").arg(text(line), text(bars));
}

} // namespace lscope
