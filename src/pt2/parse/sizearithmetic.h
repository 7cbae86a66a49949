#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

// Python's arithmetic, which an export uses for its sizes.
namespace lscope {

using SizeNumber = std::variant<std::int64_t, double>; // a truth value is 0 or 1

double asDouble(SizeNumber number);
std::int64_t asInteger(SizeNumber number); // rounds towards zero

// By the name that Python, torch or SymPy gives it, without a module: "floordiv", "sym_max", "Add".
std::optional<std::size_t> findSizeFunction(std::string_view name);

// Throws std::domain_error on a division by zero, an overflow, or a wrong number of operands.
SizeNumber applySizeFunction(std::size_t function, std::span<const SizeNumber> operands);

} // namespace lscope
