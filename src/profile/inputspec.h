#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lscope {

// A recipe for one argument's value: what an input text means.
struct InputSpec
{
    enum class Kind : std::uint8_t { Tensor, File, Int, Float, Bool, String, None, List, Tuple, Dict };
    enum class Fill : std::uint8_t { Default, Zeros, Ones, Range };

    Kind kind = Kind::None;

    std::string dtype; // PyTorch's name; empty if the model decides
    std::vector<std::int64_t> shape;
    Fill fill = Fill::Default;
    double low = 0;
    double high = 0; // left out of the range

    std::int64_t integer = 0; // Int, Bool
    double real = 0;
    std::string text; // String; File: the path

    std::vector<InputSpec> items;
    std::vector<InputSpec> keys; // Dict: one for each item

    static InputSpec tensor(std::string dtype, std::vector<std::int64_t> shape);

    bool operator==(const InputSpec &) const = default;
};

// The canonical spelling, which parses back to the same spec.
std::string toText(const InputSpec &spec);

// "torch.half" and "FP16" give "float16".
std::optional<std::string> canonicalDtype(std::string_view name);
bool isIntegerDtype(std::string_view dtype);

} // namespace lscope
