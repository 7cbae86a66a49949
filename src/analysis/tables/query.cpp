#include "analysis/tables/query.h"

#include "analysis/experiments/comparison.h"
#include "analysis/figures/blocks.h"
#include "analysis/figures/rowsums.h"
#include "analysis/tables/filter.h"
#include "analysis/tables/owners.h"
#include "base/strings.h"

#include <algorithm>
#include <bit>
#include <format>
#include <numeric>
#include <unordered_map>
#include <utility>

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

// Few rows fit on a page, and the processor does not look ahead across pages.
constexpr std::size_t rowsAhead = 24;

const Row &rowInScan(const Table &table, std::int32_t id)
{
    const Row &later = table.rows[std::min(id + rowsAhead, table.rows.size() - 1)];
    __builtin_prefetch(&later.subject);
    __builtin_prefetch(&later.op);
    __builtin_prefetch(&later.timeNs);
    __builtin_prefetch(&later.totalTimeNs);
    return table.rows[id];
}

using Keyed = std::vector<std::pair<std::uint64_t, std::int32_t>>;

// A stable radix sort: comparisons would take a million rows over a tenth of a second.
void sortByKey(Keyed &keyed)
{
    constexpr unsigned digitBits = 11;
    constexpr std::uint64_t digitMask = (1U << digitBits) - 1;
    std::uint64_t varying = 0;
    for (const auto &[key, id] : keyed)
        varying |= key ^ keyed.front().first;
    Keyed sorted(keyed.size());
    for (unsigned shift = std::countr_zero(varying); std::cmp_less(shift, std::bit_width(varying));
         shift += digitBits) {
        std::array<std::uint32_t, digitMask + 1> starts{};
        for (const auto &[key, id] : keyed)
            ++starts[key >> shift & digitMask];
        std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
        for (const auto &entry : keyed)
            sorted[starts[entry.first >> shift & digitMask]++] = entry;
        keyed.swap(sorted);
    }
}

// Its bits, changed so that they sort as the number does.
std::uint64_t keyOf(double number)
{
    const auto bits = std::bit_cast<std::uint64_t>(number + 0.0);
    return number < 0 ? ~bits : bits | std::uint64_t{1} << 63U;
}

// Rows share few texts, so each is looked at once. Until rank(), a key is only the text's number.
class TextKeys
{
public:
    std::uint64_t keyOf(std::string_view text)
    {
        const auto [entry, isNew] = m_numbers.try_emplace(text.data(), m_texts.size());
        if (isNew)
            m_texts.emplace_back(naturalKey(text), entry->second);
        return entry->second;
    }

    void rank(Keyed &keyed)
    {
        std::ranges::sort(m_texts);
        std::vector<std::uint64_t> ranks(m_texts.size());
        for (std::size_t at = 1; at < m_texts.size(); ++at)
            ranks[m_texts[at].second] = m_texts[at].first == m_texts[at - 1].first ? ranks[m_texts[at - 1].second] : at;
        for (auto &[key, id] : keyed)
            key = ranks[key];
    }

private:
    std::unordered_map<const char *, std::size_t> m_numbers;
    std::vector<std::pair<std::string, std::size_t>> m_texts;
};

// Blank cells go last in either direction, and ties keep their natural order.
void sortRows(RowIds &ids, const Table &table, const Query &query)
{
    const Column &column = columnIn(table, query.sort);
    const bool isText = column.unit == Unit::Text;
    Keyed keyed;
    keyed.reserve(ids.size());
    RowIds blanks;
    TextKeys texts;
    for (const std::int32_t id : ids) {
        const Row &row = rowInScan(table, id);
        const Cell cell = column.read(row);
        if (isBlank(cell))
            blanks.push_back(id);
        else if (isText)
            keyed.emplace_back(texts.keyOf(std::get<std::string_view>(cell)), id);
        else
            keyed.emplace_back(keyOf(numberIn(cell).value_or(0)), id);
    }
    if (isText)
        texts.rank(keyed);
    for (auto &[key, id] : isText == query.reversed ? std::span(keyed) : std::span<Keyed::value_type>())
        key = ~key;
    sortByKey(keyed);
    std::ranges::copy(blanks, std::ranges::transform(keyed, ids.begin(), &Keyed::value_type::second).out);
}

// In the tree a parent already includes its children. They come in the table's order, which is quickest to read.
RowIds withoutNestedRows(const Table &table, const RowIds &ids)
{
    Mask isListed(table.rows.size());
    for (const std::int32_t id : ids)
        isListed[id] = true;
    RowIds outermost;
    outermost.reserve(ids.size());
    for (std::int32_t id = 0; id < std::ssize(isListed);) {
        if (isListed[id])
            outermost.push_back(id);
        id = isListed[id] && table.view == View::Tree ? (*table.modules)[id].subtreeEnd : id + 1;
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

Row totalsOf(const Table &table, const RowIds &shown)
{
    Row sum;
    const RowIds ids = withoutNestedRows(table, shown);
    for (std::size_t at = 0; at < ids.size(); ++at) {
        const Row &later = table.rows[ids[std::min(at + rowsAhead, ids.size() - 1)]];
        __builtin_prefetch(&later.totalTimeNs);
        __builtin_prefetch(&later.timePct);
        __builtin_prefetch(&later.hasUncountedMacs);
        const Row &row = table.rows[ids[at]];
        for (const auto total : {&Row::totalTimeNs, &Row::heldBytes, &Row::totalMacs})
            add(sum.*total, row.*total);
        // The calls of a recording are those of all its iterations.
        if (const auto share = table.view == View::Calls ? row.timePct : row.totalPct)
            sum.totalPct = sum.totalPct.value_or(0) + *share;
        sum.hasUncountedMacs |= row.hasUncountedMacs || row.hasUncountedBackwardMacs;
    }
    return sum;
}

std::string totalsText(const Table &table, const RowIds &shown)
{
    if (!table.profile)
        return {};
    const Row sum = totalsOf(table, shown);
    const bool spansIterations =
        table.view == View::Calls && table.profile->run.isRecording && !table.steps && table.profile->iterations() > 1;
    // Averages for each call do not add up to anything.
    const bool hasAmounts = table.values != Values::Call && !spansIterations;
    std::string text;
    if (const double share = sum.totalPct.value_or(0); sum.totalPct) {
        const bool roundsAway = share < 1 || (share > 99 && share < 99.95);
        text += std::format(", {} of the time",
                            roundsAway ? formatted(Unit::Percent, share) : std::format("{:.0f}%", share));
        text += hasAmounts ? std::format(" ({})", formattedTime(sum.totalTimeNs.value_or(0))) : "";
    }
    if (sum.heldBytes > 0)
        text += std::format(", {} at the peak", formattedBytes(sum.heldBytes.value_or(0)));
    if (hasAmounts && sum.totalMacs > 0)
        text += ", " + macsText(sum.totalMacs.value_or(0), sum.hasUncountedMacs);
    return text;
}

std::string whyNoCode(const Table &table)
{
    const Profile &profile = *table.profile;
    if (table.view == View::Loader && std::ranges::count(profile.steps, Phase::Data, &Step::phase) == 0)
        return "Nothing waited for a DataLoader.";
    if (profile.run.origin == Origin::Trace)
        return "A trace has no source lines. It has Python functions if it was recorded with with_stack=True.";
    if (profile.run.origin == Origin::File && table.view == View::Functions)
        return "A model file has no Python functions. It has source lines only if they were saved in the file.";
    return "This profile has no lines of code.";
}

} // namespace

RowIds selectRows(const Table &table, const Query &query)
{
    const Filter filter(query.filter, table);
    const auto accepts = [&](const Row &row) {
        return (!query.depth || row.depth.value_or(0) <= *query.depth) && filter.accepts(row);
    };
    const bool acceptsAll = filter.isEmpty() && !query.depth; // then no row has to be fetched
    RowIds ids;
    for (std::int32_t id = 0; std::cmp_less(id, listedRowCount(table)); ++id) {
        if (table.view == View::Calls && table.steps && !table.steps->contains(id - 1))
            continue;
        if (acceptsAll || accepts(rowInScan(table, id)))
            ids.push_back(id);
    }
    if (!query.sort.empty())
        sortRows(ids, table, query);
    else if (query.reversed)
        std::ranges::reverse(ids);
    if (query.top && *query.top < std::ssize(ids))
        ids.resize(std::max(*query.top, 0));
    return ids;
}

std::string footerOf(const Table &table, const RowIds &shown)
{
    const std::size_t total = listedRowCount(table) - (table.view == View::Calls ? 1 : 0);
    const std::size_t count = shown.size() - (table.view == View::Calls ? std::ranges::count(shown, 0) : 0);
    std::string text = counted(total, infoOf(table.view).rowNoun);
    if (count != total)
        text = std::format("{} of {}", withThousands(static_cast<long long>(count)), text);
    if (table.isDryRun())
        text = "Dry run: " + text;
    if (table.isOfBlocks())
        return table.rows.empty() ? "Memory was not measured."
                                  : text + ", " + compositionText(bytesByKind(table, shown));
    if (table.isOfCode())
        return table.rows.empty() ? whyNoCode(table) : text + totalsText(table, shown);
    if (table.view == View::Ranges) // they overlap
        return text;
    text += table.view == View::Compare ? verdictsText(table, shown) : totalsText(table, shown);
    const std::string_view prefix =
        table.view == View::Types || table.view == View::Operators ? "" : sharedPrefixOf(*table.modules);
    return prefix.empty() ? text : std::format("{}. Paths are within {}", text, prefix);
}

std::string macsText(std::int64_t macs, bool isLowerBound)
{
    const std::string amount = formatted(Unit::Macs, static_cast<double>(macs));
    return std::format("{}{}{}MAC", isLowerBound ? "≥ " : "", amount, isDigit(amount.back()) ? " " : "");
}

} // namespace lscope
