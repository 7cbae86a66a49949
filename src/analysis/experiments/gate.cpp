#include "analysis/experiments/gate.h"

#include "analysis/tables/summary.h"
#include "base/error.h"
#include "base/strings.h"

#include <cmath>
#include <format>

namespace lscope {
namespace {

struct CostInfo
{
    std::string_view noun;
    Unit unit = Unit::Bytes;
};

CostInfo costInfoOf(Cost cost)
{
    return std::array{CostInfo{"Time", Unit::Nanoseconds}, CostInfo{"Peak memory", Unit::Bytes},
                      CostInfo{"Total MACs", Unit::Macs}}
        .at(static_cast<std::size_t>(cost));
}

// "+12.0 MiB (4.00 MiB → 16.0 MiB)". The difference shows even where the two round alike.
std::string riseText(Unit unit, std::int64_t before, std::int64_t after)
{
    const auto text = [unit](std::int64_t amount) { return formatted(unit, static_cast<double>(amount)); };
    return std::format("{}{} ({} → {})", after < before ? "−" : "+", text(std::abs(after - before)), text(before),
                       text(after));
}

class GateJudge
{
public:
    GateJudge(const Comparison &comparison, bool wasTimedInTurn)
        : m_comparison(comparison)
        , m_wasTimedInTurn(wasTimedInTurn)
    {}

    GateResult judge(const Gate &gate)
    {
        checkFinished(m_comparison.before, "the baseline");
        if (gate.contains(Cost::Peak) && m_comparison.after.profile().run.outcome == Outcome::OutOfMemory) {
            m_result.breaches.emplace_back("Peak memory is above its limit: the later run ran out of memory.");
            addGrowth(Cost::Peak);
            return m_result;
        }
        checkFinished(m_comparison.after, "the later run");
        for (const auto &[cost, limitPct] : gate)
            judge(cost, limitPct);
        return m_result;
    }

private:
    static void checkFinished(const Views &views, std::string_view side)
    {
        const Run &run = views.profile().run;
        if (run.outcome != Outcome::Done) {
            throw Error(
                std::format("The gate cannot judge {}, because it did not finish ({}).", side, nameOf(run.outcome)),
                "Measure it again.");
        }
    }

    std::pair<Figure, Figure> figuresOf(Cost cost)
    {
        if (cost == Cost::Time)
            return {m_comparison.beforeTimeNs, m_comparison.afterTimeNs};
        if (cost == Cost::Peak)
            return {m_comparison.beforePeakBytes, m_comparison.afterPeakBytes};
        const Summary before = summaryOf(m_comparison.before);
        const Summary after = summaryOf(m_comparison.after);
        if (before.hasUncountedMacs || after.hasUncountedMacs)
            m_result.notes.emplace_back("Some operators have no formula for their MACs, so the gate leaves them out.");
        return {before.totalMacs, after.totalMacs};
    }

    void judge(Cost cost, double limitPct)
    {
        const auto [before, after] = figuresOf(cost);
        const std::int64_t least = cost == Cost::Time ? 1 : 0;
        if (!before || !after || std::min(*before, *after) < least) {
            const Views &side = before >= least ? m_comparison.after : m_comparison.before;
            throw Error(std::format("The gate cannot judge {}, because {} has no such figure.", nameOf(cost),
                                    before >= least ? "the later run" : "the baseline"),
                        side.profile().run.dryRun ? "A dry run measures no time, so give limits for peak and macs."
                                                  : "Leave that limit out, or measure it again.");
        }
        const std::optional<double> change = changePct(before, after); // none if it rose from nothing
        const bool isAbove = static_cast<double>(*after - *before) * 100 > limitPct * static_cast<double>(*before);
        const bool isPaired = cost == Cost::Time && m_wasTimedInTurn && m_comparison.paired;
        if (isPaired ? !isIntervalAbove(limitPct) : !isAbove || (cost == Cost::Time && isNoise(limitPct)))
            return;
        const CostInfo info = costInfoOf(cost);
        const std::string rise =
            isPaired
                ? formatted(Unit::Change, m_comparison.paired.value_or(PairedChange()).lowPct.value_or(0)) + " at least"
                : (change ? formatted(Unit::Change, *change) + ", or " : "") + riseText(info.unit, *before, *after);
        m_result.breaches.push_back(
            std::format("{} changed by {}, which is above the limit of {}%.", info.noun, rise, limitPct));
        addGrowth(cost);
    }

    bool isIntervalAbove(double limitPct)
    {
        const PairedChange paired = m_comparison.paired.value_or(PairedChange());
        if (!paired.lowPct)
            throw Error("The gate cannot judge so few passes.", "Ask for three iterations or more.");
        if (*paired.lowPct <= limitPct && paired.highPct > limitPct) {
            m_result.notes.push_back(
                std::format("The interval reaches above {}%, but does not lie above it, so the gate holds.", limitPct));
        }
        return *paired.lowPct > limitPct;
    }

    bool isNoise(double limitPct)
    {
        if (m_comparison.verdict != Verdict::Same)
            return false;
        m_result.notes.push_back(std::format(
            "The change is above {}%, but these two runs can differ by {:.0f}% from noise alone, so the gate holds.",
            limitPct, m_comparison.thresholdPct));
        return true;
    }

    void addGrowth(Cost cost)
    {
        constexpr std::size_t mostRows = 5;
        const std::vector<Growth> growths = growthOf(cost, m_comparison.before, m_comparison.after);
        for (const Growth &growth : std::span(growths).first(std::min(growths.size(), mostRows))) {
            if (growth.after - growth.before < (growths.front().after - growths.front().before) / 50)
                break;
            m_result.breaches.push_back(printable(
                std::format("  {}: {}{}", growth.layer, riseText(costInfoOf(cost).unit, growth.before, growth.after),
                            growth.lines.empty() ? "" : " at " + joined(growth.lines, " and "))));
        }
    }

    const Comparison &m_comparison;
    bool m_wasTimedInTurn;
    GateResult m_result;
};

} // namespace

Gate parseGate(std::string_view text)
{
    constexpr const char *hint = "Write limits in percent, such as peak=2,macs=0,time=10.";
    // "2,5" is a number with a decimal comma, so a comma separates only where a name follows.
    std::vector<std::string> limits;
    for (const std::string_view part : split(text, ',')) {
        if (limits.empty() || contains(part, "="))
            limits.emplace_back(part);
        else if (!trimmed(part).empty())
            limits.back() += ',' + std::string(part);
    }
    Gate gate;
    for (const std::string_view limit : limits) {
        const std::size_t equals = limit.find('=');
        const bool isNamed = equals != std::string_view::npos;
        const std::string_view name = isNamed ? trimmed(limit.substr(0, equals)) : nameOf(Cost::Time);
        const std::string_view amount = trimmed(limit.substr(isNamed ? equals + 1 : 0));
        const std::optional<Cost> cost = fromName<Cost>(lowered(name));
        const std::optional<double> percent = parseQuantity(Unit::Percent, amount);
        if (!cost)
            throw Error::usage(std::format("There is no limit called {}.", inQuotes(name)), hint);
        if (!percent)
            throw Error::usage(std::format("The limit {} is not a percentage such as 10.", inQuotes(amount)), hint);
        if (!gate.emplace(*cost, *percent).second)
            throw Error::usage(std::format("There are two limits for {}.", nameOf(*cost)), hint);
    }
    if (gate.empty())
        throw Error::usage("The gate has no limit.", hint);
    return gate;
}

GateResult judge(const Gate &gate, const Comparison &comparison, bool wasTimedInTurn)
{
    return GateJudge(comparison, wasTimedInTurn).judge(gate);
}

} // namespace lscope
