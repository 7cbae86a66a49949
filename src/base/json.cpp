#include "base/json.h"

#include "base/strings.h"

#include <format>

namespace lscope {

std::string dumped(const Json &json)
{
    // JSON lets DEL and U+0080 to U+009F stand as they are, and a terminal obeys them.
    std::string text;
    for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
        const auto byte = static_cast<unsigned char>(c);
        const bool endsControl = byte < 0xA0 && text.ends_with('\xC2');
        if (endsControl)
            text.pop_back();
        if (endsControl || byte == 0x7F)
            text += std::format("\\u{:04x}", byte);
        else
            text += c;
    }
    return text;
}

Json parsedJson(std::string_view text)
{
    constexpr int maxDepth = 200;
    // A parsed value takes up to 100 bytes, however short its text. Those of real files average well over 6.
    const std::size_t maxValues = std::max<std::size_t>(5'000'000, text.size() / 6);
    int depth = 0;
    std::size_t values = 0;
    bool isInString = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '"')
            isInString = !isInString;
        else if (isInString)
            i += c == '\\' ? 1 : 0;
        else if (c == ']' || c == '}')
            --depth;
        else if ((c == '[' || c == '{') && ++depth > maxDepth)
            throw std::invalid_argument("the JSON is nested too deeply");
        else if ((c == ',' || c == '[' || c == '{') && ++values > maxValues)
            throw std::invalid_argument("the JSON is over the limit of " + counted(maxValues, "value"));
    }
    return Json::parse(text);
}

} // namespace lscope
