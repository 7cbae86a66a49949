#include "analysis/tables/columns.h"

#include "analysis/experiments/comparison.h"
#include "analysis/figures/blocks.h"
#include "analysis/figures/ranges.h"
#include "analysis/figures/roofline.h"
#include "analysis/tables/foldedtable.h"
#include "analysis/tables/lineviews.h"
#include "base/error.h"
#include "base/strings.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace lscope {
namespace {

constexpr unsigned bit(View view)
{
    return 1U << static_cast<unsigned>(view);
}

constexpr unsigned calls = bit(View::Calls);
constexpr unsigned tree = bit(View::Tree);
constexpr unsigned layers = bit(View::Layers);
constexpr unsigned types = bit(View::Types);
constexpr unsigned ops = bit(View::Operators);
constexpr unsigned mixed = bit(View::Mixed);
constexpr unsigned peak = bit(View::Peak);
constexpr unsigned owners = bit(View::Owners);
constexpr unsigned blocks = peak | owners;
constexpr unsigned ranges = bit(View::Ranges);
constexpr unsigned lines = bit(View::Lines);
constexpr unsigned loader = bit(View::Loader);
constexpr unsigned functions = bit(View::Functions) | loader;
constexpr unsigned code = lines | functions;
constexpr unsigned compared = bit(View::Compare);
constexpr unsigned all = calls | tree | layers | types | ops | mixed;
constexpr unsigned byModule = calls | tree | layers;
constexpr unsigned withoutChildren = layers | types; // whose rows have a module's name, but only its own figures

template<auto Member>
Cell field(const Row &row)
{
    return toCell(row.*Member);
}

// Outside the tree every figure is a row's own.
template<auto Self, auto Whole>
Cell own(const Row &row)
{
    return toCell(row.subject.kind == Subject::Kind::Module ? row.*Self : row.*Whole);
}

template<auto Member>
Cell ofBlock(const Row &row)
{
    if constexpr (requires { (row.block->*Member).has_value(); })
        return toCell(row.block->*Member);
    else
        return row.block->*Member;
}

// A mean of counts is whole unless the iterations differ.
Cell meanCount(std::optional<double> mean)
{
    return mean && *mean == std::round(*mean) ? Cell(std::int64_t{std::llround(*mean)}) : toCell(mean);
}

std::string meanCountLabel(std::optional<double> mean)
{
    return mean && *mean < 10 ? std::format("{:.2g}", *mean) : displayText(toCell(mean), Unit::Number);
}

template<auto Side, auto Member>
Figure figureOn(const Row &row)
{
    const Row *side = row.change->*Side;
    return side ? side->*Member : Figure();
}

template<auto Member>
Cell before(const Row &row)
{
    return toCell(figureOn<&Change::before, Member>(row));
}

template<auto Member>
Cell after(const Row &row)
{
    return toCell(figureOn<&Change::after, Member>(row));
}

template<auto Member>
Cell change(const Row &row)
{
    return toCell(changePct(figureOn<&Change::before, Member>(row), figureOn<&Change::after, Member>(row)));
}

Cell timeChange(const Row &row)
{
    const auto &paired = row.change->paired; // which covers both phases
    return paired && !row.backwardTimeNs ? Cell(paired->pct) : change<&Row::timeNs>(row);
}

template<auto End>
Cell ofInterval(const Row &row)
{
    const auto &paired = row.change->paired;
    return paired ? toCell((*paired).*End) : Cell();
}

Cell totalTimeChange(const Row &row)
{
    const auto &paired = row.change->paired;
    return paired && !row.change->isPairedApart ? Cell(paired->pct) : change<&Row::totalTimeNs>(row);
}

Cell timeSaved(const Row &row)
{
    Figure saved = figureOn<&Change::before, &Row::totalTimeNs>(row);
    if (const Figure now = figureOn<&Change::after, &Row::totalTimeNs>(row))
        add(saved, -*now);
    return toCell(saved);
}

std::string layerLabel(const Row &row)
{
    return pathLabelOf(row) + (row.leavesOutChildren ? " (self)" : "");
}

std::string typeLabel(const Row &row)
{
    return std::string(row.type) + (row.leavesOutChildren && row.subject.kind == Subject::Kind::Type ? " (self)" : "");
}

std::string lastUserLabel(const Row &row)
{
    const BlockFigures &block = *row.block;
    if (!block.lastUsePath)
        return {};
    return labelOf({.path = *block.lastUsePath, .op = block.lastUseOp, .phase = nameOf(block.lastUsePhase)});
}

std::string macsLabel(const Row &row)
{
    const std::string text = displayText(toCell(row.macs), Unit::Macs);
    return row.hasUncountedMacs && !text.empty() ? "≥ " + text : text;
}

std::string backwardMacsLabel(const Row &row)
{
    return macsLabel({.macs = row.backwardMacs, .hasUncountedMacs = row.hasUncountedBackwardMacs});
}

std::string totalMacsLabel(const Row &row)
{
    return macsLabel({.macs = row.totalMacs, .hasUncountedMacs = row.hasUncountedMacs || row.hasUncountedBackwardMacs});
}

Cell macsPer(const Row &row, Figure amount, double factor)
{
    if (row.hasUncountedMacs || !row.macs || *row.macs == 0 || !amount || *amount == 0)
        return {};
    return factor * static_cast<double>(*row.macs) / static_cast<double>(*amount);
}

// clang-format off
constexpr auto columns = std::to_array<Column>({
    {.name = "no", .title = "No.", .unit = Unit::Number, .read = field<&Row::no>, .views = calls, .shownIn = calls,
     .help = "The call's position in the pass. Row 0 is the state before the first call."},
    {.name = "phase", .title = "Phase", .read = field<&Row::phase>, .views = calls, .shownIn = calls, .priority = 2,
     .help = "One of forward, backward (autograd's work for the same layer or operator), optimizer, data or other."},
    {.name = "kind", .title = "Kind", .read = field<&Row::type>, .views = ranges, .shownIn = ranges,
     .help = "An iteration, a model call, a backward pass, an optimiser step, a wait for data, or a range that you named."},
    {.name = "name", .title = "Name", .read = field<&Row::op>, .views = ranges, .shownIn = ranges,
     .help = "The iteration's number, the model, the optimiser, or the name given to record_function."},
    {.name = "first_no", .title = "First call", .unit = Unit::Number, .read = [](const Row &row) { return Cell(std::int64_t{row.range->steps.first} + 1); }, .views = ranges, .shownIn = ranges,
     .help = "The number of the range's first call."},
    {.name = "last_no", .title = "Last call", .unit = Unit::Number, .read = [](const Row &row) { return Cell(std::int64_t{row.range->steps.end}); }, .views = ranges, .shownIn = ranges,
     .help = "The number of the range's last call."},
    {.name = "bytes", .title = "Size", .unit = Unit::Bytes, .read = ofBlock<&BlockFigures::bytes>, .views = blocks, .shownIn = blocks, .hasBar = true,
     .help = "The size of the memory block, or of all of an owner's blocks. The rows add up to all tensor memory at that moment."},
    {.name = "kind", .title = "Kind", .read = [](const Row &row) { return toCell(nameOf(row.block->kind)); }, .views = blocks, .shownIn = blocks,
     .help = "Weights (including buffers), input, activation (outlives its forward call), gradient (outlives its backward call), scratch (freed by the call that allocated it), optimiser state, or other (no known owner)."},
    {.name = "path", .title = "Made by", .read = field<&Row::path>, .label = labelOf, .views = blocks, .shownIn = blocks,
     .help = "The layer that allocated the block, or that owns the weights."},
    {.name = "blocks", .title = "Blocks", .unit = Unit::Number, .read = ofBlock<&BlockFigures::blockCount>, .views = owners, .shownIn = owners, .priority = 1,
     .help = "How many memory blocks of this kind the owner holds."},
    {.name = "last_use_path", .title = "Last needed by", .read = ofBlock<&BlockFigures::lastUsePath>, .label = lastUserLabel, .views = blocks, .shownIn = blocks,
     .help = "The last layer to need the block. Empty if no call uses it, as with the model's output."},
    {.name = "alive_steps", .title = "Calls alive", .unit = Unit::Number, .read = ofBlock<&BlockFigures::aliveSteps>, .views = blocks, .shownIn = blocks, .priority = 2,
     .help = "How many calls the block stays allocated for (the longest, if there are several). The bar shows when in the pass, and the line marks the selected moment."},
    {.name = "content", .title = "Content", .read = ofBlock<&BlockFigures::content>, .views = blocks, .shownIn = blocks, .priority = 3,
     .help = "The first tensor that was seen in the block. Empty for an operator's internal memory."},
    {.name = "bytes_pct", .title = "Share", .unit = Unit::Percent, .read = ofBlock<&BlockFigures::sharePct>, .views = blocks, .shownIn = blocks, .priority = 4,
     .help = "Share of all tensor memory at that moment."},
    {.name = "no", .title = "Made in call", .unit = Unit::Number, .read = field<&Row::no>, .views = peak,
     .help = "The call that allocated the block, or 0 for weights, inputs and optimiser state."},
    {.name = "last_use_no", .title = "Last needed in call", .unit = Unit::Number, .read = ofBlock<&BlockFigures::lastUseNo>, .views = peak,
     .help = "The last call to need the block."},
    {.name = "path", .title = "Layer", .read = field<&Row::path>, .label = layerLabel, .views = byModule | mixed | compared, .shownIn = all | compared, .needsRun = false,
     .help = "The module's path, as named_modules() spells it."},
    {.name = "type", .title = "Type", .read = field<&Row::type>, .label = typeLabel, .views = (all & ~ops) | blocks | compared, .shownIn = all | compared, .priority = 1, .needsRun = false,
     .help = "The module's class."},
    {.name = "copies", .title = "Copies", .unit = Unit::Number, .read = [](const Row &row) { return row.copies ? Cell(row.copies->count) : Cell(); }, .views = tree | layers | mixed | owners | compared, .shownIn = all | compared, .priority = 2, .needsRun = false, .needsFolding = true,
     .help = "How many repeated modules the row sums."},
    {.name = "op", .title = "Operator", .read = field<&Row::op>, .views = calls | ops | mixed | peak, .shownIn = all, .priority = 1,
     .help = "The operator, as the model's code calls it. Empty for a layer's call."},
    {.name = "layers", .title = "Layers", .unit = Unit::Number, .read = field<&Row::layerCount>, .views = types, .shownIn = all, .priority = 3,
     .help = "How many layers of this type do work themselves."},
    {.name = "calls", .title = "Calls", .unit = Unit::Number, .read = field<&Row::calls>, .views = all, .shownIn = types | ops | mixed, .priority = 4,
     .help = "How many times the layer or operator ran."},
    {.name = "time_ns", .title = "Time", .unit = Unit::Nanoseconds, .read = field<&Row::timeNs>, .views = withoutChildren, .hasBar = true,
     .help = "Time on the model's device, excluding children and backward: the median over the passes or iterations."},
    {.name = "time_ns", .title = "Time", .unit = Unit::Nanoseconds, .read = field<&Row::timeNs>, .views = (all & ~withoutChildren) | ranges, .hasBar = true,
     .help = "Time on the model's device: the median over the timed passes. In the tree, children are included. A module's time covers forward only."},
    {.name = "time_pct", .title = "Time %", .unit = Unit::Percent, .read = field<&Row::timePct>, .views = withoutChildren, .priority = 1,
     .help = "The row's time as a share of all rows' time, excluding backward."},
    {.name = "time_pct", .title = "Time %", .unit = Unit::Percent, .read = field<&Row::timePct>, .views = all & ~withoutChildren, .priority = 1,
     .help = "The row's time as a share of all rows' time. Outside the calls view, both exclude backward."},
    {.name = "backward_time_ns", .title = "Backward", .unit = Unit::Nanoseconds, .read = field<&Row::backwardTimeNs>, .views = tree | layers | types, .priority = 1, .hasBar = true,
     .help = "In training: the time of the backward calls that belong to this row."},
    {.name = "self_time_ns", .title = "Self time", .unit = Unit::Nanoseconds, .read = own<&Row::selfTimeNs, &Row::timeNs>, .views = all & ~calls, .priority = 6, .hasBar = true,
     .help = "Time excluding child modules."},
    {.name = "self_time_pct", .title = "Self time %", .unit = Unit::Percent, .read = field<&Row::selfTimePct>, .views = tree,
     .help = "Self time as a share of the whole model's time."},
    {.name = "time_spread_pct", .title = "Spread", .unit = Unit::Percent, .read = field<&Row::timeSpreadPct>, .views = byModule, .priority = 8,
     .help = "How far the time varied between passes: the median absolute deviation, as a share of the median. For repeated blocks, the average of their spreads."},
    {.name = "host_time_ns", .title = "Host time", .unit = Unit::Nanoseconds, .read = field<&Row::hostTimeNs>, .views = byModule | types, .priority = 5,
     .help = "On a GPU: the time that the CPU spent on the call, mostly in launching its kernels."},
    {.name = "kernel_time_ns", .title = "Kernel time", .unit = Unit::Nanoseconds, .read = field<&Row::kernelTimeNs>, .views = byModule | types, .priority = 4, .hasBar = true,
     .help = "On a GPU: the time in the layer's kernels alone, without the gaps between them."},
    {.name = "layer_bytes", .title = "Allocated", .unit = Unit::Bytes, .read = field<&Row::layerBytes>, .views = all, .shownIn = calls | ops | mixed, .priority = 5, .hasBar = true,
     .help = "Layer memory: allocated during the call and still alive at its end. It is summed over calls and children, so it can exceed the peak."},
    {.name = "memory_pct", .title = "Allocated %", .unit = Unit::Percent, .read = field<&Row::memoryPct>, .views = all, .priority = 5,
     .help = "Share of all layer memory."},
    {.name = "self_layer_bytes", .title = "Self allocated", .unit = Unit::Bytes, .read = own<&Row::selfLayerBytes, &Row::layerBytes>, .views = all & ~calls, .hasBar = true,
     .help = "Layer memory excluding child modules."},
    {.name = "scratch_bytes", .title = "Scratch", .unit = Unit::Bytes, .read = field<&Row::scratchBytes>, .views = all, .priority = 7,
     .help = "The most memory that was both allocated and freed within the call, at one time."},
    {.name = "live_bytes", .title = "Live", .unit = Unit::Bytes, .read = field<&Row::liveBytes>, .views = all, .priority = 3,
     .help = "Cumulative memory: all tensors alive at the call's end, weights and inputs included."},
    {.name = "peak_bytes", .title = "Peak", .unit = Unit::Bytes, .read = field<&Row::peakBytes>, .views = all | ranges, .shownIn = ranges, .priority = 3,
     .help = "The most tensor memory alive at any moment of the call, weights and inputs included."},
    {.name = "macs", .title = "MACs", .unit = Unit::Macs, .read = field<&Row::macs>, .label = macsLabel, .views = all | ranges, .priority = 2, .hasBar = true,
     .help = "Multiply-accumulates of convolutions and matrix multiplications, for the whole batch. Bias, norms and activations count as 0."},
    {.name = "self_macs", .title = "Self MACs", .unit = Unit::Macs, .read = own<&Row::selfMacs, &Row::macs>, .views = all & ~calls, .hasBar = true,
     .help = "MACs excluding child modules."},
    {.name = "macs_per_s", .title = "MAC/s", .unit = Unit::MacsPerSecond, .read = [](const Row &row) { return macsPer(row, row.timeNs, 1e9); }, .views = all, .priority = 6,
     .help = "MACs divided by time. Use it to tell an inefficient layer from one that has a lot of work."},
    {.name = "macs_per_byte", .title = "MACs/byte", .unit = Unit::Ratio, .read = [](const Row &row) { return macsPer(row, row.macBytes, 1); }, .views = all,
     .help = "Arithmetic intensity: MACs per byte of the inputs, weights and outputs of matrix multiplications and convolutions. A low value means memory-bound."},
    {.name = "params", .title = "Params", .unit = Unit::Count, .read = field<&Row::params>, .views = byModule, .shownIn = tree, .priority = 5, .needsRun = false,
     .help = "The number of parameters. A shared tensor counts once. Packed and frozen weights count, but buffers don't."},
    {.name = "param_bytes", .title = "Param bytes", .unit = Unit::Bytes, .read = field<&Row::paramBytes>, .views = byModule, .priority = 8, .needsRun = false,
     .help = "The size of the parameters."},
    {.name = "input_shapes", .title = "Input", .read = field<&Row::inputShapes>, .views = byModule | mixed | ranges, .shownIn = ranges, .priority = 4,
     .help = "The shapes of the input tensors, at the first call."},
    {.name = "output_shapes", .title = "Output", .read = field<&Row::outputShapes>, .views = byModule | mixed, .shownIn = calls, .priority = 7,
     .help = "The shapes of the output tensors, at the first call."},
    {.name = "input_bytes", .title = "Input bytes", .unit = Unit::Bytes, .read = field<&Row::inputBytes>, .views = all, .priority = 9,
     .help = "The size of the input tensors, summed over the row's calls."},
    {.name = "output_bytes", .title = "Output bytes", .unit = Unit::Bytes, .read = field<&Row::outputBytes>, .views = all,
     .help = "The size of the output tensors, summed over the row's calls."},
    {.name = "settings", .title = "Settings", .read = field<&Row::settings>, .views = byModule, .priority = 10, .needsRun = false,
     .help = "The layer's settings, read from its operator's arguments, or else the shapes of its parameters."},
    {.name = "source", .title = "Source", .read = field<&Row::source>, .views = calls | layers,
     .help = "The line of the model's Python code that makes the call, where the file records it."},
    // Later columns go last, for scripts that read CSV by position.
    {.name = "backward_time_ns", .title = "Backward", .unit = Unit::Nanoseconds, .read = field<&Row::backwardTimeNs>, .views = ops | mixed, .priority = 1, .hasBar = true,
     .help = "In training: the operator's time within the backward pass. Not measured for a model file."},
    {.name = "backward_calls", .title = "Backward calls", .unit = Unit::Number, .read = field<&Row::backwardCalls>, .views = ops | mixed, .priority = 7,
     .help = "In training: how many times the operator ran within the backward pass."},
    {.name = "backward_macs", .title = "Backward MACs", .unit = Unit::Macs, .read = field<&Row::backwardMacs>, .label = backwardMacsLabel, .views = all & ~calls, .priority = 7, .hasBar = true,
     .help = "In training: the MACs of computing gradients, and of forward work that activation checkpointing repeats."},
    {.name = "backward_kernel_time_ns", .title = "Backward kernels", .unit = Unit::Nanoseconds, .read = field<&Row::backwardKernelTimeNs>, .views = tree | layers | types, .hasBar = true,
     .help = "In training on a GPU: the time in the kernels of the row's backward calls."},
    {.name = "start_ns", .title = "Start", .unit = Unit::Nanoseconds, .read = field<&Row::startNs>, .views = calls,
     .help = "In a recording: when the call began on the CPU, measured from the start of the first call."},
    {.name = "kernel_time_ns", .title = "Kernel time", .unit = Unit::Nanoseconds, .read = field<&Row::kernelTimeNs>, .views = ops | mixed | ranges, .shownIn = ranges, .priority = 2, .hasBar = true,
     .help = "On a GPU: the time in the kernels that the operator or range launched, without the gaps between them."},
    {.name = "backward_kernel_time_ns", .title = "Backward kernels", .unit = Unit::Nanoseconds, .read = field<&Row::backwardKernelTimeNs>, .views = ops | mixed, .priority = 5, .hasBar = true,
     .help = "In training on a GPU: the time in the kernels that the operator launched within the backward pass."},
    {.name = "idle_time_ns", .title = "GPU idle", .unit = Unit::Nanoseconds, .read = field<&Row::idleTimeNs>, .views = byModule | types | ranges, .shownIn = all | ranges, .priority = 5,
     .help = "In a recording: the part of the row's time, backward included, in which the GPU ran nothing on any stream."},
    {.name = "with_children_pct", .title = "With children", .unit = Unit::Percent, .read = field<&Row::withChildrenPct>, .views = withoutChildren, .priority = 3,
     .help = "For a parent: its share of the whole model's time, children included."},
    {.name = "odd_copy", .title = "Outlier", .read = [](const Row &row) { return toCell(row.copies ? std::string_view(row.copies->oddText) : ""); }, .views = tree | layers | mixed, .shownIn = all, .priority = 8, .needsFolding = true,
     .help = "The repeated block whose time is furthest from the blocks' median, if the two differ by a factor of 1.5 and by 1% of the total time."},
    {.name = "ideal_time_ns", .title = "Ideal time", .unit = Unit::Nanoseconds, .read = [](const Row &row) { return toCell(idealTimeOf(row)); }, .views = all | ranges, .priority = 3, .hasBar = true,
     .help = "The shortest time that the device's peak compute and memory bandwidth would allow."},
    {.name = "efficiency_pct", .title = "Efficiency", .unit = Unit::Percent, .read = [](const Row &row) { return toCell(efficiencyPctOf(row)); }, .views = all | ranges, .priority = 4,
     .help = "Ideal time as a share of measured time. Near 100%, only doing less work can make the row faster."},
    {.name = "limit", .title = "Limit", .read = [](const Row &row) { const auto limit = limitOf(row); return limit ? toCell(nameOf(*limit)) : Cell(); }, .views = all | ranges, .priority = 7,
     .help = "Whether the row is compute-bound or memory-bound. It says overhead if neither explains a quarter of the time."},
    {.name = "verdict", .title = "Verdict", .read = [](const Row &row) { return toCell(nameOf(row.change->verdict)); }, .views = compared, .shownIn = compared,
     .help = "Slower or faster only if the time changed by more than the noise; otherwise same. In training it covers forward and backward."},
    {.name = "before_time_ns", .title = "Median before", .unit = Unit::Nanoseconds, .read = before<&Row::timeNs>, .views = compared, .priority = 1,
     .help = "The median time in the baseline, with children and without backward."},
    {.name = "after_time_ns", .title = "Median after", .unit = Unit::Nanoseconds, .read = after<&Row::timeNs>, .views = compared, .priority = 1,
     .help = "The median time now, with children and without backward."},
    {.name = "time_change_pct", .title = "Median ±", .unit = Unit::Change, .read = timeChange, .views = compared,
     .help = "The change in time, as a share of the baseline's. For interleaved runs, it is the median over the pairs of passes."},
    {.name = "noise_pct", .title = "Noise", .unit = Unit::Percent, .read = [](const Row &row) { return toCell(row.change->thresholdPct); }, .views = compared, .priority = 4,
     .help = "How much longer the slower run must take to count as a change, given the drift between runs and the spread within each. For interleaved runs, it is half of the confidence interval."},
    {.name = "saved_time_ns", .title = "Time saved", .unit = Unit::Nanoseconds, .read = timeSaved, .views = compared, .shownIn = compared, .priority = 3,
     .help = "The total time before minus the total time after. Sort by it to see what matters most."},
    {.name = "before_backward_time_ns", .title = "Backward before", .unit = Unit::Nanoseconds, .read = before<&Row::backwardTimeNs>, .views = compared,
     .help = "The backward time in the baseline."},
    {.name = "after_backward_time_ns", .title = "Backward after", .unit = Unit::Nanoseconds, .read = after<&Row::backwardTimeNs>, .views = compared,
     .help = "The backward time now."},
    {.name = "backward_time_change_pct", .title = "Backward ±", .unit = Unit::Change, .read = change<&Row::backwardTimeNs>, .views = compared, .priority = 2,
     .help = "The change in backward time."},
    {.name = "before_layer_bytes", .title = "Allocated before", .unit = Unit::Bytes, .read = before<&Row::layerBytes>, .views = compared,
     .help = "The layer memory in the baseline."},
    {.name = "after_layer_bytes", .title = "Allocated after", .unit = Unit::Bytes, .read = after<&Row::layerBytes>, .views = compared, .priority = 5,
     .help = "The layer memory now."},
    {.name = "memory_change_pct", .title = "Allocated ±", .unit = Unit::Change, .read = change<&Row::layerBytes>, .views = compared, .priority = 2,
     .help = "The change in layer memory."},
    {.name = "before_peak_bytes", .title = "Peak before", .unit = Unit::Bytes, .read = before<&Row::peakBytes>, .views = compared,
     .help = "The peak during its calls in the baseline."},
    {.name = "after_peak_bytes", .title = "Peak after", .unit = Unit::Bytes, .read = after<&Row::peakBytes>, .views = compared,
     .help = "The peak during its calls now."},
    {.name = "peak_change_pct", .title = "Peak ±", .unit = Unit::Change, .read = change<&Row::peakBytes>, .views = compared,
     .help = "The change in the peak."},
    {.name = "before_macs", .title = "Forward MACs before", .unit = Unit::Macs, .read = before<&Row::macs>, .views = compared,
     .help = "The MACs in the baseline."},
    {.name = "after_macs", .title = "Forward MACs after", .unit = Unit::Macs, .read = after<&Row::macs>, .views = compared, .priority = 6,
     .help = "The MACs now."},
    {.name = "macs_change_pct", .title = "Forward MACs ±", .unit = Unit::Change, .read = change<&Row::macs>, .views = compared, .priority = 3,
     .help = "The change in MACs."},
    {.name = "before_kernel_time_ns", .title = "Kernels before", .unit = Unit::Nanoseconds, .read = before<&Row::kernelTimeNs>, .views = compared,
     .help = "The time in its kernels in the baseline."},
    {.name = "after_kernel_time_ns", .title = "Kernels after", .unit = Unit::Nanoseconds, .read = after<&Row::kernelTimeNs>, .views = compared, .priority = 5,
     .help = "The time in its kernels now."},
    {.name = "kernel_time_change_pct", .title = "Kernels ±", .unit = Unit::Change, .read = change<&Row::kernelTimeNs>, .views = compared, .priority = 2,
     .help = "The change in the time in its kernels."},
    {.name = "low_change_pct", .title = "At least", .unit = Unit::Change, .read = ofInterval<&PairedChange::lowPct>, .views = compared,
     .help = "For interleaved runs: the lower end of the confidence interval for the change in time, forward and backward together."},
    {.name = "high_change_pct", .title = "At most", .unit = Unit::Change, .read = ofInterval<&PairedChange::highPct>, .views = compared,
     .help = "For interleaved runs: the upper end of the confidence interval for the change in time, forward and backward together."},
    {.name = "transform", .title = "Transform", .read = [](const Row &row) { return toCell(row.line->transform); }, .views = loader, .shownIn = loader,
     .help = "The transform or dataset class that the function runs for."},
    {.name = "source", .title = "Line", .read = field<&Row::source>, .label = lineLabelOf, .views = lines, .shownIn = lines,
     .help = "The file and line, in the innermost frame that is not in the standard library or an installed package."},
    {.name = "function", .title = "Function", .read = [](const Row &row) { return toCell(row.line->function); }, .label = functionLabelOf, .views = functions, .shownIn = functions,
     .help = "The innermost Python function outside PyTorch."},
    {.name = "total_time_ns", .title = "Total time", .unit = Unit::Nanoseconds, .read = field<&Row::totalTimeNs>, .views = all | code | ranges, .shownIn = all | code | ranges, .hasBar = true,
     .help = "The time of all phases, backward included. In a recording it is the mean over the iterations, so the rows add up."},
    {.name = "total_pct", .title = "Time share", .unit = Unit::Percent, .read = field<&Row::totalPct>, .views = all | code | ranges, .shownIn = all | code | ranges, .priority = 1,
     .help = "The total time as a share of a whole iteration or pass."},
    {.name = "backward_time_ns", .title = "Backward", .unit = Unit::Nanoseconds, .read = field<&Row::backwardTimeNs>, .views = code & ~loader, .priority = 5, .hasBar = true,
     .help = "In training: the part of the total time that is backward work."},
    {.name = "operators", .title = "Operators", .unit = Unit::Number, .read = [](const Row &row) { return meanCount(row.line->operators); }, .label = [](const Row &row) { return meanCountLabel(row.line->operators); }, .views = code, .shownIn = code, .priority = 4,
     .help = "How many top-level operators this code ran per iteration, excluding backward."},
    {.name = "syncs", .title = "Syncs", .unit = Unit::Number, .read = [](const Row &row) { return meanCount(row.line->syncs); }, .label = [](const Row &row) { return meanCountLabel(row.line->syncs); }, .views = code, .shownIn = code, .priority = 2,
     .help = "How many times per iteration this code made the CPU wait for the GPU."},
    {.name = "sync_idle_ns", .title = "Idle after", .unit = Unit::Nanoseconds, .read = [](const Row &row) { return toCell(row.line->syncIdleNs); }, .views = code, .priority = 5, .hasBar = true,
     .help = "How long the GPU was idle after those syncs, until it was given more work."},
    {.name = "total_macs", .title = "Total MACs", .unit = Unit::Macs, .read = field<&Row::totalMacs>, .label = totalMacsLabel, .views = all | code | ranges, .shownIn = (all | code | ranges) & ~loader, .priority = 3, .hasBar = true,
     .help = "The MACs of all phases, backward included."},
    {.name = "held_bytes", .title = "Held at peak", .unit = Unit::Bytes, .read = field<&Row::heldBytes>, .views = byModule | types | code, .shownIn = (all | code) & ~loader, .priority = 2, .hasBar = true,
     .help = "The memory that the row holds at the peak. The rows add up to the peak."},
    {.name = "function", .title = "Function", .read = [](const Row &row) { return toCell(row.line->function); }, .views = lines, .priority = 7,
     .help = "The function that the line is in."},
    {.name = "source", .title = "Defined at", .read = field<&Row::source>, .label = lineLabelOf, .views = functions, .shownIn = functions, .priority = 2,
     .help = "The file and line at which the function begins."},
    {.name = "code", .title = "Code", .read = [](const Row &row) { return toCell(row.line->code); }, .views = code, .shownIn = lines, .priority = 1,
     .help = "The line's text, read from its file if the file exists and is unchanged. A profile never stores it."},
    {.name = "held_pct", .title = "Peak share", .unit = Unit::Percent, .read = field<&Row::heldPct>, .views = byModule | types | code, .priority = 2,
     .help = "The memory that the row holds at the peak, as a share of the peak."},
    {.name = "before_total_time_ns", .title = "Time before", .unit = Unit::Nanoseconds, .read = before<&Row::totalTimeNs>, .views = compared, .shownIn = compared, .priority = 1,
     .help = "The total time in the baseline, with children and backward."},
    {.name = "after_total_time_ns", .title = "Time after", .unit = Unit::Nanoseconds, .read = after<&Row::totalTimeNs>, .views = compared, .shownIn = compared, .priority = 1,
     .help = "The total time now, with children and backward."},
    {.name = "total_time_change_pct", .title = "Time ±", .unit = Unit::Change, .read = totalTimeChange, .views = compared, .shownIn = compared, .priority = 0,
     .help = "The change in the total time. For interleaved model files, it is the median over the pairs of passes."},
    {.name = "before_held_bytes", .title = "Held before", .unit = Unit::Bytes, .read = before<&Row::heldBytes>, .views = compared, .shownIn = compared, .priority = 4,
     .help = "The memory that the row holds at the baseline's peak."},
    {.name = "after_held_bytes", .title = "Held after", .unit = Unit::Bytes, .read = after<&Row::heldBytes>, .views = compared, .shownIn = compared, .priority = 4,
     .help = "The memory that the row holds at the peak now."},
    {.name = "held_change_pct", .title = "Held ±", .unit = Unit::Change, .read = change<&Row::heldBytes>, .views = compared, .shownIn = compared, .priority = 2,
     .help = "The change in the memory that the row holds at the peak."},
    {.name = "before_total_macs", .title = "MACs before", .unit = Unit::Macs, .read = before<&Row::totalMacs>, .views = compared, .priority = 6,
     .help = "The MACs of all phases in the baseline."},
    {.name = "after_total_macs", .title = "MACs after", .unit = Unit::Macs, .read = after<&Row::totalMacs>, .views = compared, .priority = 6,
     .help = "The MACs of all phases now."},
    {.name = "total_macs_change_pct", .title = "MACs ±", .unit = Unit::Change, .read = change<&Row::totalMacs>, .views = compared, .shownIn = compared, .priority = 3,
     .help = "The change in the MACs of all phases."},
    {.name = "origin", .title = "Origin", .read = [](const Row &) { return Cell(dryRunOrigin); }, .views = all | blocks | ranges | code | compared, .needsDryRun = true,
     .help = "Only a dry run has this column, so that exported figures are marked as coming from a dry run."},
});
// clang-format on

} // namespace

bool Column::isShownIn(const Table &table) const
{
    // A dry run has no times, so its share is that of the peak. Only its calls have ideal times that include backward.
    const bool standsIn =
        table.isDryRun() && (name == "held_pct" || (name == "ideal_time_ns" && table.view == View::Calls));
    const bool isOfStructure = !table.profile && !needsRun;
    return (views & (standsIn || isOfStructure ? views : shownIn) & bit(table.view)) != 0;
}

const Column *findColumn(std::string_view name, std::optional<View> view)
{
    std::string wanted = lowered(name);
    const bool isOfCode = view && (bit(*view) & code) != 0; // which has only totals
    if (isOfCode && isOneOf(wanted, "time time_ns macs"))
        wanted.insert(0, "total_");
    else if (isOfCode && wanted == "memory")
        wanted = "held";
    else if (wanted == "memory" || wanted == "self_memory")
        wanted.replace(wanted.find("memory"), std::string::npos, "layer_bytes");
    else if (wanted == "spread")
        wanted = "time_spread_pct";
    else if (wanted == "total")
        wanted = "total_time_ns";
    else if (wanted == "layer")
        wanted = "path";
    else if (wanted == "size")
        wanted = "bytes";
    for (const char *suffix : {"", "_ns", "_bytes", "_pct", "_time_ns"}) {
        const auto *found = std::ranges::find_if(columns, [&](const Column &column) {
            return column.name == wanted + suffix && (!view || (column.views & bit(*view)) != 0);
        });
        if (found != columns.end())
            return &*found;
    }
    return nullptr;
}

const Column &columnIn(const Table &table, std::string_view name)
{
    const Column *column = findColumn(name, table.view);
    const Columns available = columnsOf(table);
    if (std::ranges::find(available, column) == available.end()) {
        const auto columnName = [](const Column *known) { return known->name; };
        throw Error::usage(std::format("The {} view has no column {}.", nameOf(table.view), inQuotes(name)),
                           std::format("Its columns are: {}.", joined(available, ", ", columnName)));
    }
    return *column;
}

Columns columnsOf(const Table &table)
{
    Columns result;
    for (const Column &column : columns) {
        if ((column.views & bit(table.view)) != 0 && (table.profile || !column.needsRun)
            && (table.isFolded || !column.needsFolding) && (table.isDryRun() || !column.needsDryRun))
            result.push_back(&column);
    }
    return result;
}

// What a row is, then the totals, and then the rest in the order of CSV.
Columns inReadingOrder(Columns list)
{
    constexpr auto first = std::to_array<std::string_view>(
        {"verdict", "before_total_time_ns", "after_total_time_ns", "total_time_change_pct", "saved_time_ns",
         "before_held_bytes", "after_held_bytes", "held_change_pct", "total_time_ns", "total_pct", "held_bytes",
         "held_pct", "total_macs"});
    const auto placeOf = [&](const Column *column) { return std::ranges::find(first, column->name) - first.begin(); };
    const auto figures = std::ranges::find_if(
        list, [&](const Column *column) { return placeOf(column) < std::ssize(first) || column->name == "time_ns"; });
    std::ranges::stable_sort(figures, list.end(), {}, placeOf);
    return list;
}

bool hasSomethingToSay(const Table &table, const Column &column)
{
    if (column.name == "copies")
        return std::ranges::any_of(table.rows, [](const Row &row) { return copiesOf(row) > 1; });
    if (column.name == "phase")
        return table.profile->run.mode == Mode::Training || table.profile->run.isRecording;
    return std::ranges::any_of(table.rows, [&](const Row &row) {
        const Cell cell = column.read(row);
        return !isBlank(cell) && numberIn(cell) != 0.0;
    });
}

std::string displayText(const Row &row, const Column &column, std::string_view sharedPrefix)
{
    const std::string text = column.label ? column.label(row) : displayText(column.read(row), column.unit);
    return column.name.ends_with("path") && text.starts_with(sharedPrefix) ? text.substr(sharedPrefix.size()) : text;
}

} // namespace lscope
