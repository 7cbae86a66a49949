#pragma once

#include <simdjson.h>

namespace lscope {

// `for (field : object)`, until the action returns false. simdjson's own loop copies each field through memory in a
// way that stalls the processor, for a sixth of a trace's time. The derived types only reach its constructors.
[[gnu::always_inline]] inline void forEachField(const simdjson::ondemand::object &object, const auto &action)
{
    namespace json = simdjson::ondemand;
    struct Value : json::value
    {
        explicit Value(const json::value_iterator &parent)
            : json::value(parent.child())
        {}
    };
    struct Field : json::field
    {
        Field(json::raw_json_string key, const json::value_iterator &parent)
            : json::field(key, Value(parent))
        {}
    };
    struct Object : json::object
    {
        using json::object::iter;
    };
    json::value_iterator members = Object{object}.iter;
    const auto check = [&](simdjson::error_code error) {
        if (error != simdjson::SUCCESS) [[unlikely]] {
            members.abandon();
            throw simdjson::simdjson_error(error);
        }
    };
    while (members.is_open()) {
        json::raw_json_string key;
        check(members.field_key().get(key));
        check(members.field_value());
        if (Field field(key, members); !action(field))
            return;
        check(members.skip_child());
        check(members.has_next_field().error());
    }
}

} // namespace lscope
