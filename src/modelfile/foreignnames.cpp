#include "modelfile/foreignnames.h"

#include "base/strings.h"

#include <algorithm>

namespace lscope {
namespace {

bool isAscii(char c)
{
    return static_cast<unsigned char>(c) < 0x80;
}

bool isInName(char c)
{
    return !isAscii(c) || (isWordCharacter(c) && c != '.');
}

// The line above the one that points at the fault, and the fault's place in it.
std::pair<std::string_view, std::size_t> faultIn(std::string_view complaint)
{
    const std::vector<std::string_view> lines = split(complaint, '\n');
    for (std::size_t i = 1; i < lines.size(); ++i) {
        if (lines[i].ends_with("<--- HERE"))
            return {lines[i - 1], std::min(lines[i].find('~'), lines[i - 1].size())};
    }
    return {};
}

// A byte above 127 is written as a negative number, in three "digits" that count down from '0'.
std::string unescaped(std::string_view text)
{
    std::string bytes;
    while (!text.empty() && text.front() != '"') {
        const bool isEscape = text.front() == '\\' && text.size() >= 4;
        bytes += isEscape ? static_cast<char>((text[1] - '0') * 64 + (text[2] - '0') * 8 + (text[3] - '0')) : text[0];
        text.remove_prefix(isEscape ? 4 : 1);
    }
    return bytes;
}

} // namespace

std::optional<std::string> nonAsciiNameIn(std::string_view complaint)
{
    const auto [line, column] = faultIn(complaint);
    if (contains(firstLine(complaint), "ill formed octal specifier")) {
        std::string name = unescaped(line.substr(std::min(column + 1, line.size())));
        return std::ranges::all_of(name, isAscii) ? std::nullopt : std::optional(std::move(name));
    }
    if (!contains(firstLine(complaint), "expected a valid token") || std::ranges::all_of(firstLine(complaint), isAscii))
        return std::nullopt;
    std::size_t begin = column;
    while (begin > 0 && isInName(line[begin - 1]))
        --begin;
    const std::string_view rest = line.substr(begin);
    return std::string(rest.begin(), std::ranges::find_if_not(rest, isInName));
}

} // namespace lscope
