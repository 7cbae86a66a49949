#include "base/repeats.h"

#include "base/strings.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

struct ListItem
{
    std::string_view name;
    std::string value;
};

std::string countedAt(std::string_view list, int depth);

ListItem listItemOf(std::string_view text, int depth)
{
    constexpr int deepest = 20;
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, isWordCharacter));
    const bool isNamed = !word.empty() && text.substr(word.size()).starts_with(": ");
    const std::string_view value = text.substr(isNamed ? word.size() + 2 : 0);
    const bool isList = depth < deepest && value.size() > 2 && contains("([{", value.substr(0, 1))
                        && contains(")]}", value.substr(value.size() - 1));
    return {isNamed ? word : "",
            isList ? value.front() + countedAt(value.substr(1, value.size() - 2), depth + 1) + value.back()
                   : std::string(value)};
}

std::vector<ListItem> listItemsOf(std::string_view list, int depth)
{
    std::vector<ListItem> items;
    std::size_t start = 0;
    int open = 0;
    bool isQuoted = false;
    for (std::size_t at = 0; at < list.size(); ++at) {
        const std::string_view rest = list.substr(at);
        isQuoted = isQuoted != rest.starts_with('"');
        if (isQuoted)
            continue;
        open += (contains("([{", rest.substr(0, 1)) ? 1 : 0) - (contains(")]}", rest.substr(0, 1)) ? 1 : 0);
        if (open == 0 && rest.starts_with(", ")) {
            items.push_back(listItemOf(list.substr(start, at - start), depth));
            start = at + 2;
        }
    }
    items.push_back(listItemOf(list.substr(start), depth));
    return items;
}

std::string countedAt(std::string_view list, int depth)
{
    constexpr std::ptrdiff_t fewestRepeats = 4;
    const std::vector<ListItem> items = listItemsOf(list, depth);
    std::vector<std::string> texts;
    for (auto item = items.begin(); item != items.end(); ++item) {
        const auto differs = [&](const ListItem &next) { return next.value != item->value; };
        // Only tensors: "4 × 1" would read as a shape.
        const auto end = contains(item->value, "[") ? std::find_if(item, items.end(), differs) : item;
        const std::string name = item->name.empty() ? "" : std::string(item->name) + ": ";
        if (end - item < fewestRepeats) {
            texts.push_back(name + item->value);
            continue;
        }
        const std::string names = name.empty() ? "" : std::format("{} … {}: ", item->name, (end - 1)->name);
        texts.push_back(std::format("{}{} × {}", names, end - item, item->value));
        item = end - 1;
    }
    return joined(texts, ", ");
}

} // namespace

std::string withRepeatsCounted(std::string_view list)
{
    return countedAt(list, 0);
}

} // namespace lscope
