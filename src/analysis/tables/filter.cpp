#include "analysis/tables/filter.h"

#include "analysis/tables/lineviews.h"
#include "base/error.h"
#include "base/strings.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

// Up to the next space, or what stands between quotation marks.
std::string_view takeValue(std::string_view &rest)
{
    const bool isQuoted = rest.starts_with('"') || rest.starts_with('\'');
    const std::size_t start = isQuoted ? 1 : 0;
    const std::size_t end =
        std::min(isQuoted ? rest.find(rest.front(), 1) : rest.find_first_of(" \t\r\n\v\f"), rest.size());
    const std::string_view value = rest.substr(start, end - start);
    rest = trimmed(rest.substr(std::min(end + start, rest.size())));
    return value;
}

std::string_view takeRelation(std::string_view &rest)
{
    for (const std::string_view relation : {"<=", ">=", "==", "!=", "<", ">", "=", ":"}) {
        if (rest.starts_with(relation) && !rest.starts_with("::")) {
            rest = trimmed(rest.substr(relation.size()));
            return relation == "==" ? "=" : relation;
        }
    }
    return {};
}

// Between two terms, these words would otherwise be looked for in the names, and leave no rows.
void skipConjunction(std::string_view &rest)
{
    std::string_view after = rest;
    const std::string word = lowered(takeValue(after));
    if (after.empty() || rest.starts_with('"') || rest.starts_with('\''))
        return;
    if (word == "or" || word == "||") {
        throw Error::usage(std::format("The filter does not support {}: a row must match all terms.", inQuotes(word)),
                           "Filter for one alternative at a time.");
    }
    if (word == "and" || word == "&&")
        rest = after;
}

// A star stands for any text. The pattern is in lower case.
bool matchesPattern(std::string_view given, std::string_view pattern, bool isWhole)
{
    if (!contains(pattern, "*"))
        return (!isWhole || given.size() == pattern.size()) && containsIgnoringCase(given, pattern);
    const std::string text = lowered(given);
    std::size_t at = 0;
    for (const std::string_view part : split(pattern, '*')) {
        at = text.find(part, at);
        if (at == std::string::npos)
            return false;
        at += part.size();
    }
    return !isWhole
           || (text.starts_with(pattern.substr(0, pattern.find('*')))
               && text.ends_with(pattern.substr(pattern.rfind('*') + 1)));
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
    for (std::string_view rest = trimmed(text); !rest.empty(); skipConjunction(rest))
        m_terms.push_back(readTerm(rest, table));
}

Filter::Term Filter::readTerm(std::string_view &rest, const Table &table)
{
    const std::string_view key(rest.begin(), std::ranges::find_if_not(rest, isWordCharacter));
    std::string_view afterKey = trimmed(rest.substr(key.size()));
    const std::string_view relation = key.empty() ? "" : takeRelation(afterKey);
    // On the way to typing aten::add, there is "aten:".
    if (relation.empty() || (relation == ":" && afterKey.empty() && !findColumn(key)))
        return {.text = lowered(takeValue(rest)),
                .matchesModule = decltype(Term::matchesModule)(table.view == View::Calls ? table.modules->size() : 0)};

    const Column &column = columnIn(table, key);
    rest = afterKey;
    std::string value(takeValue(rest));
    if (column.unit == Unit::Text) {
        if (relation != ":" && relation != "=" && relation != "!=") {
            throw Error::usage(std::format("The filter compares {}, which is text, with {}.", key, relation),
                               std::format("Write {0}:part, {0}=whole or {0}!=whole.", key));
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

bool Filter::isInName(const Term &term, const Row &row)
{
    if (row.line) {
        return std::ranges::any_of(std::array{row.source, row.line->function, row.line->transform, row.line->code},
                                   [&](std::string_view name) { return matchesPattern(name, term.text, false); });
    }
    std::optional<bool> unknown;
    const bool isKept = !term.matchesModule.empty() && row.subject.module >= 0;
    std::optional<bool> &matches = isKept ? term.matchesModule[row.subject.module] : unknown;
    if (!matches)
        matches = matchesPattern(row.path, term.text, false) || matchesPattern(row.type, term.text, false);
    if (matches.value_or(false) || row.op.empty())
        return matches.value_or(false);
    const auto [matchesOp, isNew] = term.matchesOp.try_emplace(row.op.data());
    if (isNew)
        matchesOp->second = matchesPattern(row.op, term.text, false);
    return matchesOp->second;
}

bool Filter::holds(const Term &term, const Row &row)
{
    if (!term.column)
        return isInName(term, row);
    const Cell cell = term.column->read(row);
    if (term.column->unit == Unit::Text) {
        const std::string_view text = isBlank(cell) ? "" : std::get<std::string_view>(cell);
        return matchesPattern(text, term.text, term.relation != ":") != (term.relation == "!=");
    }
    const auto number = numberIn(cell);
    if (!number)
        return false;
    if (term.relation == "!=")
        return *number != term.number;
    if (*number == term.number)
        return term.relation != "<" && term.relation != ">";
    return term.relation.front() == (*number < term.number ? '<' : '>');
}

Columns Filter::columns() const
{
    Columns named;
    for (const Term &term : m_terms) {
        if (term.column)
            named.push_back(term.column);
    }
    return named;
}

bool Filter::accepts(const Row &row) const
{
    return std::ranges::all_of(m_terms, [&](const Term &term) { return holds(term, row); });
}

} // namespace lscope
