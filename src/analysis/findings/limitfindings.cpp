#include "analysis/figures/ranges.h"
#include "analysis/figures/roofline.h"
#include "analysis/figures/rowsums.h"
#include "analysis/findings/findingparts.h"
#include "base/strings.h"

#include <format>
#include <map>
#include <regex>

namespace lscope {
namespace {

// Steps that have the same limit.
struct Group
{
    double ns = 0;
    double idealNs = 0;
    double bytes = 0;
    std::size_t count = 0;
    std::map<std::int32_t, double> nsByModule;

    void add(const Row &step)
    {
        const auto time = static_cast<double>(step.timeNs.value_or(0));
        ns += time;
        idealNs += static_cast<double>(idealTimeOf(step).value_or(0));
        bytes += static_cast<double>(step.movedBytes.value_or(0));
        ++count;
        nsByModule[step.subject.module] += time;
    }

    double efficiencyPct() const { return 100 * idealNs / ns; }
};

class LimitFinder
{
public:
    LimitFinder(const Views &views, const Summary &summary)
        : m_views(views)
        , m_summary(summary)
        , m_profile(views.profile())
        , m_steps(views.table(View::Calls)->rows)
        , m_iterations(m_profile.run.isRecording && !views.steps() ? iterationsOf(m_profile) : std::vector<StepSpan>())
    {
        constexpr std::int64_t longestSmallStepNs = 100'000;
        constexpr std::int64_t longestSmallGapNs = 1'000'000; // a longer one is Python's own work, or a wait
        for (const Row &step : m_steps) {
            if (!counts(step))
                continue;
            m_wholeNs += static_cast<double>(step.timeNs.value_or(0));
            const auto limit = limitOf(step);
            const bool isBetween =
                step.op == betweenOperators && !step.path.starts_with('(') && step.timeNs < longestSmallGapNs;
            if (limit == Limit::Compute)
                m_computing.add(step);
            else if (limit == Limit::Memory && step.macs > 0)
                m_reading.add(step);
            else if (isBetween || (limit == Limit::Overhead && step.timeNs < longestSmallStepNs))
                m_small.add(step);
        }
        m_decode = decode();
    }

    std::optional<Finding> memoryLimit() const
    {
        constexpr double leastShare = 0.3;
        constexpr double leastDecodePct = 15; // products with a vector reach less of the bandwidth than a copy does
        const Group &decoding = m_decode.reading;
        const bool isDecode = decoding.ns > m_reading.ns / 2 && decoding.ns >= leastShare * m_wholeNs
                              && decoding.efficiencyPct() >= leastDecodePct;
        if (!isDecode && m_reading.ns < leastShare * m_wholeNs)
            return std::nullopt;
        const std::string evidence =
            isDecode ? std::format("Decode is memory-bound: it reads {} for each {}, at {:.0f}% of {} bandwidth.",
                                   formatted(Unit::Bytes, decoding.bytes / m_decode.calls),
                                   m_decode.isBatched ? "batch of tokens" : "token", decoding.efficiencyPct(), owner())
                     : std::format("The {} are memory-bound: they move {}{}, at {:.0f}% of {} bandwidth.",
                                   productsOf(m_reading), formatted(Unit::Bytes, m_reading.bytes / passes()),
                                   eachPass(), m_reading.efficiencyPct(), owner());
        const Group &group = isDecode ? decoding : m_reading;
        return Finding{FindingKind::MemoryLimit, std::format("{} This work takes {}.", evidence, shareText(group)),
                       linksOf(group), "Smaller weights or a larger batch would help; more compute would not.",
                       gainOf(group.ns / 2)}; // with weights of half the size
    }

    // Prefill is one call among many, so the typical iteration says nothing of it.
    std::optional<Finding> prefill() const
    {
        if (m_decode.calls == 0)
            return std::nullopt;
        if (m_decode.prefill == nullptr) {
            if (m_profile.run.warmup <= 0 || m_views.steps())
                return std::nullopt;
            return Finding{FindingKind::Prefill,
                           "The recorded model calls are all decode: the prefill ran before them.",
                           {},
                           "To see the prefill, record without --last."};
        }
        Group whole;
        Group computing;
        for (const Row &step : stepsIn(*m_decode.prefill)) {
            whole.add(step);
            if (step.computeLimitedNs > step.memoryLimitedNs)
                computing.add(step);
        }
        const bool computes = computing.ns > whole.ns / 2;
        const std::string_view shapes = m_profile.text(m_decode.prefill->inputShapes);
        return Finding{FindingKind::Prefill,
                       std::format("Prefill of {} tokens takes {}, compared with {} for one decode call.{}",
                                   shapes.substr(0, shapes.find(',')), formatted(Unit::Nanoseconds, whole.ns),
                                   formatted(Unit::Nanoseconds, m_decode.ns / m_decode.calls),
                                   computes
                                       ? std::format(" Compute-bound matrix multiplications take {:.0f}% of the "
                                                     "prefill, at {:.0f}% of {} peak rate.",
                                                     100 * computing.ns / whole.ns, computing.efficiencyPct(), owner())
                                       : ""),
                       linksOf(whole),
                       computes ? (isOneOf(productTypesOf(m_profile).front(), "float32 float64")
                                       ? "A shorter prompt or lower precision would help."
                                       : "A shorter prompt would help.")
                                : std::format("Select its calls, {}..{}, to see where the time goes.",
                                              m_decode.prefill->steps.first + 1, m_decode.prefill->steps.end)};
    }

    std::optional<Finding> computeLimit() const
    {
        constexpr double leastShare = 0.4;
        if (m_computing.ns < leastShare * m_wholeNs)
            return std::nullopt;
        const bool isNarrow = !isOneOf(productTypesOf(m_profile).front(), "float32 float64");
        return Finding{FindingKind::ComputeLimit,
                       std::format("Compute-bound {} take {}, at {:.0f}% of {} peak rate.", productsOf(m_computing),
                                   shareText(m_computing), m_computing.efficiencyPct(), owner()),
                       linksOf(m_computing),
                       isNarrow ? "Once they reach the peak rate, only fewer MACs would help."
                       : m_profile.run.mode == Mode::Training
                           ? "Lower precision could raise that rate: try torch.autocast."
                       : m_profile.run.isRecording ? "Lower precision could raise that rate: try bfloat16 or float16."
                                                   : "Lower precision could raise that rate: run tune to try it."};
    }

    std::optional<Finding> overhead() const
    {
        constexpr double leastShare = 0.25;
        // On a GPU the findings about launches say the same.
        if (m_small.ns < leastShare * m_wholeNs || m_profile.run.device != "cpu")
            return std::nullopt;
        return Finding{FindingKind::Overhead,
                       std::format("{}{} take {}, which is mostly call overhead.",
                                   counted(std::llround(static_cast<double>(m_small.count) / passes()), "small call"),
                                   eachPass(), shareText(m_small)),
                       linksOf(m_small),
                       isCompiled() ? "Use a larger batch." : "Fuse them with torch.compile, or use a larger batch.",
                       gainOf(m_small.ns - m_small.idealNs)};
    }

    std::optional<Finding> slowType() const
    {
        const PeakRates &rates = m_profile.run.peakRates;
        const std::vector<std::string_view> types = productTypesOf(m_profile);
        const std::string reason = types.empty() ? "" : whyTypeIsSlow(rates, types.front());
        Group slowed;
        for (const Row &step : reason.empty() ? std::span<const Row>() : m_steps) {
            if (counts(step) && step.computeLimitedNs > 0 && limitOf(step) == Limit::Overhead)
                slowed.add(step);
        }
        if (slowed.ns < m_wholeNs / 4)
            return std::nullopt;
        return Finding{FindingKind::SlowType, std::format("{} The slow ones take {}.", reason, shareText(slowed)),
                       linksOf(slowed), "Use float32 on this device.", gainOf(slowed.ns - slowed.idealNs)};
    }

    // Large work that its kernel does badly. On a GPU the kernels alone count, since a gap is not their fault.
    std::optional<Finding> slowOperator(bool passesOverProducts) const
    {
        constexpr double leastShare = 0.04;
        constexpr double mostEfficiency = 0.25;
        const double shortestCallNs = m_profile.kernels.empty() ? 100'000 : 10'000;
        const auto nsOf = [](const Row &row) {
            return static_cast<double>(row.kernelTimeNs.value_or(row.timeNs.value_or(0)));
        };
        std::map<std::string_view, Slow> byOperator;
        for (const Row &row : m_views.table(View::Mixed)->rows) {
            const auto idealNs = static_cast<double>(idealTimeOf(row).value_or(0));
            if (idealNs == 0 || idealNs >= mostEfficiency * nsOf(row) || (passesOverProducts && row.macs > 0)
                || nsOf(row) < shortestCallNs * static_cast<double>(row.calls.value_or(1)))
                continue;
            Slow &slow = byOperator[row.op];
            slow.ns += nsOf(row);
            slow.idealNs += idealNs;
            slow.rows.push_back(&row);
        }
        const auto worst = std::ranges::max_element(
            byOperator, {}, [](const auto &entry) { return entry.second.ns - entry.second.idealNs; });
        const auto wholeNs = static_cast<double>(m_summary.rowsTimeNs.value_or(0));
        if (m_summary.wasBusy || worst == byOperator.end()
            || worst->second.ns - worst->second.idealNs < leastShare * wholeNs)
            return std::nullopt;
        auto &[op, slow] = *worst;
        std::ranges::stable_sort(slow.rows, std::ranges::greater(), [&](const Row *row) { return nsOf(*row); });
        const Row &first = *slow.rows.front();
        if (actionFor(first).empty())
            return std::nullopt;
        return Finding{FindingKind::SlowOperator,
                       std::format("{} takes {:.0f}% of the time ({}) in {}{}, where {} would allow {}.", op,
                                   100 * slow.ns / wholeNs, formatted(Unit::Nanoseconds, slow.ns), pathLabelOf(first),
                                   slow.rows.size() > 1 ? " and elsewhere" : "",
                                   first.macs > 0 ? "peak compute and memory bandwidth" : "memory bandwidth",
                                   formatted(Unit::Nanoseconds, slow.idealNs)),
                       linksTo(slow.rows, 3), actionFor(first), std::llround(slow.ns - slow.idealNs)};
    }

private:
    std::string_view productsOf(const Group &group) const
    {
        constexpr double negligible = 0.1;
        double macs = 0;
        double convolutionMacs = 0;
        for (const Operator &op : m_profile.operators) {
            if (op.macs > 0 && group.nsByModule.contains(m_profile.steps[op.step].module)) {
                macs += static_cast<double>(op.macs);
                convolutionMacs += isConvolution(m_profile.text(op.name)) ? static_cast<double>(op.macs) : 0;
            }
        }
        return convolutionMacs <= negligible * macs        ? "matrix multiplications"
               : convolutionMacs > (1 - negligible) * macs ? "convolutions"
                                                           : "convolutions and matrix multiplications";
    }

    struct Slow
    {
        double ns = 0;
        double idealNs = 0;
        Rows rows;
    };

    // The calls of a model on one token of each sequence.
    struct Decode
    {
        Group reading; // their products whose bytes take longer than their MACs, however far from that they are
        double calls = 0;
        double ns = 0;
        bool isBatched = false;
        const Range *prefill = nullptr; // the last call on longer sequences before them
    };

    std::string actionFor(const Row &row) const
    {
        const std::string_view name = unqualified(row.op);
        const bool isOneDimensional = contains(name, "1d");
        const bool isOnImages =
            isConvolution(name) || contains(name, "pool") || contains(name, "batch_norm") || contains(name, "upsample");
        if (isOnImages && !m_profile.run.channelsLast && !isOneDimensional)
            return "Try channels-last, which uses different kernels for this operator.";
        if (isOneOf(name, "cat stack clone contiguous copy_ to _to_copy reshape repeat repeat_interleave"))
            return "Avoid that copy, or keep its input contiguous.";
        if (row.macs <= 0)
            return isCompiled() ? "" : "Try torch.compile, which generates its own kernel for this operator.";
        return hasOddWidth(row) && !isOnImages
                   ? "Round its sizes up to multiples of 64, for which there are faster kernels."
                   : "Try a larger batch, which gives the kernel more work per call.";
    }

    // The last size of an operand or a result. The others are mostly the batch and the sequence.
    static bool hasOddWidth(const Row &row)
    {
        static const std::regex width("×([0-9]+)(,|$)");
        const std::string shapes =
            std::format("{}, {}", row.inputShapes.substr(0, 200), row.outputShapes.substr(0, 200));
        return std::any_of(
            std::sregex_iterator(shapes.begin(), shapes.end(), width), std::sregex_iterator(),
            [](const std::smatch &size) { return std::strtoll(size.str(1).c_str(), nullptr, 10) % 64 != 0; });
    }

    bool isCompiled() const
    {
        return std::ranges::any_of(m_profile.texts,
                                   [](const std::string &text) { return text.starts_with(compiledKernelPrefix); });
    }

    std::span<const Row> stepsIn(const Range &range) const
    {
        return m_steps.subspan(range.steps.first + 1, range.steps.end - range.steps.first);
    }

    Decode decode() const
    {
        static const std::regex tokens("^[0-9]+×([0-9]+)(,|$)");
        const auto embeds = [&](const Operator &op) { return contains(m_profile.text(op.name), "embedding"); };
        Decode found;
        for (const Range &range : m_profile.ranges) {
            if (range.kind != RangeKind::Call || range.steps.end == range.steps.first)
                continue;
            const auto steps = stepsIn(range);
            const std::string shapes(m_profile.text(range.inputShapes).substr(0, 40));
            std::smatch sizes;
            if (!steps.front().timeNs || !steps.back().timeNs || !counts(steps.front())
                || !std::regex_search(shapes, sizes, tokens)
                || std::ranges::none_of(operatorsIn(m_profile.operators, range.steps), embeds))
                continue;
            if (sizes[1] != "1") {
                found.prefill = found.calls == 0 ? &range : found.prefill;
                continue;
            }
            ++found.calls;
            found.isBatched |= !shapes.starts_with("1×");
            for (const Row &step : steps) {
                found.ns += static_cast<double>(step.timeNs.value_or(0));
                if (step.macs > 0 && step.memoryLimitedNs > step.computeLimitedNs)
                    found.reading.add(step);
            }
        }
        return found.calls > 1 ? found : Decode();
    }

    // As in the summary, what lies outside a recording's iterations is left out.
    bool counts(const Row &step) const
    {
        const auto index = static_cast<std::int32_t>(&step - m_steps.data()) - 1;
        const auto iteration = std::ranges::upper_bound(m_iterations, index, {}, &StepSpan::end);
        return m_iterations.empty() || (iteration != m_iterations.end() && iteration->contains(index));
    }

    double passes() const { return std::max(static_cast<double>(m_iterations.size()), 1.0); }

    std::string eachPass() const { return passes() > 1 ? " in each iteration" : ""; }
    std::string owner() const
    {
        const std::string &gpu = m_profile.run.peakRates.publishedFor;
        return gpu.empty() ? "this machine's" : std::format("the {}'s published", gpu);
    }

    std::string shareText(const Group &group) const
    {
        return std::format("{:.0f}% of the time", 100 * group.ns / m_wholeNs);
    }
    Figure gainOf(double ns) const { return partOf(m_summary.rowsTimeNs, ns / m_wholeNs); }

    std::vector<Finding::Link> linksOf(const Group &group) const
    {
        return linksTo(rankedTreeRows(m_views, group.nsByModule), 3);
    }

    const Views &m_views;
    const Summary &m_summary;
    const Profile &m_profile;
    std::span<const Row> m_steps;
    std::vector<StepSpan> m_iterations; // of a whole recording
    double m_wholeNs = 1;               // so that no share divides by zero
    Group m_computing, m_reading, m_small;
    Decode m_decode;
};

} // namespace

std::vector<Finding> findingsOfLimits(const Views &views, const Summary &summary)
{
    if (!views.profile().run.peakRates.areKnown() || summary.rowsTimeNs <= 0)
        return {};
    const LimitFinder finder(views, summary);
    const std::optional<Finding> slowType = finder.slowType();
    const std::optional<Finding> memoryLimit = finder.memoryLimit();
    std::vector<Finding> findings;
    for (const auto &finding : {slowType, finder.slowOperator(slowType || memoryLimit), memoryLimit, finder.prefill(),
                                finder.computeLimit(), finder.overhead()}) {
        if (finding)
            findings.push_back(*finding);
    }
    return findings;
}

} // namespace lscope
