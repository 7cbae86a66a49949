#include "analysis/experiments/ranks.h"

#include "analysis/figures/blocks.h"
#include "analysis/figures/load.h"
#include "analysis/figures/ranges.h"
#include "base/strings.h"
#include "base/units.h"

#include <ctime>
#include <format>
#include <numeric>
#include <utility>

namespace lscope {
namespace {

// Of the sorted values without one that equals `own`.
std::int64_t medianOfOthers(const std::vector<std::int64_t> &sorted, std::int64_t own)
{
    const auto otherAt = [&](std::size_t index) { return sorted[index + (sorted[index] >= own ? 1 : 0)]; };
    return std::midpoint(otherAt((sorted.size() - 2) / 2), otherAt((sorted.size() - 1) / 2));
}

std::string nameOfRank(const Rank &rank)
{
    return rank.number ? std::format("Rank {}", *rank.number) : inQuotes(rank.file);
}

} // namespace

void RankTable::add(std::string file, const Views &views)
{
    const Profile &profile = views.profile();
    const Table &tree = *views.table(View::Tree);
    Rank rank{std::move(file),       figure(profile.run.rank), plainPassOf(profile).median, {},
              peakOf(profile).bytes, profile.run.outcome};
    std::vector<Times> &times = m_times.emplace_back(m_places.size());
    std::vector<std::int32_t> places;
    Times waiting;
    for (const Row &row : tree.rows) {
        const auto [entry, isNew] = m_placeOfPath.try_emplace(std::string(row.path), m_places.size());
        if (const std::int32_t parent = profile.modules[places.size()].parent; isNew)
            m_places.push_back({entry->first, parent < 0 ? -1 : places[parent]});
        places.push_back(entry->second);
        times.resize(m_places.size());
        (row.path == communicationPath ? waiting : times[entry->second]) =
            Times{row.timeNs.value_or(0), row.backwardTimeNs.value_or(0)};
        if (row.path == communicationPath)
            rank.waitingNs = steadyTimeOf(row);
    }
    times.front() = Times{times.front().forwardNs - waiting.forwardNs, times.front().backwardNs - waiting.backwardNs};
    for (const Phase phase : {Phase::Optimizer, Phase::Data, Phase::Other}) {
        if (const std::int32_t module = moduleOfPhase(profile, phase); module >= 0)
            m_places[places[module]].phase = phase;
    }
    m_ranks.push_back(std::move(rank));
    Process &process = m_processes.emplace_back(figure(profile.run.worldSize));
    if (std::tm date{}; strptime(profile.run.date.c_str(), "%FT%TZ", &date) != nullptr)
        process.end = std::chrono::sys_seconds(std::chrono::seconds(timegm(&date)));
    if (process.end && profile.run.processSeconds != notMeasured)
        process.start = *process.end - std::chrono::seconds(profile.run.processSeconds);
}

// Down from the root, for as long as one child has most of the excess.
void RankTable::explain(Rank &rank, const std::vector<Times> &own, const std::vector<Times> &usual) const
{
    constexpr double leastShare = 0.6;
    const auto excessAt = [&](std::size_t place) {
        const Times times = place < own.size() ? own[place] : Times();
        return Times{times.forwardNs - usual[place].forwardNs, times.backwardNs - usual[place].backwardNs};
    };
    const auto wholeAt = [&](std::size_t place) { return excessAt(place).forwardNs + excessAt(place).backwardNs; };
    std::int32_t cause = 0;
    for (std::int32_t worst = 0; worst >= 0;) {
        cause = std::exchange(worst, -1);
        for (std::int32_t place = cause + 1; place < std::ssize(m_places); ++place) {
            const bool explains = static_cast<double>(wholeAt(place)) >= leastShare * static_cast<double>(wholeAt(0));
            if (m_places[place].parent == cause && explains && (worst < 0 || wholeAt(place) > wholeAt(worst)))
                worst = place;
        }
    }
    if (wholeAt(0) <= 0)
        return;
    rank.causePath = m_places[cause].path;
    rank.causePhase = excessAt(cause).backwardNs > excessAt(cause).forwardNs ? Phase::Backward : m_places[cause].phase;
    rank.lateNs = wholeAt(cause);
}

JobsRanks RankTable::rows() const
{
    constexpr std::chrono::minutes mostSkew(1); // of the machines' clocks
    const auto newest = std::ranges::max_element(m_processes, {}, &Process::end);
    std::vector<std::size_t> chosen;
    std::vector<std::string> others;
    for (std::size_t index = 0; const Process &process : m_processes) {
        // The ranks of one job run at the same time.
        const bool hadEnded = process.end && newest->start && *process.end + mostSkew < *newest->start;
        if (hadEnded || (newest->worldSize && process.worldSize != newest->worldSize))
            others.push_back(inQuotes(m_ranks[index++].file));
        else
            chosen.push_back(index++);
    }
    return {withStragglers(chosen),
            others.empty() ? ""
                           : std::format("{} of an earlier job {} left out: {}.", counted(others.size(), "file"),
                                         others.size() == 1 ? "is" : "are", shortened(joined(others, ", "), 300))};
}

std::vector<Rank> RankTable::withStragglers(const std::vector<std::size_t> &chosen) const
{
    constexpr double leastLeadPct = 10; // of an iteration
    std::vector<Rank> ranks(chosen.size());
    std::ranges::transform(chosen, ranks.begin(), [&](std::size_t index) { return m_ranks[index]; });
    std::vector<std::int64_t> waits;
    std::vector<std::int64_t> works;
    const auto isTimed = [](const Rank &rank) { return rank.waitingNs && rank.timeNs; };
    const auto workOf = [](const Rank &rank) { return rank.timeNs.value_or(0) - rank.waitingNs.value_or(0); };
    for (const Rank &rank : ranks) {
        if (isTimed(rank)) {
            waits.push_back(rank.waitingNs.value_or(0));
            works.push_back(workOf(rank));
        }
    }
    std::ranges::sort(waits);
    std::ranges::sort(works);
    for (Rank &rank : ranks) {
        if (!isTimed(rank) || waits.size() < 2)
            continue;
        const std::int64_t waitNs = rank.waitingNs.value_or(0);
        const std::int64_t leadNs =
            std::min(medianOfOthers(waits, waitNs) - waitNs, workOf(rank) - medianOfOthers(works, workOf(rank)));
        rank.isStraggler = percentOf(leadNs, rank.timeNs) >= leastLeadPct;
    }

    std::vector<Times> usual(m_places.size());
    for (std::size_t place = 0; place < usual.size(); ++place) {
        for (const auto phase : {&Times::forwardNs, &Times::backwardNs}) {
            std::vector<std::int64_t> values;
            for (std::size_t index = 0; index < ranks.size(); ++index) {
                if (!ranks[index].isStraggler)
                    values.push_back(place < m_times[chosen[index]].size() ? m_times[chosen[index]][place].*phase : 0);
            }
            usual[place].*phase = medianOf(values); // the rank that waits longest is never a straggler
        }
    }
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        if (ranks[index].isStraggler)
            explain(ranks[index], m_times[chosen[index]], usual);
    }
    std::ranges::stable_sort(ranks, {}, &Rank::number);
    return ranks;
}

std::string conclusionOf(const std::vector<Rank> &ranks)
{
    const auto twin = std::ranges::adjacent_find(
        ranks, [](const Rank &one, const Rank &next) { return one.number && one.number == next.number; });
    const std::string doubt =
        twin == ranks.end()
            ? ""
            : std::format(" {} appears twice, so these files are not all from one job.", nameOfRank(*twin));
    if (std::ranges::count_if(ranks, [](const Rank &rank) { return rank.waitingNs.has_value(); }) < 2)
        return "Fewer than two of these ranks have collectives, so Layerscope cannot tell which rank the others wait "
               "for."
               + doubt;
    const auto count = static_cast<std::size_t>(std::ranges::count_if(ranks, &Rank::isStraggler));
    if (count == 0)
        return "No rank delays the others by 10% of an iteration or more." + doubt;
    const Rank &worst =
        *std::ranges::max_element(ranks, {}, [](const Rank &rank) { return std::pair(rank.isStraggler, rank.lateNs); });
    std::string text =
        nameOfRank(worst) + (count == 1 ? " is the straggler" : std::format(" is the slowest of {} stragglers", count));
    if (worst.lateNs && worst.causePhase) {
        text += std::format(": it takes {} longer than the others in {}", formattedTime(*worst.lateNs),
                            worst.causePath.empty() ? "the whole model" : worst.causePath);
        text += worst.causePhase <= Phase::Backward ? std::format(", mostly {}", nameOf(*worst.causePhase)) : "";
    }
    return text + '.' + doubt;
}

} // namespace lscope
