#include "charts/chartdata.h"

#include "analysis/cell.h"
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

ChartData::ChartData(ChartKind kind, const Table &calls)
{
    switch (kind) {
    case ChartKind::LayerMemory:
        title = QObject::tr("Layer memory");
        bars = columnOf(calls, &Row::layerBytes);
        break;
    case ChartKind::CumulativeMemory:
        title = QObject::tr("Cumulative memory");
        color = &Colors::live;
        // The start alone would look like a measurement of the whole pass.
        bars = line = std::vector<Figure>(calls.rows.size());
        if (calls.rows.back().peakBytes) {
            bars = columnOf(calls, &Row::peakBytes);
            line = columnOf(calls, &Row::liveBytes);
            baseline = bars.front().value_or(0);
            peakNumber = static_cast<std::int32_t>(std::ranges::max_element(bars) - bars.begin());
        }
        break;
    case ChartKind::Time:
        title = QObject::tr("Execution time");
        unit = Unit::Nanoseconds;
        color = &Colors::time;
        bars = columnOf(calls, &Row::timeNs);
        break;
    }
}

QString ChartData::valueText(std::int32_t number) const
{
    const auto text = [&](const std::vector<Figure> &values) {
        return toQt(displayText(toCell(values[number]), unit));
    };
    if (!bars[number])
        return number == 0 ? QString() : QObject::tr("not measured");
    return line.empty() ? text(bars) : QObject::tr("live %1, peak %2").arg(text(line), text(bars));
}

} // namespace lscope
