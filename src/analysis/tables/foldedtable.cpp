#include "analysis/tables/foldedtable.h"

#include "analysis/figures/rowsums.h"
#include "analysis/tables/folding.h"

#include <cmath>
#include <format>
#include <map>

namespace lscope {
namespace {

using Members = std::vector<const Row *>;

Row sumOfCopies(const Members &members)
{
    Row sum = *members.front();
    for (const Row *row : std::span(members).subspan(1)) {
        addCosts(sum, *row);
        for (const auto amount : {&Row::calls, &Row::backwardCalls, &Row::selfTimeNs, &Row::selfLayerBytes,
                                  &Row::selfMacs, &Row::inputBytes, &Row::outputBytes})
            add(sum.*amount, row->*amount);
        if (row->withChildrenPct)
            sum.withChildrenPct = sum.withChildrenPct.value_or(0) + *row->withChildrenPct;
    }
    if (members.size() == 1 || !sum.timeSpreadPct || sum.timeNs <= 0)
        return sum;
    double spreadPct = 0; // the copies' average, weighted by their times
    for (const Row *row : members)
        spreadPct += row->timeSpreadPct.value_or(0) * percentOf(row->timeNs, sum.timeNs).value_or(0) / 100;
    sum.timeSpreadPct = spreadPct;
    return sum;
}

void findOddCopy(Copies &copies, const Members &members, const Table &table, double wholeNs)
{
    constexpr std::size_t fewestCopies = 3;
    constexpr double leastFactor = 1.5;
    constexpr double leastShare = 0.01;
    Members ran = members;
    std::erase_if(ran, [](const Row *row) { return !row->timeNs; });
    if (ran.size() < fewestCopies)
        return;
    const auto timeOf = [](const Row *row) { return static_cast<double>(steadyTimeOf(*row).value_or(0)); };
    std::vector<double> times(ran.size());
    std::ranges::transform(ran, times.begin(), timeOf);
    const double usual = medianOf(times);
    // Chosen steps can cut a copy short.
    const auto distanceOf = [&](const Row *row) {
        return table.steps ? timeOf(row) - usual : std::abs(timeOf(row) - usual);
    };
    const Row *odd = std::ranges::max(ran, {}, distanceOf);
    const auto [less, more] = std::minmax({timeOf(odd), usual});
    if (usual <= 0 || more < leastFactor * less || distanceOf(odd) < leastShare * wholeNs)
        return;
    copies.oddModule = odd->subject.module;
    copies.oddFactor = timeOf(odd) / usual;
    copies.oddText = std::format("{:.1f}× the usual time: {}", copies.oddFactor, labelOf(*odd));
}

double allRowsNsOf(const Table &table)
{
    Figure sum;
    for (const Row &row : std::span(table.rows).first(table.isTree() ? 1 : table.rows.size()))
        add(sum, steadyTimeOf(row));
    return static_cast<double>(sum.value_or(0));
}

} // namespace

std::int64_t copiesOf(const Row &row)
{
    return row.copies ? row.copies->count : 1;
}

bool canFold(View view)
{
    return view == View::Tree || view == View::Layers || view == View::Mixed;
}

Table foldedTable(const Table &table)
{
    const Folding &folding = *table.folding;
    std::vector<Members> groups;
    std::vector<std::int32_t> groupOfRow;
    std::map<std::pair<std::int32_t, TextId>, std::int32_t> groupOfKey;
    for (const Row &row : table.rows) {
        const auto [entry, isNew] =
            groupOfKey.try_emplace({folding.foldedOf[row.subject.module], row.subject.op}, groups.size());
        (isNew ? groups.emplace_back() : groups[entry->second]).push_back(&row);
        groupOfRow.push_back(entry->second);
    }

    const auto copies = std::make_shared<std::vector<Copies>>(groups.size());
    Table folded = table.withoutRows();
    folded.modules = {table.folding, &folding.modules};
    folded.details = copies;
    folded.isFolded = true;
    for (std::int32_t &row : folded.rowOfItem)
        row = groupOfRow[row];
    folded.rows.reserve(groups.size());
    const double wholeNs = allRowsNsOf(table);
    for (const Members &members : groups) {
        Copies &own = (*copies)[folded.rows.size()];
        own.count = std::ssize(members);
        findOddCopy(own, members, table, wholeNs);
        Row &row = folded.rows.emplace_back(sumOfCopies(members));
        const std::int32_t index = folding.foldedOf[row.subject.module];
        const Module &module = folding.modules[index];
        row.subject.isFolded = folding.copies[index] > 1;
        row.copies = &own;
        row.path = module.path;
        row.type = module.type;
        if (table.view != View::Mixed) {
            row.settings = module.settings;
            row.params = figure(table.isTree() ? module.params : module.ownParams);
            row.paramBytes = figure(table.isTree() ? module.paramBytes : module.ownParamBytes);
        }
    }
    setShares(folded);
    return folded;
}

} // namespace lscope
