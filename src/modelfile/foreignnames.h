#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lscope {

// TorchScript saves names that are not ASCII, and then cannot parse them. This gives the name that its loader's
// complaint is about, which may be empty, or nothing for any other complaint.
std::optional<std::string> nonAsciiNameIn(std::string_view complaint);

} // namespace lscope
