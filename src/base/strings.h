#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// All text is UTF-8. Nothing here depends on the locale.
namespace lscope {

bool isSpace(char c);
bool isDigit(char c);
bool isWordCharacter(char c);

std::string lowered(std::string_view text);
bool contains(std::string_view text, std::string_view part);
bool containsIgnoringCase(std::string_view text, std::string_view lowerCasePart);
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

// "aten::add_" gives "add_".
std::string_view unqualified(std::string_view operatorName);

// Whether the word is in a list that spaces separate.
bool isOneOf(std::string_view word, std::string_view list);
// The first line that is not blank.
std::string_view firstLine(std::string_view text);

// Lengths count characters, not bytes.
std::size_t characterCount(std::string_view text);
std::string shortened(std::string_view text, std::size_t length);
std::string shortenedAtStart(std::string_view text, std::size_t length);
std::string shortenedPath(std::string_view path, std::size_t length); // at its start, and at a dot if there is one

// For messages: in quotation marks, on one line, and not too long.
std::string inQuotes(std::string_view text);

// Whatever is not UTF-8 becomes U+FFFD.
std::string validUtf8(std::string_view bytes);

// Control characters become spaces, so that a model's text cannot steer a terminal.
std::string printable(std::string_view text);

// The number in up to eight raw bytes.
std::size_t littleEndian(std::string_view bytes);

// "1 layer", "1,200 layers"
std::string counted(std::size_t count, std::string_view noun);
std::string withThousands(long long number);

template<typename Range, typename ToText>
std::string joined(const Range &items, std::string_view separator, ToText toText)
{
    std::string text;
    bool first = true;
    for (const auto &item : items) {
        if (!first)
            text += separator;
        text += toText(item);
        first = false;
    }
    return text;
}

template<typename Range>
std::string joined(const Range &texts, std::string_view separator)
{
    return joined(texts, separator, [](const auto &text) { return std::string(text); });
}

template<typename Range>
std::string joinedNumbers(const Range &numbers, std::string_view separator)
{
    return joined(numbers, separator, [](auto number) { return std::to_string(number); });
}

} // namespace lscope
