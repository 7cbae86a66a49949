#include "analysis/experiments/pairs.h"

#include "analysis/figures/load.h"

#include <cmath>

namespace lscope {
namespace {

// Each side has its own copy of the weights, and where those happen to lie moves its time however often it runs.
constexpr double wholePlacement = 0.015;
constexpr double rowPlacement = 0.08;
constexpr double placementNsPerStep = 300;

double asPct(double logRatio)
{
    return 100 * std::expm1(logRatio);
}

// The interval is between two of the sorted ratios, which holds for noise of any shape. `deviations` of 1.96 make it
// 95%.
PairedChange changeFrom(std::vector<double> logRatios, double deviations, double allowance)
{
    constexpr std::size_t fewestPairs = 3;
    constexpr double fewPairsAllowance = 0.1;
    if (logRatios.empty())
        return {};
    PairedChange change{.pct = asPct(medianOf(logRatios)), .pairCount = logRatios.size()};
    if (logRatios.size() < fewestPairs)
        return change;
    std::ranges::sort(logRatios);
    const auto count = static_cast<double>(logRatios.size());
    const double rank = std::floor((count - deviations * std::sqrt(count) + 1) / 2);
    const auto index = static_cast<std::size_t>(std::max(rank, 1.0)) - 1;
    allowance += rank < 1 ? fewPairsAllowance : 0;
    change.lowPct = asPct(logRatios[index] - allowance);
    change.highPct = asPct(logRatios[logRatios.size() - 1 - index] + allowance);
    change.allowance = allowance;
    return change;
}

double logRatioOf(std::int64_t beforeNs, std::int64_t afterNs)
{
    return std::log(static_cast<double>(afterNs) / static_cast<double>(beforeNs));
}

Passes plainPassesOf(const Profile &profile)
{
    return {profile.plainPassNs, profile.preemptions.plainWaitNs,
            profile.run.device == "cpu" && profile.run.threads == 1};
}

} // namespace

Verdict PairedChange::verdict() const
{
    return lowPct.value_or(0) > 0 ? Verdict::Slower : highPct.value_or(0) < 0 ? Verdict::Faster : Verdict::Same;
}

bool PairedChange::isInDoubt() const
{
    return verdict() == Verdict::Same && std::abs(std::log1p(pct / 100)) > allowance;
}

bool PairedChange::isTight() const
{
    constexpr double tightHalfWidth = 0.008;
    constexpr double largeChange = 0.25;
    if (!lowPct || !highPct)
        return false;
    const double size = std::abs(std::log1p(pct / 100));
    const double halfWidth = (std::log1p(*highPct / 100) - std::log1p(*lowPct / 100)) / 2 - allowance;
    return pairCount >= (size > largeChange ? 8U : 20U) && halfWidth <= std::max(tightHalfWidth, size / 20);
}

PairedChange pairedChange(const Passes &before, const Passes &after)
{
    constexpr std::size_t fewestCleanPairs = 8;
    const auto ownNs = [](const Passes &side, std::size_t pass) {
        const std::int64_t waitNs = pass < side.waitNs.size() ? side.waitNs[pass] : 0;
        return side.ns[pass] - (side.hasOneThread && waitNs > 0 && waitNs < side.ns[pass] ? waitNs : 0);
    };
    std::vector<double> all;
    std::vector<double> clean;
    for (std::size_t pass = 0; pass < std::min(before.ns.size(), after.ns.size()); ++pass) {
        if (before.ns[pass] <= 0 || after.ns[pass] <= 0)
            continue;
        all.push_back(logRatioOf(ownNs(before, pass), ownNs(after, pass)));
        if (!isDisturbedAt(pass, before.ns, before.waitNs) && !isDisturbedAt(pass, after.ns, after.waitNs))
            clean.push_back(all.back());
    }
    return changeFrom(clean.size() >= std::max(fewestCleanPairs, all.size() / 10) ? clean : all, 1.96, wholePlacement);
}

PairedChange pairedTurns(std::span<const std::int64_t> beforeNs, std::span<const std::int64_t> afterNs, int starts,
                         bool ranTogether)
{
    constexpr double processPlacement = 0.04; // two processes differ by more than two copies in one
    constexpr double drift = 0.05;
    std::vector<double> logRatios;
    for (std::size_t turn = 0; turn < std::min(beforeNs.size(), afterNs.size()); ++turn) {
        if (beforeNs[turn] > 0 && afterNs[turn] > 0)
            logRatios.push_back(logRatioOf(beforeNs[turn], afterNs[turn]));
    }
    const double placement = processPlacement / std::sqrt(std::clamp(starts, 1, 4));
    const double deviations = starts > 1 ? 2.4 : 1.96; // each start is another chance of a false verdict
    return changeFrom(std::move(logRatios), deviations, placement + (ranTogether ? 0 : drift));
}

bool isFarSlower(const Profile &before, const Profile &after)
{
    return percentOf(plainPassOf(after).median, plainPassOf(before).median) > 200 && !loadOf(after).isBusy;
}

bool wereMeasuredInTurn(const Profile &before, const Profile &after)
{
    if (before.run.pairing.empty() || before.run.pairing != after.run.pairing)
        return false;
    return before.run.isRecording || after.run.isRecording ? !before.run.turnsNs.empty() && !after.run.turnsNs.empty()
                                                           : before.iterations() == after.iterations();
}

PairedChange pairedChange(const Profile &before, const Profile &after)
{
    if (before.run.isRecording)
        return pairedTurns(before.run.turnsNs, after.run.turnsNs, before.run.turnStarts, before.run.tookTurnsTogether);
    return pairedChange(plainPassesOf(before), plainPassesOf(after));
}

RowPairs::Sums::Sums(const Table &tree)
    : tree(tree)
    , ns(tree.rows.size(), tree.profile->iterations())
    , steps(stepCountsOf(tree))
{
    const Profile &profile = *tree.profile;
    for (std::size_t step = tree.firstItem; const std::int32_t row : tree.rowOfItem) {
        for (std::size_t pass = 0; pass < profile.iterations(); ++pass)
            ns.addTo(row, pass, profile.stepTimes.ns[pass * profile.steps.size() + step]);
        ++step;
    }
    for (std::size_t row = tree.rows.size(); row-- > 1;)
        ns.addTo((*tree.modules)[row].parent, ns.of(row));
}

RowPairs::RowPairs(const Table &before, const Table &after)
    : m_before(before)
    , m_after(after)
{}

std::optional<PairedChange> RowPairs::changeOf(const Row &before, const Row &after) const
{
    const std::size_t rowBefore = &before - m_before.tree.rows.data();
    const std::size_t rowAfter = &after - m_after.tree.rows.data();
    const auto was = m_before.ns.of(rowBefore);
    const auto is = m_after.ns.of(rowAfter);
    std::vector<double> logRatios;
    for (std::size_t pass = 0; pass < std::min(was.size(), is.size()); ++pass) {
        if (was[pass] > 0 && is[pass] > 0)
            logRatios.push_back(logRatioOf(was[pass], is[pass]));
    }
    if (logRatios.empty())
        return std::nullopt;
    const auto shorterNs = static_cast<double>(std::min(steadyTimeOf(before), steadyTimeOf(after)).value_or(0));
    const auto steps = static_cast<double>(std::max(m_before.steps[rowBefore], m_after.steps[rowAfter]));
    return changeFrom(std::move(logRatios), 3.3,
                      rowPlacement + std::log1p(placementNsPerStep * steps / std::max(shorterNs, 1.0)));
}

} // namespace lscope
