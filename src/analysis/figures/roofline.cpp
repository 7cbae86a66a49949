#include "analysis/figures/roofline.h"

#include "base/strings.h"
#include "base/units.h"

#include <cmath>
#include <format>
#include <map>

namespace lscope {
namespace {

// Views, bookkeeping, and writes to a part of a tensor whose size the operands do not tell.
constexpr std::string_view touchingNothing =
    "view view_as _unsafe_view _reshape_alias t t_ transpose transpose_ permute movedim swapaxes numpy_T mT expand "
    "moveaxis swapdims adjoint mH matrix_H conj _conj hsplit vsplit dsplit atleast_1d atleast_2d atleast_3d meshgrid "
    "expand_as broadcast_to broadcast_tensors squeeze squeeze_ unsqueeze unsqueeze_ select slice narrow split "
    "split_with_sizes tensor_split unsafe_split chunk unsafe_chunk unbind unflatten unfold diagonal as_strided "
    "as_strided_ alias detach detach_ view_as_real view_as_complex real imag lift_fresh resolve_conj resolve_neg "
    "empty empty_like empty_strided new_empty new_empty_strided resize_ set_ requires_grad_ record_stream "
    "result_type _assert_tensor_metadata dropout_ index_put_ _index_put_impl_ index_copy_ index_add_ index_fill_ "
    "scatter_ scatter_add_ scatter_reduce_";
constexpr std::string_view copyingAtTimes =
    "contiguous to type_as reshape reshape_as flatten ravel dropout feature_dropout alpha_dropout pin_memory pad";
constexpr std::string_view readingLittle =
    "embedding embedding_bag _embedding_bag index index_select gather take take_along_dim masked_select "
    "grid_sampler nll_loss nll_loss_nd nll_loss_forward zeros_like ones_like full_like rand_like randn_like "
    "new_zeros new_ones new_full";

} // namespace

bool isConvolution(std::string_view operatorName)
{
    return contains(unqualified(operatorName), "conv");
}

Roofline::Roofline(const Profile &profile)
    : m_profile(profile)
    , m_traffic(profile.texts.size())
{
    for (const auto *operators : {&profile.operators, &profile.backwardOperators}) {
        for (const Operator &op : *operators) {
            if (m_traffic[op.name] == Traffic::Unseen)
                m_traffic[op.name] = trafficOf(profile.text(op.name));
        }
    }
}

Roofline::Traffic Roofline::trafficOf(std::string_view operatorName)
{
    const std::string_view space = operatorName.substr(0, operatorName.find("::"));
    const std::string_view name = unqualified(operatorName);
    if (contains(space, "c10d"))
        return Traffic::Elsewhere;
    if (isOneOf(space, "prim profiler") || (space == "aten" && isOneOf(name, touchingNothing)))
        return Traffic::None;
    // Another's operator may be handed a whole cache, and read a sliver of it.
    if (!isOneOf(space, "aten quantized"))
        return Traffic::Unknown;
    return isOneOf(name, copyingAtTimes)  ? Traffic::BothIfItCopies
           : isOneOf(name, readingLittle) ? Traffic::Outputs
           : name.ends_with('_')          ? Traffic::Inputs
                                          : Traffic::Both;
}

Figure Roofline::movedBytesOf(const Operator &op) const
{
    const Traffic traffic = m_traffic[op.name];
    // A trace has few results. Leaving them out keeps the ideal time a lower bound.
    const std::int64_t inputs = figure(op.tensors.inputBytes).value_or(0);
    const std::int64_t outputs = figure(op.tensors.outputBytes).value_or(0);
    if (op.macs > 0)
        return op.macBytes > 0 ? op.macBytes : inputs;
    if (op.kernelNs == 0) // on a GPU, it ran nothing
        return 0;
    switch (traffic) {
    case Traffic::None:
        return 0;
    case Traffic::Inputs:
        return inputs;
    case Traffic::Outputs:
        return outputs;
    case Traffic::Both:
        return inputs + outputs;
    case Traffic::BothIfItCopies:
        return op.memory.layerBytes > 0 ? std::min(inputs, op.memory.layerBytes) + op.memory.layerBytes : 0;
    default:
        return {};
    }
}

std::int64_t Roofline::workingSetOf(const Operator &op) const
{
    return std::max(movedBytesOf(op).value_or(0), op.macs > 0 ? m_profile.modules.front().paramBytes : 0);
}

// A narrow type that the device lacks is no limit of the device's: it could compute in float32.
double Roofline::macsPerSecondFor(const Operator &op) const
{
    const auto rateIn = [&](std::string_view type) {
        const ProductRate *rate = m_profile.run.peakRates.rateOf(type);
        return !rate ? 0 : isConvolution(m_profile.text(op.name)) ? rate->best() : rate->matrixMacsPerSecond;
    };
    const std::string_view type = m_profile.text(op.macType);
    const double own = rateIn(type);
    return own == 0 || type == "float64" || type == "float32" ? own : std::max(own, rateIn("float32"));
}

void Roofline::addTo(Row &row, const Operator &op) const
{
    constexpr double longestNs = 1e18;
    const PeakRates &rates = m_profile.run.peakRates;
    if (!rates.areKnown() || m_traffic[op.name] == Traffic::Elsewhere)
        return;
    const Figure bytes = movedBytesOf(op);
    const double macsPerSecond = op.macs > 0 ? macsPerSecondFor(op) : 1;
    if (!bytes || op.macs == notMeasured || macsPerSecond == 0) {
        row.hasUnratedWork = true;
        return;
    }
    const double computeNs = 1e9 * static_cast<double>(op.macs - std::min(op.maskedMacs, op.macs)) / macsPerSecond;
    const double memoryNs = 1e9 * static_cast<double>(*bytes) / rates.bytesPerSecondFor(workingSetOf(op));
    const std::int64_t ns = std::llround(std::min(std::max(computeNs, memoryNs), longestNs));
    add(row.computeLimitedNs, computeNs > memoryNs ? ns : 0);
    add(row.memoryLimitedNs, computeNs > memoryNs ? 0 : ns);
    add(row.movedBytes, bytes);
}

Figure idealTimeOf(const Row &row)
{
    Figure ns = row.computeLimitedNs;
    add(ns, row.memoryLimitedNs);
    return row.hasUnratedWork ? Figure() : ns;
}

std::optional<double> efficiencyPctOf(const Row &row)
{
    return percentOf(idealTimeOf(row), row.timeNs);
}

std::optional<Limit> limitOf(const Row &row)
{
    constexpr double leastExplainedPct = 25;
    const auto efficiency = efficiencyPctOf(row);
    if (!efficiency)
        return std::nullopt;
    return *efficiency < leastExplainedPct              ? Limit::Overhead
           : row.computeLimitedNs > row.memoryLimitedNs ? Limit::Compute
                                                        : Limit::Memory;
}

std::vector<std::string_view> productTypesOf(const Profile &profile)
{
    std::map<TextId, double> macs;
    for (const auto *operators : {&profile.operators, &profile.backwardOperators}) {
        for (const Operator &op : *operators) {
            if (op.macs > 0 && op.macType != 0)
                macs[op.macType] += static_cast<double>(op.macs);
        }
    }
    std::vector<std::pair<TextId, double>> ranked(macs.begin(), macs.end());
    std::ranges::stable_sort(ranked, std::ranges::greater(), [](const auto &entry) { return entry.second; });
    std::vector<std::string_view> types(ranked.size());
    std::ranges::transform(ranked, types.begin(), [&](const auto &entry) { return profile.text(entry.first); });
    return types;
}

std::string whyTypeIsSlow(const PeakRates &rates, std::string_view type)
{
    constexpr double mostShare = 0.5;
    const ProductRate *own = rates.rateOf(type);
    const ProductRate *wide = rates.rateOf("float32");
    if (!own || !wide || type == "float64" || own->matrixMacsPerSecond > mostShare * wide->matrixMacsPerSecond)
        return {};
    return std::format(
        "This device has no fast {} matrix multiplications: they reach {}MAC/s, while float32 reaches {}MAC/s.", type,
        formatted(Unit::Macs, own->matrixMacsPerSecond), formatted(Unit::Macs, wide->matrixMacsPerSecond));
}

std::string sourceOf(const PeakRates &rates)
{
    return !rates.areKnown() ? "" : rates.publishedFor.empty() ? "measured" : "published for the " + rates.publishedFor;
}

} // namespace lscope
