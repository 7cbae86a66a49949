#include "analysis/filter.h"

#include "profile/error.h"
#include "profile/strings.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

// Up to the next space, or what stands between quotation marks.
std::string_view takeValue(std::string_view &rest)
{
    const bool isQuoted = rest.starts_with('"');
    const std::size_t start = isQuoted ? 1 : 0;
    const std::size_t end = std::min(isQuoted ? rest.find('"', 1) : rest.find_first_of(" \t\r\n\v\f"), rest.size());
    const std::string_view value = rest.substr(start, end - start);
    rest = trimmed(rest.substr(std::min(end + start, rest.size())));
    return value;
}

std::string_view takeRelation(std::string_view &rest)
{
    for (const std::string_view relation : {"<=", ">=", "<", ">", "=", ":"}) {
        if (rest.starts_with(relation) && !rest.starts_with("::")) {
            rest = trimmed(rest.substr(relation.size()));
            return relation;
        }
    }
    return {};
}

std::string_view exampleFor(Unit unit)
{
    switch (unit) {
    case Unit::Nanoseconds:
        return "1ms";
    case Unit::Bytes:
        return "10MiB";
    case Unit::Macs:
    case Unit::Count:
    case Unit::MacsPerSecond:
        return "100M";
    default:
        return "5";
    }
}

} // namespace

Filter::Filter(std::string_view text, const Table &table)
{
    for (std::string_view rest = trimmed(text); !rest.empty();)
        m_terms.push_back(readTerm(rest, table));
}

Filter::Term Filter::readTerm(std::string_view &rest, const Table &table)
{
    const std::string_view key(rest.begin(), std::ranges::find_if_not(rest, isWordCharacter));
    std::string_view afterKey = trimmed(rest.substr(key.size()));
    const std::string_view relation = key.empty() ? "" : takeRelation(afterKey);
    const bool comparesNumber = relation.find_first_of("<>") == 0 && !afterKey.empty() && isDigit(afterKey.front());
    if (relation.empty() || !(findColumn(key) || comparesNumber))
        return {.text = lowered(takeValue(rest))};

    const Column &column = columnIn(table, key);
    rest = afterKey;
    std::string value(takeValue(rest));
    if (column.unit == Unit::Text) {
        if (relation != ":" && relation != "=") {
            throw Error::usage(std::format("The filter compares {}, which is text, with {}.", key, relation),
                               std::format("Write {0}:part, or {0}=whole.", key));
        }
        return {&column, relation, lowered(value)};
    }
    // The unit may stand apart, as in "time > 1 ms".
    if (std::string_view afterUnit = rest; !rest.empty() && !isDigit(rest.front()) && rest.front() != '.') {
        const std::string withUnit = value + ' ' + std::string(takeValue(afterUnit));
        if (parseQuantity(column.unit, withUnit)) {
            value = withUnit;
            rest = afterUnit;
        }
    }
    const auto number = parseQuantity(column.unit, value);
    if (!number) {
        throw Error::usage(std::format("The filter needs an amount for {}, not {}.", key, inQuotes(value)),
                           std::format("Write it like {}>{}.", key, exampleFor(column.unit)));
    }
    return {&column, relation, {}, *number};
}

bool Filter::holds(const Term &term, const Row &row)
{
    if (!term.column) {
        return containsIgnoringCase(row.path, term.text) || containsIgnoringCase(row.type, term.text)
               || containsIgnoringCase(row.op, term.text);
    }
    const Cell cell = term.column->read(row);
    if (const auto *text = std::get_if<std::string_view>(&cell))
        return (term.relation == ":" || text->size() == term.text.size()) && containsIgnoringCase(*text, term.text);
    const auto number = numberIn(cell);
    if (!number)
        return false;
    if (*number == term.number)
        return term.relation != "<" && term.relation != ">";
    return term.relation.front() == (*number < term.number ? '<' : '>');
}

bool Filter::accepts(const Row &row) const
{
    return std::ranges::all_of(m_terms, [&](const Term &term) { return holds(term, row); });
}

} // namespace lscope
