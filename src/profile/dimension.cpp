#include "profile/dimension.h"

#include "base/error.h"
#include "base/strings.h"
#include "profile/inputspec.h"

#include <algorithm>
#include <charconv>
#include <format>
#include <functional>
#include <utility>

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

std::optional<std::int64_t> wholeNumberIn(std::string_view text)
{
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// Works out 2*N+1, if that is what begins at `at`, and moves `end` past it.
std::optional<std::string> linearSizeAt(std::string_view text, std::size_t at, std::size_t &end, std::string_view name,
                                        std::int64_t value)
{
    const auto take = [&] { return wordAt(text, std::exchange(at, at + wordAt(text, at).size())); };
    const auto takeSign = [&](std::string_view signs) {
        return at < text.size() && contains(signs, text.substr(at, 1)) ? text[at++] : '\0';
    };
    std::string_view word = take();
    const auto step = takeSign("*") == 0 ? 1 : wholeNumberIn(std::exchange(word, take()));
    const char sign = takeSign("+-");
    const auto start = sign == 0 ? 0 : wholeNumberIn(take());
    std::int64_t size = 0;
    if (word != name || !step || !start || __builtin_mul_overflow(*step, value, &size)
        || __builtin_add_overflow(size, sign == '-' ? -*start : *start, &size))
        return std::nullopt;
    end = at;
    return std::to_string(size);
}

// Replaces each size of each tensor by what `change` makes of it and its dimension.
std::string withSizesChanged(std::string_view text,
                             const std::function<std::string(std::string_view size, std::size_t dimension)> &change)
{
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
        const std::string_view word = wordAt(text, at);
        std::size_t end = text[at] == '"' || text[at] == '@' ? endOfLiteral(text, at, true)
                                                             : at + std::max<std::size_t>(word.size(), 1);
        result += text.substr(at, end - at);
        const bool isTensor = canonicalDtype(word) && text.substr(end).starts_with('[');
        for (std::size_t dimension = 0;
             isTensor && end + 1 < text.size() && contains("[,", text.substr(end, 1)) && isDigit(text[end + 1]);
             ++dimension) {
            const std::string_view size = wordAt(text, end + 1);
            result += text[end] + change(size, dimension);
            end += 1 + size.size();
        }
        at = end;
    }
    return result;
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
        std::size_t end = c == '"' || c == '\'' || c == '@' ? endOfLiteral(input, at, !brackets.empty())
                                                            : at + std::max<std::size_t>(word.size(), 1);
        const std::string_view next = trimmed(input.substr(end));
        const bool isLabel =
            next.starts_with('=') || next.starts_with('[') || (next.starts_with(':') && brackets.ends_with('{'));
        auto replaced = word.empty() || isLabel ? std::nullopt : linearSizeAt(input, at, end, name, value);
        if (!replaced && !word.empty() && !isLabel)
            replaced = replacedIn(word, name, std::to_string(value));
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
    return withSizesChanged(
        text, [&](std::string_view size, std::size_t dimension) { return std::string(dimension == 0 ? name : size); });
}

std::string withDimensionsNamed(std::string_view text, const std::vector<std::string> &dimensions)
{
    std::size_t count = 0;
    return withSizesChanged(text, [&](std::string_view size, std::size_t /*dimension*/) {
        const std::size_t index = count++;
        return index < dimensions.size() && !dimensions[index].empty() ? dimensions[index] : std::string(size);
    });
}

std::vector<NamedSize> sizesIn(const DynamicSizes &dynamic, const std::vector<std::string> &texts)
{
    std::vector<NamedSize> sizes = dynamic.sizes;
    for (std::size_t argument = 0; argument < std::min(texts.size(), dynamic.dimensions.size()); ++argument) {
        const std::vector<std::string> &dimensions = dynamic.dimensions[argument];
        std::size_t count = 0;
        withSizesChanged(texts[argument], [&](std::string_view size, std::size_t /*dimension*/) {
            const std::string_view name = count < dimensions.size() ? std::string_view(dimensions[count++]) : "";
            if (const auto named = std::ranges::find(sizes, name, &NamedSize::name); named != sizes.end())
                named->value = wholeNumberIn(size).value_or(named->value);
            return std::string();
        });
    }
    return sizes;
}

std::string toText(const std::vector<NamedSize> &sizes)
{
    return joined(sizes, ", ", [](const NamedSize &size) { return std::format("{}={}", size.name, size.value); });
}

std::vector<NamedSize> parseNamedSizes(std::string_view text, std::vector<NamedSize> sizes)
{
    const std::string hint = std::format("Write it like {}.", toText(sizes));
    std::string words(text);
    std::ranges::replace_if(words, [](char c) { return isSpace(c) || contains(",;=:", {&c, 1}); }, ' ');
    std::vector<std::string_view> parts = split(words, ' ');
    std::erase(parts, "");
    for (std::size_t at = 0; at < parts.size(); at += 2) {
        const auto size = std::ranges::find(sizes, parts[at], &NamedSize::name);
        const auto value = wholeNumberIn(at + 1 < parts.size() ? parts[at + 1] : "");
        if (size == sizes.end())
            throw Error::usage(std::format("The export has no dynamic size {}.", inQuotes(parts[at])), hint);
        if (!value || *value < 0)
            throw Error::usage(std::format("The size {} needs a whole number.", size->name), hint);
        size->value = *value;
    }
    return sizes;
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
