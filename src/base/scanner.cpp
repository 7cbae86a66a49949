#include "base/scanner.h"

#include "base/strings.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace lscope {

Scanner::Scanner(std::string_view text)
    : m_text(text)
    , m_rest(text)
{
    advance(0);
}

bool Scanner::atOneOf(std::string_view characters) const
{
    return !atEnd() && characters.find(m_rest.front()) != std::string_view::npos;
}

bool Scanner::atDigit() const
{
    return !atEnd() && isDigit(m_rest.front());
}

bool Scanner::atLetter() const
{
    return !atEnd() && isWordCharacter(m_rest.front()) && !atDigit();
}

bool Scanner::atInteger() const
{
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(m_rest.begin(), m_rest.end(), number);
    return error == std::errc() && (end == m_rest.end() || (*end != '.' && *end != 'e' && *end != 'E'));
}

bool Scanner::take(std::string_view token)
{
    if (!m_rest.starts_with(token))
        return false;
    advance(token.size());
    return true;
}

bool Scanner::takeWord(std::string_view lowerCaseWord)
{
    Scanner after = *this;
    if (lowered(after.word()) != lowerCaseWord)
        return false;
    *this = after;
    return true;
}

void Scanner::require(std::string_view token)
{
    if (!take(token))
        expected(inQuotes(token));
}

std::string_view Scanner::word()
{
    const auto *end = std::ranges::find_if(m_rest, [](char c) { return !isWordCharacter(c) && c != '.'; });
    const std::string_view result(m_rest.begin(), end);
    advance(result.size());
    return result;
}

std::int64_t Scanner::integer()
{
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(m_rest.begin(), m_rest.end(), number);
    if (error == std::errc::result_out_of_range)
        fail("the number is too large");
    if (error != std::errc())
        expected("a whole number");
    advance(end - m_rest.begin());
    return number;
}

double Scanner::real()
{
    take("+");
    // In 0..9 the first dot is not a decimal point.
    const std::string_view text = m_rest.substr(0, m_rest.substr(0, 400).find(".."));
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || std::isnan(number))
        expected("a number");
    advance(end - text.begin());
    return number;
}

std::string Scanner::string(std::string_view stops)
{
    if (!atOneOf("\"'")) {
        const std::string_view bare = trimmed(m_rest.substr(0, m_rest.find_first_of(stops)));
        if (bare.empty())
            expected("a text");
        advance(bare.size());
        return std::string(bare);
    }
    std::string text;
    for (std::size_t i = 1; i < m_rest.size(); ++i) {
        if (m_rest[i] == m_rest.front()) {
            advance(i + 1);
            return text;
        }
        if (m_rest[i] == '\\' && i + 1 < m_rest.size())
            ++i;
        text += m_rest[i];
    }
    fail("the closing quotation mark is missing");
}

void Scanner::fail(const std::string &reason) const
{
    throw Fault(m_text.size() - m_rest.size(), reason);
}

void Scanner::expected(std::string_view what) const
{
    fail("expected " + std::string(what));
}

void Scanner::advance(std::size_t length)
{
    m_rest.remove_prefix(length);
    // Text pasted from a web page often has no-break spaces.
    constexpr std::string_view noBreakSpace = "\u00A0";
    while (!atEnd() && (isSpace(m_rest.front()) || m_rest.starts_with(noBreakSpace)))
        m_rest.remove_prefix(isSpace(m_rest.front()) ? 1 : noBreakSpace.size());
}

} // namespace lscope
