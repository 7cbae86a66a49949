#include "formats/json.h"

namespace lscope {

std::string dumped(const Json &json)
{
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json parsedJson(std::string_view text)
{
    constexpr int maxDepth = 200;
    int depth = 0;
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
    }
    return Json::parse(text);
}

} // namespace lscope
