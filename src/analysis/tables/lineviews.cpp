#include "analysis/tables/lineviews.h"

#include "analysis/figures/rowsums.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace lscope {
namespace {

// What tells one row from another.
std::array<std::string_view, 3> keyOf(const Location &location, View view)
{
    if (view == View::Lines)
        return {location.line};
    return {location.function, location.definition, view == View::Loader ? std::string_view(location.transform) : ""};
}

// The line times divide their step's time. A repeated pass's steps have medians of their own, which are scaled so that
// they add up to the layers' times.
std::vector<double> timesOfLines(const Table &table, Covered covered, std::span<const Statistic> stepTimes)
{
    const Profile &profile = *table.profile;
    const auto timeOf = [&](std::int32_t step) {
        return static_cast<double>(stepTimes[step].as(table.values).value_or(0));
    };
    double sumNs = 0;
    for (std::int32_t step = covered.steps.first; step < covered.steps.end; ++step)
        sumNs += timeOf(step);
    const double scale = static_cast<double>(table.wholeNs.value_or(0)) / std::max(sumNs, 1.0);
    std::vector<double> times(profile.lineTimes.size());
    for (auto rest = lineTimesIn(profile, covered.steps); !rest.empty();) {
        const std::int32_t step = rest.front().step;
        const std::span parts(rest.begin(), std::ranges::find_if(rest, [&](auto &part) { return part.step != step; }));
        double wholeNs = 0;
        for (const LineTime &part : parts)
            wholeNs += static_cast<double>(part.timeNs);
        for (const LineTime &part : parts) {
            const double share =
                wholeNs > 0 ? static_cast<double>(part.timeNs) / wholeNs : 1 / static_cast<double>(parts.size());
            times[&part - profile.lineTimes.data()] = share * timeOf(step) * scale;
        }
        rest = rest.subspan(parts.size());
    }
    return times;
}

class LineRows
{
public:
    LineRows(Table &table, LineCosts &costs)
        : m_table(table)
        , m_profile(*table.profile)
        , m_costs(costs)
    {
        std::map<std::array<std::string_view, 3>, std::size_t> sumOfKey;
        for (LocationId id = 0; const Location &location : m_profile.locations) {
            const auto [entry, isNew] = sumOfKey.try_emplace(keyOf(location, table.view), m_sums.size());
            if (isNew)
                m_sums.push_back({id});
            Sum &sum = m_sums[entry->second];
            // A comprehension on a line does not name it.
            if (m_profile.locations[sum.location].lineFunction.ends_with('>') && !location.lineFunction.ends_with('>'))
                sum.location = id;
            m_sumOfLocation.push_back(entry->second);
            ++id;
        }
    }

    void fill()
    {
        addWork();
        std::vector<std::size_t> order(m_sums.size());
        std::iota(order.begin(), order.end(), 0);
        std::erase_if(order, [&](std::size_t at) { return !m_sums[at].isUsed; });
        std::ranges::stable_sort(order, std::ranges::greater(), [&](std::size_t at) {
            return std::tuple(m_sums[at].timeNs, m_sums[at].heldBytes, m_sums[at].operators);
        });
        std::vector<std::int32_t> rowOfSum(m_sums.size(), -1);
        m_costs.figures.reserve(order.size()); // the rows point into it
        for (const std::size_t at : order) {
            rowOfSum[at] = static_cast<std::int32_t>(m_table.rows.size());
            m_table.rows.push_back(rowFor(m_sums[at]));
        }
        for (const std::size_t at : m_sumOfLocation)
            m_costs.rowOfLocation.push_back(rowOfSum[at]);
    }

private:
    // Its times are means already.
    struct Sum
    {
        LocationId location = 0;
        double timeNs = 0;
        std::array<double, Names<Phase>::all.size()> nsByPhase{};
        Row work;
        Figure heldBytes, syncIdleNs;
        std::int64_t operators = 0;
        std::int64_t syncs = 0;
        bool isUsed = false;
    };

    // Null for what the table leaves out.
    Sum *sumFor(std::int32_t step, LocationId location)
    {
        if (m_table.view == View::Loader && (step < 0 || m_profile.steps[step].phase != Phase::Data))
            return nullptr;
        Sum &sum = m_sums[m_sumOfLocation[location]];
        sum.isUsed = true;
        return &sum;
    }

    void addWork()
    {
        const StepSpan steps = m_costs.covered.steps;
        for (const LineTime &time : lineTimesIn(m_profile, steps)) {
            const double ns = m_costs.timesNs[&time - m_profile.lineTimes.data()];
            if (Sum *sum = ns > 0 ? sumFor(time.step, time.location) : nullptr) {
                sum->timeNs += ns;
                sum->nsByPhase.at(static_cast<std::size_t>(m_profile.steps[time.step].phase)) += ns;
            }
        }
        for (const auto *operators : {&m_profile.operators, &m_profile.backwardOperators}) {
            for (const Operator &op : operatorsIn(*operators, steps)) {
                if (Sum *sum = sumFor(op.step, op.location)) {
                    sum->operators += operators == &m_profile.operators ? 1 : 0;
                    add(sum->work.macs, figure(op.macs));
                    sum->work.hasUncountedMacs |= op.macs == notMeasured;
                }
            }
        }
        for (const Sync &sync : m_profile.syncs) {
            if (Sum *sum = steps.contains(sync.step) ? sumFor(sync.step, sync.location) : nullptr) {
                ++sum->syncs;
                add(sum->syncIdleNs, figure(sync.idleNs));
            }
        }
        for (const Block *block : m_held) {
            if (Sum *sum = sumFor(block->step, block->location))
                add(sum->heldBytes, block->bytes);
        }
    }

    double meanOf(std::int64_t sum) const
    {
        const auto passes = static_cast<double>(m_table.values == Values::Total ? m_profile.passCount() : 1);
        return static_cast<double>(sum) * passes / static_cast<double>(m_costs.covered.iterations);
    }

    Row rowFor(const Sum &sum)
    {
        const Location &location = m_profile.locations[sum.location];
        const bool isLine = m_table.view == View::Lines;
        Row row{.subject = {.kind = isLine ? Subject::Kind::Line : Subject::Kind::Function, .location = sum.location},
                .source = isLine ? location.line : location.definition};
        row.line = &m_costs.figures.emplace_back(
            LineFigures{.function = isLine ? location.lineFunction : location.function,
                        .transform = m_table.view == View::Loader ? std::string_view(location.transform) : "",
                        .code = m_costs.texts.codeAt(row.source),
                        .operators = meanOf(sum.operators),
                        .syncs = m_profile.run.hasSyncs ? std::optional(meanOf(sum.syncs)) : std::nullopt,
                        .syncIdleNs = sum.syncIdleNs ? Figure(std::llround(meanOf(*sum.syncIdleNs))) : Figure()});
        if (m_table.wholeNs) {
            row.totalTimeNs = std::llround(sum.timeNs);
            row.totalPct = percentOf(row.totalTimeNs, m_table.wholeNs);
        }
        const bool isTraining = m_profile.run.mode == Mode::Training;
        auto nsByPhase = sum.nsByPhase;
        const double backwardNs = std::exchange(nsByPhase[static_cast<std::size_t>(Phase::Backward)], 0);
        row.mainPhase = static_cast<Phase>(std::ranges::max_element(nsByPhase) - nsByPhase.begin());
        if (m_table.wholeNs && isTraining)
            row.totalBackwardNs = row.backwardTimeNs = std::llround(backwardNs);
        if (m_profile.run.hasShapes && !(isTraining && m_profile.backwardOperators.empty()))
            row.totalMacs = std::llround(meanOf(sum.work.macs.value_or(0)));
        hideFalseZero(row.totalMacs, row.hasUncountedMacs = sum.work.hasUncountedMacs);
        row.heldBytes = m_held.empty() ? Figure() : sum.heldBytes.value_or(0);
        row.heldPct = percentOf(row.heldBytes, m_table.peakBytes);
        return row;
    }

    Table &m_table;
    const Profile &m_profile;
    LineCosts &m_costs;
    std::vector<const Block *> m_held = blocksAtPeak(m_profile, m_table.steps);
    std::vector<Sum> m_sums;
    std::vector<std::size_t> m_sumOfLocation;
};

} // namespace

void fillLineView(Table &table, std::span<const Statistic> stepTimes)
{
    const Profile &profile = *table.profile;
    const Covered covered = coveredBy(profile, table.steps, table.values);
    const auto costs = std::make_shared<LineCosts>(LineCosts{
        .covered = covered, .timesNs = timesOfLines(table, covered, stepTimes), .texts = SourceTexts(profile.run)});
    table.details = costs;
    const auto isNamed = [&](const Location &location) { return !keyOf(location, table.view).front().empty(); };
    if (!profile.lineTimes.empty() && std::ranges::any_of(profile.locations, isNamed))
        LineRows(table, *costs).fill();
    costs->rowOfLocation.resize(profile.locations.size(), -1);
}

const LineCosts &lineCostsOf(const Table &table)
{
    return *static_cast<const LineCosts *>(table.details.get());
}

std::span<const LineTime> lineTimesIn(const Profile &profile, StepSpan steps)
{
    return {std::ranges::lower_bound(profile.lineTimes, steps.first, {}, &LineTime::step),
            std::ranges::lower_bound(profile.lineTimes, std::max(steps.end, steps.first), {}, &LineTime::step)};
}

std::string_view lineThatMakes(const Run &run, const Location &location)
{
    const auto made = run.transformLines.find(location.transform);
    return made == run.transformLines.end() || location.line == location.source ? "" : std::string_view(made->second);
}

bool isPartOf(const Profile &profile, LocationId location, const Subject &code)
{
    const View view = code.kind == Subject::Kind::Line ? View::Lines : View::Functions;
    return keyOf(profile.locations[location], view) == keyOf(profile.locations[code.location], view);
}

std::int32_t costliestRowIn(const Table &table, std::span<const StepSpan> steps)
{
    const LineCosts &costs = lineCostsOf(table);
    std::vector<std::pair<double, std::int64_t>> amounts(table.rows.size());
    for (const StepSpan span : steps) {
        for (const LineTime &time : lineTimesIn(*table.profile, span)) {
            if (const std::int32_t row = costs.rowOfLocation[time.location];
                row >= 0 && !table.rows[row].source.empty()) {
                amounts[row].first += costs.timesNs[&time - table.profile->lineTimes.data()];
                ++amounts[row].second;
            }
        }
    }
    const auto most = std::ranges::max_element(amounts);
    return most == amounts.end() || most->second == 0 ? -1 : static_cast<std::int32_t>(most - amounts.begin());
}

std::string lineLabelOf(const Row &row)
{
    return row.source.empty() && row.subject.kind == Subject::Kind::Line ? "(no line)" : shortSource(row.source);
}

std::string functionLabelOf(const Row &row)
{
    return row.line->function.empty() && row.subject.kind == Subject::Kind::Function ? "(no function)"
                                                                                     : std::string(row.line->function);
}

} // namespace lscope
