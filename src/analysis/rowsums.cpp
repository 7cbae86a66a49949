#include "analysis/rowsums.h"

namespace lscope {
namespace {

// Times are left out: their totals are real sums already.
constexpr std::array amounts{&Row::layerBytes, &Row::selfLayerBytes, &Row::inputBytes, &Row::outputBytes,
                             &Row::macs,       &Row::selfMacs,       &Row::macBytes,   &Row::kernelTimeNs};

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

} // namespace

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

void addMacs(Row &row, const Operator &op)
{
    add(row.macs, figure(op.macs));
    add(row.macBytes, op.macBytes);
    row.hasUncountedMacs |= op.macs == notMeasured;
}

void addCosts(Row &row, const Row &part)
{
    for (const auto sum : {&Row::timeNs, &Row::backwardTimeNs, &Row::hostTimeNs, &Row::kernelTimeNs, &Row::layerBytes,
                           &Row::macs, &Row::macBytes})
        add(row.*sum, part.*sum);
    raise(row.scratchBytes, part.scratchBytes);
    raise(row.liveBytes, part.liveBytes);
    raise(row.peakBytes, part.peakBytes);
    row.hasUncountedMacs |= part.hasUncountedMacs;
}

void hideFalseZero(Figure &macs, bool hasUncounted)
{
    if (hasUncounted && macs == 0)
        macs.reset();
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
        row.selfTimePct = percentOf(row.selfTimeNs, time);
        row.memoryPct = percentOf(row.layerBytes, memory);
        hideFalseZero(row.macs, row.hasUncountedMacs);
    }
}

void applyValues(Row &row, Values values, std::int64_t iterations)
{
    if (values == Values::Total) {
        multiply(row.calls, iterations);
        for (const auto amount : amounts)
            multiply(row.*amount, iterations);
    } else if (const std::int64_t calls = row.calls.value_or(0); values == Values::Call && calls > 1) {
        for (const auto amount : amounts)
            divide(row.*amount, calls);
        for (const auto time : {&Row::timeNs, &Row::selfTimeNs, &Row::backwardTimeNs, &Row::hostTimeNs})
            divide(row.*time, calls);
    }
}

} // namespace lscope
