#include "analysis/charts/stepseries.h"

#include "analysis/figures/roofline.h"

#include <algorithm>
#include <cmath>

namespace lscope {
namespace {

std::vector<BytesByKind> peaksByKind(const Profile &profile)
{
    // First what comes and goes at each step's peak, whose moment is twice the step's number.
    std::vector<BytesByKind> bytes(profile.steps.size() + 2);
    for (const Block &block : profile.blocks) {
        const auto kind = static_cast<std::size_t>(block.kind);
        const auto numberAt = [&](std::int32_t moment) {
            return std::min<std::size_t>((moment + 1) / 2, bytes.size() - 1);
        };
        bytes[numberAt(block.firstMoment)][kind] += block.bytes;
        bytes[numberAt(block.endMoment)][kind] -= block.bytes;
    }
    for (std::size_t number = 1; number < bytes.size(); ++number)
        std::ranges::transform(bytes[number], bytes[number - 1], bytes[number].begin(), std::plus());
    bytes.pop_back();
    return bytes;
}

} // namespace

StepSeries::StepSeries(std::shared_ptr<const Table> callsView)
    : calls(std::move(callsView))
    , bands(*calls)
    , openingSteps{-1, profile().allSteps().end}
    , m_startsNs{0}
{
    for (auto *figures : {&timeNs, &layerBytes, &peakBytes, &liveBytes})
        figures->reserve(calls->rows.size());
    Figure sumNs = 0;
    for (const Row &row : calls->rows) {
        add(sumNs, timeNs.emplace_back(calls->isDryRun() ? idealTimeOf(row) : row.timeNs));
        m_startsNs.push_back(sumNs.value_or(0));
        layerBytes.push_back(row.layerBytes);
        peakBytes.push_back(row.peakBytes);
        liveBytes.push_back(row.liveBytes);
    }
    gatherMemory();
    chooseOpeningSteps();
}

void StepSeries::gatherMemory()
{
    if (!peakBytes.back()) {
        // The start alone would look like a measurement of the whole pass.
        peakBytes = liveBytes = std::vector<Figure>(peakBytes.size());
        return;
    }
    leastLiveBytes = std::ranges::min(liveBytes).value_or(0); // a recording can free what was there before
    peakNumber = static_cast<std::int32_t>(std::ranges::max_element(peakBytes) - peakBytes.begin());
    if (profile().blocks.empty())
        return;
    peakByKind = peaksByKind(profile());
    for (const Block &block : profile().blocks)
        m_blocks.push_back({block.bytes, block.step, block.firstMoment, block.endMoment});
    std::ranges::stable_sort(m_blocks, {}, &MadeBlock::step);
}

void StepSeries::chooseOpeningSteps()
{
    const std::vector<StepSpan> &rounds = bands.rounds();
    // The calls within one iteration of training would leave out its backward pass.
    if (rounds.empty() || (bands.roundKind() == RangeKind::Call && profile().run.mode == Mode::Training))
        return;
    const auto nsOf = [&](StepSpan steps) { return axis(Width::Time).rangeOf(steps).length(); };
    double meanNs = 0;
    for (const StepSpan round : rounds)
        meanNs += nsOf(round) / static_cast<double>(rounds.size());
    const auto distanceOf = [&](StepSpan round) { return std::abs(nsOf(round) - meanNs); };
    typicalRound = std::ranges::min_element(rounds, {}, distanceOf) - rounds.begin();

    const Figure peak = peakNumber < 0 ? Figure() : peakBytes[peakNumber];
    openingSteps = std::ranges::min(
        rounds, {}, [&](StepSpan round) { return std::pair(!isAsHigh(peakOf(round), peak), distanceOf(round)); });
    if (profile().run.outcome == Outcome::OutOfMemory) {
        const std::int32_t end = profile().allSteps().end;
        openingSteps = {rounds.back().end < end ? rounds.back().end : rounds.back().first, end};
    }
}

bool StepSeries::isAsHigh(Figure bytes, Figure peakBytes)
{
    return percentOf(bytes, peakBytes) >= 99.9;
}

Figure StepSeries::timeOf(StepSpan steps, const Mask &marked) const
{
    if (const std::int64_t ns = m_startsNs[steps.end + 1] - m_startsNs[steps.first + 1]; ns > 0 && marked.empty())
        return ns;
    Figure sum;
    for (std::int32_t step = steps.first; step < steps.end; ++step) {
        if (marked.empty() || marked[step])
            add(sum, timeNs[step + 1]);
    }
    return sum;
}

Figure StepSeries::peakOf(StepSpan steps) const
{
    return std::ranges::max(std::span(peakBytes).subspan(steps.first + 1, steps.end - steps.first));
}

Figure StepSeries::layerBytesOf(StepSpan steps, const Mask &marked, std::optional<Moment> moment) const
{
    Figure sum;
    if (!moment && (m_blocks.empty() || steps.end == steps.first + 1)) {
        for (std::int32_t step = steps.first; step < steps.end; ++step)
            add(sum, marked.empty() || marked[step] ? layerBytes[step + 1] : Figure());
        return sum;
    }
    std::uint64_t bytes = 0; // a damaged file may make it wrap around
    const std::int32_t end = Moment{steps.end, true}.index();
    const std::int32_t also = moment ? moment->index() : end;
    for (auto block = std::ranges::lower_bound(m_blocks, steps.first, {}, &MadeBlock::step);
         block != m_blocks.end() && block->step < steps.end; ++block) {
        if (block->firstMoment <= also && block->endMoment > std::max(end, also)
            && (marked.empty() || marked[block->step]))
            bytes += block->bytes;
    }
    return static_cast<std::int64_t>(bytes);
}

} // namespace lscope
