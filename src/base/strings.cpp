#include "base/strings.h"

#include "base/json.h"

#include <algorithm>

namespace lscope {
namespace {

char lower(char c)
{
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

bool startsCharacter(char c)
{
    return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U;
}

std::size_t offsetOfCharacter(std::string_view text, std::size_t character)
{
    for (std::size_t offset = 0; offset < text.size(); ++offset) {
        if (startsCharacter(text[offset]) && character-- == 0)
            return offset;
    }
    return text.size();
}

} // namespace

bool isSpace(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

bool isDigit(char c)
{
    return c >= '0' && c <= '9';
}

bool isWordCharacter(char c)
{
    return isDigit(c) || c == '_' || (lower(c) >= 'a' && lower(c) <= 'z');
}

std::string lowered(std::string_view text)
{
    std::string result(text);
    std::ranges::transform(result, result.begin(), lower);
    return result;
}

bool contains(std::string_view text, std::string_view part)
{
    return text.find(part) != std::string_view::npos;
}

bool containsIgnoringCase(std::string_view text, std::string_view lowerCasePart)
{
    return lowerCasePart.empty() || !std::ranges::search(text, lowerCasePart, {}, lower).empty();
}

std::string_view trimmed(std::string_view text)
{
    while (!text.empty() && isSpace(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && isSpace(text.back()))
        text.remove_suffix(1);
    return text;
}

std::vector<std::string_view> split(std::string_view text, char separator)
{
    std::vector<std::string_view> parts;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(separator, start), text.size());
        parts.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return parts;
}

std::string_view firstLine(std::string_view text)
{
    text = trimmed(text);
    return trimmed(text.substr(0, text.find('\n')));
}

std::size_t characterCount(std::string_view text)
{
    return static_cast<std::size_t>(std::ranges::count_if(text, startsCharacter));
}

std::string shortened(std::string_view text, std::size_t length)
{
    if (characterCount(text) <= length)
        return std::string(text);
    return std::string(text.substr(0, offsetOfCharacter(text, length - 1))) + "…";
}

std::string shortenedPath(std::string_view path, std::size_t length)
{
    const std::size_t dot = path.size() > length ? path.find('.', path.size() - length) : std::string_view::npos;
    return dot == std::string_view::npos ? shortenedAtStart(path, length) : "…" + std::string(path.substr(dot + 1));
}

std::string shortenedAtStart(std::string_view text, std::size_t length)
{
    const std::size_t count = characterCount(text);
    if (count <= length)
        return std::string(text);
    return "…" + std::string(text.substr(offsetOfCharacter(text, count - length + 1)));
}

std::string inQuotes(std::string_view text)
{
    return '"' + printable(shortenedAtStart(text, 120)) + '"';
}

std::string validUtf8(std::string_view bytes)
{
    return Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::string printable(std::string_view text)
{
    std::string result;
    for (const char c : validUtf8(text)) {
        const auto byte = static_cast<unsigned char>(c);
        // U+0080 to U+009F, among which is a short form of "ESC [".
        if (byte < 0xA0 && result.ends_with('\xC2'))
            result.back() = ' ';
        else
            result += byte < 0x20 || byte == 0x7F ? ' ' : c;
    }
    return result;
}

std::size_t littleEndian(std::string_view bytes)
{
    std::size_t value = 0;
    for (std::size_t i = bytes.size(); i-- > 0;)
        value = value << 8U | static_cast<unsigned char>(bytes[i]);
    return value;
}

std::string counted(std::size_t count, std::string_view noun)
{
    std::string text = withThousands(static_cast<long long>(count)) + ' ' + std::string(noun);
    if (count != 1)
        text += noun.ends_with('s') ? "es" : "s";
    return text;
}

std::string withThousands(long long number)
{
    std::string text = std::to_string(number);
    const std::size_t firstDigit = number < 0 ? 1 : 0;
    for (std::size_t end = text.size(); end > firstDigit + 3; end -= 3)
        text.insert(end - 3, ",");
    return text;
}

std::string_view unqualified(std::string_view operatorName)
{
    const std::size_t separator = operatorName.find("::");
    return separator == std::string_view::npos ? operatorName : operatorName.substr(separator + 2);
}

bool isOneOf(std::string_view word, std::string_view list)
{
    if (word.empty())
        return false;
    for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
        const std::size_t end = at + word.size();
        if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' '))
            return true;
    }
    return false;
}

} // namespace lscope
