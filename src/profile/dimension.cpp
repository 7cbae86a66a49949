#include "profile/dimension.h"

#include "base/error.h"
#include "base/strings.h"
#include "profile/inputspec.h"

#include <algorithm>
#include <charconv>
#include <format>

namespace lscope {
namespace {

// One past a quoted text or a file's path, in which a name means nothing.
std::size_t endOfLiteral(std::string_view text, std::size_t at, bool isNested)
{
    if (text[at] == '@') {
        const bool isQuoted = text.substr(at + 1).find_first_of("\"'") == 0;
        return isQuoted ? at + 1 : isNested ? std::min(text.find_first_of(",)]}", at), text.size()) : text.size();
    }
    std::size_t end = at + 1;
    for (; end < text.size() && text[end] != text[at]; ++end)
        end += text[end] == '\\' ? 1 : 0;
    return std::min(end + 1, text.size());
}

std::string_view wordAt(std::string_view text, std::size_t at)
{
    return {text.begin() + at, std::find_if_not(text.begin() + at, text.end(), isWordCharacter)};
}

// A word is the name itself, or a whole shape such as Nx3x32x32.
std::optional<std::string> replacedIn(std::string_view word, std::string_view name, const std::string &value)
{
    if (word == name)
        return value;
    std::vector<std::string_view> sizes = split(word, 'x');
    const auto isSize = [&](std::string_view size) {
        return size == name || (!size.empty() && std::ranges::all_of(size, isDigit));
    };
    if (std::ranges::find(sizes, name) == sizes.end() || !std::ranges::all_of(sizes, isSize))
        return std::nullopt;
    std::ranges::replace(sizes, name, std::string_view(value));
    return joined(sizes, "x");
}

} // namespace

bool isDimensionName(std::string_view name)
{
    return !name.empty() && !isDigit(name.front()) && std::ranges::all_of(name, isWordCharacter);
}

std::optional<std::string> withDimension(std::string_view input, std::string_view name, std::int64_t value)
{
    std::string result;
    std::string brackets; // that are open
    bool isUsed = false;
    for (std::size_t at = 0; at < input.size();) {
        const char c = input[at];
        const std::string_view word = wordAt(input, at);
        const std::size_t end = c == '"' || c == '\'' || c == '@' ? endOfLiteral(input, at, !brackets.empty())
                                                                  : at + std::max<std::size_t>(word.size(), 1);
        const std::string_view next = trimmed(input.substr(end));
        const bool isLabel =
            next.starts_with('=') || next.starts_with('[') || (next.starts_with(':') && brackets.ends_with('{'));
        const auto replaced = word.empty() || isLabel ? std::nullopt : replacedIn(word, name, std::to_string(value));
        isUsed = isUsed || replaced.has_value();
        result += replaced.value_or(std::string(input.substr(at, end - at)));
        if (c == '[' || c == '(' || c == '{')
            brackets += c;
        else if ((c == ']' || c == ')' || c == '}') && !brackets.empty())
            brackets.pop_back();
        at = end;
    }
    return isUsed ? std::optional(result) : std::nullopt;
}

std::string withBatchNamed(std::string_view text, std::string_view name)
{
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
        const std::string_view word = wordAt(text, at);
        std::size_t end = text[at] == '"' || text[at] == '@' ? endOfLiteral(text, at, true)
                                                             : at + std::max<std::size_t>(word.size(), 1);
        result += text.substr(at, end - at);
        if (canonicalDtype(word) && end + 1 < text.size() && text[end] == '[' && isDigit(text[end + 1])) {
            result += '[' + std::string(name);
            end += 1 + wordAt(text, end + 1).size();
        }
        at = end;
    }
    return result;
}

std::vector<std::int64_t> parseDimensionValues(std::string_view text)
{
    std::vector<std::int64_t> values;
    for (const std::string_view part : split(text, ',')) {
        const std::string_view number = trimmed(part);
        std::int64_t value = 0;
        if (std::from_chars(number.begin(), number.end(), value).ptr != number.end() || value < 1)
            throw Error::usage(std::format("{} is not a size to sweep over.", inQuotes(number)),
                               "Give whole numbers from 1 up, such as 1,2,4,8.");
        values.push_back(value);
    }
    if (values.empty())
        throw Error::usage("There are no sizes to sweep over.", "Give whole numbers from 1 up, such as 1,2,4,8.");
    return values;
}

} // namespace lscope
