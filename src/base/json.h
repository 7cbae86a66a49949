#pragma once

#include "base/error.h"

#include <nlohmann/json.hpp>

#include <optional>

// nlohmann_json 3.12 writes an optional but cannot read one.
template<typename Value>
struct nlohmann::adl_serializer<std::optional<Value>>
{
    // NOLINTBEGIN(readability-identifier-naming)
    static void to_json(json &out, const std::optional<Value> &value) { out = value ? json(*value) : json(); }

    static void from_json(const json &in, std::optional<Value> &value)
    {
        value = in.is_null() ? std::nullopt : std::optional(in.get<Value>());
    }
    // NOLINTEND(readability-identifier-naming)
};

namespace lscope {

using Json = nlohmann::json;

// Bytes that are not UTF-8, as a file name may hold, become U+FFFD.
std::string dumped(const Json &json);

// Refuses nesting that would overflow the stack of whoever walks the result.
Json parsedJson(std::string_view text);

// NOLINTBEGIN(readability-identifier-naming): nlohmann_json finds these by name
template<typename Enum>
    requires requires { Names<Enum>::all; }
void to_json(Json &json, Enum value)
{
    json = nameOf(value);
}

template<typename Enum>
    requires requires { Names<Enum>::all; }
void from_json(const Json &json, Enum &value)
{
    const auto known = fromName<Enum>(json.get<std::string>());
    if (!known)
        throw std::invalid_argument("unknown name " + dumped(json));
    value = *known;
}
// NOLINTEND(readability-identifier-naming)

} // namespace lscope
