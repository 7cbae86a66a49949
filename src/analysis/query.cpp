#include "analysis/query.h"

#include "analysis/blocks.h"
#include "analysis/comparison.h"
#include "analysis/filter.h"
#include "base/strings.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

// Ignores case and reads digits as numbers, so that layer2 comes before layer10.
std::string naturalKey(std::string_view text)
{
    std::string key;
    while (!text.empty()) {
        const std::size_t digits = std::ranges::find_if_not(text, isDigit) - text.begin();
        if (digits > 0)
            key += {'0', static_cast<char>(std::min<std::size_t>(digits, 127))};
        key += text.substr(0, std::max<std::size_t>(digits, 1));
        text.remove_prefix(std::max<std::size_t>(digits, 1));
    }
    return lowered(key);
}

// Blank cells go last in either direction, and ties keep their natural order.
template<typename Key, typename MakeKey>
void sortBy(RowIds &ids, const Table &table, const Column &column, bool descending, MakeKey makeKey)
{
    std::vector<std::pair<Key, std::int32_t>> keyed;
    RowIds blanks;
    for (const std::int32_t id : ids) {
        const Cell cell = column.read(table.rows[id]);
        if (isBlank(cell))
            blanks.push_back(id);
        else
            keyed.emplace_back(makeKey(cell, table.rows[id]), id);
    }
    std::ranges::stable_sort(
        keyed, [&](const auto &a, const auto &b) { return descending ? b.first < a.first : a.first < b.first; });
    std::ranges::copy(blanks,
                      std::ranges::transform(keyed, ids.begin(), [](const auto &entry) { return entry.second; }).out);
}

// In the tree a parent already includes its children.
RowIds withoutNestedRows(const Table &table, RowIds ids)
{
    if (table.view != View::Tree)
        return ids;
    std::ranges::sort(ids);
    RowIds outermost;
    for (const std::int32_t id : ids) {
        if (outermost.empty() || id >= (*table.modules)[outermost.back()].subtreeEnd)
            outermost.push_back(id);
    }
    return outermost;
}

std::string verdictsText(const Table &table, const RowIds &shown)
{
    std::array<std::size_t, Names<Verdict>::all.size()> counts{};
    for (const std::int32_t id : shown)
        ++counts.at(static_cast<std::size_t>(table.rows[id].change->verdict));
    std::string text;
    for (std::size_t verdict = 0; verdict < counts.size(); ++verdict) {
        if (counts[verdict] > 0)
            text += std::format(", {} {}", withThousands(static_cast<long long>(counts[verdict])),
                                nameOf(static_cast<Verdict>(verdict)));
    }
    return text;
}

} // namespace

RowIds selectRows(const Table &table, const Query &query)
{
    const Filter filter(query.filter, table);
    RowIds ids;
    for (std::int32_t id = 0; id < std::ssize(table.rows); ++id) {
        const Row &row = table.rows[id];
        if (table.view == View::Calls && table.steps && !table.steps->contains(id - 1))
            continue;
        if ((!query.depth || row.depth.value_or(0) <= *query.depth) && filter.accepts(row))
            ids.push_back(id);
    }
    if (!query.sort.empty()) {
        const Column &column = columnIn(table, query.sort);
        if (column.unit == Unit::Text) {
            sortBy<std::string>(ids, table, column, query.reversed, [](const Cell &cell, const Row &) {
                return naturalKey(std::get<std::string_view>(cell));
            });
        } else {
            sortBy<double>(ids, table, column, !query.reversed, [&](const Cell &cell, const Row &row) {
                const std::int64_t backwardNs = query.addsBackward ? row.backwardTimeNs.value_or(0) : 0;
                return numberIn(cell).value_or(0) + static_cast<double>(backwardNs);
            });
        }
    } else if (query.reversed) {
        std::ranges::reverse(ids);
    }
    if (query.top && *query.top < std::ssize(ids))
        ids.resize(std::max(*query.top, 0));
    return ids;
}

std::string footerOf(const Table &table, const RowIds &shown)
{
    const auto isStart = [&](std::int32_t id) { return table.rows[id].subject.kind == Subject::Kind::Start; };
    const std::size_t total = table.rows.size() - (table.view == View::Calls ? 1 : 0);
    const std::size_t count = shown.size() - std::ranges::count_if(shown, isStart);
    std::string text = counted(total, infoOf(table.view).rowNoun);
    if (count != total)
        text = std::format("{} of {}", withThousands(static_cast<long long>(count)), text);
    if (table.view == View::Peak)
        return table.rows.empty() ? "Memory was not measured."
                                  : text + ", " + compositionText(bytesByKind(table, shown));
    if (table.view == View::Compare)
        return text + verdictsText(table, shown);

    if (table.view == View::Ranges) // they overlap
        return text;

    Row sum;
    double share = 0;
    for (const std::int32_t id : withoutNestedRows(table, shown)) {
        const Row &row = table.rows[id];
        share += row.timePct.value_or(0);
        for (const auto figure : {&Row::timeNs, &Row::backwardTimeNs, &Row::layerBytes, &Row::macs})
            add(sum.*figure, row.*figure);
        sum.hasUncountedMacs |= row.hasUncountedMacs;
    }
    if (!sum.timeNs)
        return text;
    const bool roundsAway = share < 1 || (share > 99 && share < 99.95);
    text += std::format(", {} of the {}", roundsAway ? formatted(Unit::Percent, share) : std::format("{:.0f}%", share),
                        !sum.backwardTimeNs ? "time"
                        : table.profile->run.optimizer == Optimizer::None && !table.profile->run.isRecording
                            ? "forward time"
                            : "time outside backward");
    // Averages for each call do not add up to anything.
    if (table.values == Values::Call)
        return text;
    text += std::format(" ({})", formattedTime(*sum.timeNs));
    if (sum.backwardTimeNs)
        text += std::format(", {} backward", formattedTime(*sum.backwardTimeNs));
    if (sum.layerBytes)
        text += std::format(", {} of layer memory", formattedBytes(*sum.layerBytes));
    if (sum.macs && *sum.macs > 0)
        text += ", " + macsText(*sum.macs, sum.hasUncountedMacs);
    return text;
}

std::string macsText(std::int64_t macs, bool isLowerBound)
{
    const std::string amount = formatted(Unit::Macs, static_cast<double>(macs));
    return std::format("{}{}{}MAC", isLowerBound ? "≥ " : "", amount, isDigit(amount.back()) ? " " : "");
}

} // namespace lscope
