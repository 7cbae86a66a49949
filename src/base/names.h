#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace lscope {

// Specialised beside an enum with `static constexpr std::array all`, in the enum's order.
// The names appear in options and stored files, so they never change.
template<typename Enum>
struct Names;

template<typename Enum>
constexpr std::string_view nameOf(Enum value)
{
    return Names<Enum>::all.at(static_cast<std::size_t>(value));
}

template<typename Enum>
constexpr std::optional<Enum> fromName(std::string_view name)
{
    for (std::size_t i = 0; i < Names<Enum>::all.size(); ++i) {
        if (name == Names<Enum>::all[i])
            return static_cast<Enum>(i);
    }
    return std::nullopt;
}

} // namespace lscope
