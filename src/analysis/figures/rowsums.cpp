#include "analysis/figures/rowsums.h"

#include "analysis/figures/ranges.h"
#include "analysis/figures/totals.h"

#include <utility>

namespace lscope {
namespace {

// Times are left out: their totals are real sums already.
constexpr std::array amounts{
    &Row::layerBytes, &Row::selfLayerBytes,   &Row::inputBytes,      &Row::outputBytes,  &Row::macs,
    &Row::selfMacs,   &Row::macBytes,         &Row::kernelTimeNs,    &Row::backwardMacs, &Row::backwardKernelTimeNs,
    &Row::idleTimeNs, &Row::computeLimitedNs, &Row::memoryLimitedNs, &Row::movedBytes,   &Row::totalMacs};

void multiply(Figure &value, std::int64_t factor)
{
    std::int64_t product = 0;
    if (value)
        value = __builtin_mul_overflow(*value, factor, &product) ? Figure() : product;
}

void divide(Figure &value, std::int64_t divisor)
{
    if (value)
        value = *value / divisor + (*value % divisor * 2 >= divisor ? 1 : 0);
}

void hidePartialKernelTimes(Row &row)
{
    if (row.hasLostKernels)
        row.kernelTimeNs = row.backwardKernelTimeNs = std::nullopt;
}

bool isKernelTime(Figure Row::*member)
{
    return member == &Row::kernelTimeNs || member == &Row::backwardKernelTimeNs;
}

bool isOfBackward(Figure Row::*member)
{
    return member == &Row::backwardCalls || member == &Row::backwardTimeNs || member == &Row::backwardMacs
           || member == &Row::backwardKernelTimeNs;
}

constexpr std::array summed{&Row::calls,          &Row::backwardCalls,    &Row::timeNs,
                            &Row::backwardTimeNs, &Row::kernelTimeNs,     &Row::backwardKernelTimeNs,
                            &Row::layerBytes,     &Row::inputBytes,       &Row::outputBytes,
                            &Row::macs,           &Row::backwardMacs,     &Row::macBytes,
                            &Row::idleTimeNs,     &Row::computeLimitedNs, &Row::memoryLimitedNs,
                            &Row::movedBytes};
using RowSamples = std::vector<std::array<std::int64_t, summed.size()>>; // of the iterations in which a row ran

Figure typicalAmount(const RowSamples &samples, std::size_t which, std::size_t iterationCount, Values values)
{
    std::vector<std::int64_t> amounts;
    for (const auto &sample : samples) {
        if (sample.at(which) != 0 || !isOfBackward(summed.at(which)))
            amounts.push_back(sample.at(which));
    }
    const bool hasAny = std::ranges::any_of(amounts, [](std::int64_t amount) { return amount > 0; });
    const std::size_t count = values == Values::Call && hasAny ? amounts.size() : iterationCount;
    const Figure typical = typicalOf(std::move(amounts), count);
    const bool isTooRare = hasAny && typical == 0 && 2 * samples.size() <= count; // such as a fifth of a call
    return isTooRare ? Figure() : typical;
}

// A module's time has come as its total, and an operator's by phase.
void setTotals(Row &row, const Profile &profile)
{
    const std::pair times(row.totalTimeNs, row.totalBackwardNs);
    setTotalsFromPhases(row, profile);
    if (times.first)
        std::tie(row.totalTimeNs, row.totalBackwardNs) = times;
}

constexpr std::array totals{&Row::totalTimeNs, &Row::totalBackwardNs, &Row::totalMacs};

void zeroTotals(Row &row)
{
    for (const auto total : totals)
        row.*total = row.*total ? Figure(0) : Figure();
}

void divideTotals(Row &row, std::int64_t iterations)
{
    for (const auto total : totals)
        divide(row.*total, std::max<std::int64_t>(iterations, 1));
}

void takeTypicalIteration(std::vector<Row> &rows, const Profile &profile, const SumSteps &sum, Values values)
{
    const std::vector<StepSpan> iterations = iterationsOf(profile);
    for (Row &row : rows)
        zeroTotals(row);
    std::vector<RowSamples> samples(rows.size());
    std::array<bool, summed.size()> isSummed{};
    std::vector<Row> sums(rows.size());
    std::vector<bool> hasRun(rows.size());
    std::vector<std::int32_t> ran;
    for (const StepSpan steps : iterations) {
        sum(steps, [&](std::int32_t index) -> Row & {
            if (!hasRun[index])
                ran.push_back(index);
            hasRun[index] = true;
            return sums[index];
        });
        for (const std::int32_t index : std::exchange(ran, {})) {
            std::ranges::transform(summed, samples[index].emplace_back().begin(), [&](auto member) {
                const Row &row = sums[index];
                return row.hasLostKernels && isKernelTime(member) ? notMeasured : (row.*member).value_or(0);
            });
            for (std::size_t which = 0; which < summed.size(); ++which)
                isSummed.at(which) |= (sums[index].*summed.at(which)).has_value();
            setTotals(sums[index], profile);
            for (const auto total : totals)
                add(rows[index].*total, sums[index].*total);
            sums[index] = {};
            hasRun[index] = false;
        }
    }
    for (std::size_t index = 0; index < rows.size(); ++index) {
        divideTotals(rows[index], std::ssize(iterations));
        for (std::size_t which = 0; which < summed.size(); ++which) {
            // A figure that `sum` does not make has come from elsewhere.
            Figure &typical = rows[index].*summed.at(which);
            if (!typical || !isSummed.at(which))
                continue;
            typical = typicalAmount(samples[index], which, iterations.size(), values);
            if (typical && isKernelTime(summed.at(which)))
                rows[index].hasLostKernels = false;
        }
    }
}

} // namespace

std::vector<Figure> kernelTimesOf(const Profile &profile)
{
    std::vector<Figure> times(profile.steps.size(), profile.kernels.empty() ? Figure() : Figure(0));
    for (std::size_t step = 0; step < times.size() && profile.run.isRecording; ++step) {
        if (profile.stepTimes.ns[step] == notMeasured) // a replay's step holds its kernels too
            times[step].reset();
    }
    for (const Kernel &kernel : profile.kernels) {
        std::int64_t ns = times[kernel.step].value_or(0);
        addKernelTime(ns, kernel.timeNs);
        times[kernel.step] = ns;
    }
    return times;
}

Row moduleRow(const std::vector<Module> &modules, std::int32_t index, Subject::Kind kind)
{
    const Module &module = modules[index];
    return {.subject = {kind, index}, .path = module.path, .type = module.type, .depth = module.depth};
}

void addCall(Row &row, const Tensors &tensors, const Profile &profile)
{
    if (row.calls.value_or(0) == 0) {
        row.inputShapes = profile.text(tensors.inputShapes);
        row.outputShapes = profile.text(tensors.outputShapes);
    }
    add(row.calls, 1);
    add(row.inputBytes, figure(tensors.inputBytes));
    add(row.outputBytes, figure(tensors.outputBytes));
}

void raiseMemory(Row &row, const Memory &memory)
{
    raise(row.scratchBytes, figure(memory.scratchBytes));
    raise(row.liveBytes, figure(memory.liveBytes));
    raise(row.peakBytes, figure(memory.peakBytes));
}

void addMemory(Row &row, const Memory &memory)
{
    add(row.layerBytes, figure(memory.layerBytes));
    raiseMemory(row, memory);
}

void addWork(Row &row, const Operator &op, const Roofline &roofline)
{
    roofline.addTo(row, op);
    add(row.macs, figure(op.macs));
    add(row.macBytes, op.macBytes);
    row.hasUncountedMacs |= op.macs == notMeasured;
}

void addBackwardMacs(Row &row, const Operator &op)
{
    add(row.backwardMacs, figure(op.macs));
    row.hasUncountedBackwardMacs |= op.macs == notMeasured;
}

void addKernelTime(Row &row, Figure Row::*sum, Figure ns)
{
    row.hasLostKernels |= ns == notMeasured;
    add(row.*sum, ns == notMeasured ? 0 : ns);
}

void addCosts(Row &row, const Row &part)
{
    for (const auto sum : {&Row::timeNs, &Row::backwardTimeNs, &Row::hostTimeNs, &Row::kernelTimeNs, &Row::layerBytes,
                           &Row::macs, &Row::macBytes, &Row::backwardMacs, &Row::backwardKernelTimeNs, &Row::idleTimeNs,
                           &Row::computeLimitedNs, &Row::memoryLimitedNs, &Row::movedBytes, &Row::totalTimeNs,
                           &Row::totalBackwardNs, &Row::totalMacs, &Row::heldBytes})
        add(row.*sum, part.*sum);
    raise(row.scratchBytes, part.scratchBytes);
    raise(row.liveBytes, part.liveBytes);
    raise(row.peakBytes, part.peakBytes);
    row.hasUncountedMacs |= part.hasUncountedMacs;
    row.hasUncountedBackwardMacs |= part.hasUncountedBackwardMacs;
    row.hasUnratedWork |= part.hasUnratedWork;
    row.hasLostKernels |= part.hasLostKernels;
    hidePartialKernelTimes(row);
}

void hideFalseZero(Figure &macs, bool hasUncounted)
{
    if (hasUncounted && macs == 0)
        macs.reset();
}

std::span<const Operator> operatorsIn(const std::vector<Operator> &operators, StepSpan steps)
{
    return {std::ranges::lower_bound(operators, steps.first, {}, &Operator::step),
            std::ranges::lower_bound(operators, steps.end, {}, &Operator::step)};
}

void sumForTable(const Table &table, std::vector<Row> &rows, const SumSteps &sum)
{
    const Profile &profile = *table.profile;
    sum(table.steps.value_or(profile.allSteps()), [&](std::int32_t index) -> Row & { return rows[index]; });
    for (Row &row : rows)
        setTotals(row, profile);
    if (profile.run.isRecording && !table.steps && table.values != Values::Total)
        takeTypicalIteration(rows, profile, sum, table.values);
}

void setShares(Table &table)
{
    Figure time;
    Figure memory;
    for (const Row &row : table.rows) {
        const bool isTree = table.view == View::Tree;
        add(time, isTree ? row.selfTimeNs : row.timeNs);
        add(memory, isTree ? row.selfLayerBytes : row.layerBytes);
    }
    for (Row &row : table.rows) {
        row.timePct = percentOf(row.timeNs, time);
        row.totalPct = percentOf(row.totalTimeNs, table.wholeNs);
        row.heldPct = percentOf(row.heldBytes, table.peakBytes);
        row.selfTimePct = percentOf(row.selfTimeNs, time);
        row.memoryPct = percentOf(row.layerBytes, memory);
        hidePartialKernelTimes(row);
        hideFalseZero(row.macs, row.hasUncountedMacs);
        hideFalseZero(row.backwardMacs, row.hasUncountedBackwardMacs);
        hideFalseZero(row.totalMacs, row.hasUncountedMacs || row.hasUncountedBackwardMacs);
    }
}

void applyValues(Row &row, Values values, std::int64_t iterations)
{
    if (values == Values::Total) {
        multiply(row.calls, iterations);
        multiply(row.backwardCalls, iterations);
        for (const auto amount : amounts)
            multiply(row.*amount, iterations);
    } else if (const std::int64_t calls = row.calls.value_or(0); values == Values::Call && calls > 1) {
        for (const auto amount : amounts)
            divide(row.*amount, calls);
        for (const auto time : {&Row::timeNs, &Row::selfTimeNs, &Row::backwardTimeNs, &Row::hostTimeNs})
            divide(row.*time, calls);
    }
    if (values == Values::Call) { // a recording's means include the iterations in which the row did not run
        row.totalTimeNs = steadyTimeOf(row);
        row.totalBackwardNs = row.phase.empty() ? row.backwardTimeNs : row.totalBackwardNs;
        row.totalMacs = row.totalMacs && row.macs ? *row.macs + row.backwardMacs.value_or(0) : row.totalMacs;
    }
}

} // namespace lscope
