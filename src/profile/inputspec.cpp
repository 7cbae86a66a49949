#include "profile/inputspec.h"

#include "base/strings.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

namespace lscope {
namespace {

std::string escaped(std::string_view text)
{
    std::string result = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\')
            result += '\\';
        result += c;
    }
    return result + '"';
}

std::string keyText(const InputSpec &key)
{
    const bool isPlainWord = key.kind == InputSpec::Kind::String && !key.text.empty() && !isDigit(key.text.front())
                             && std::ranges::all_of(key.text, isWordCharacter);
    return isPlainWord ? key.text : toText(key);
}

std::string fillText(const InputSpec &spec)
{
    switch (spec.fill) {
    case InputSpec::Fill::Zeros:
        return ":zeros";
    case InputSpec::Fill::Ones:
        return ":ones";
    case InputSpec::Fill::Range:
        // The shortest form of 100000.0 is 1e+05, which is no way to write a number of ids.
        return isIntegerDtype(spec.dtype) ? std::format(":{:.0f}..{:.0f}", spec.low, spec.high)
                                          : std::format(":{}..{}", spec.low, spec.high);
    default:
        return {};
    }
}

std::string floatText(double value)
{
    const std::string text = std::format("{}", value);
    return text.find_first_of(".ein") == std::string::npos ? text + ".0" : text;
}

} // namespace

InputSpec InputSpec::tensor(std::string dtype, std::vector<std::int64_t> shape)
{
    return {.kind = Kind::Tensor, .dtype = std::move(dtype), .shape = std::move(shape)};
}

std::string toText(const InputSpec &spec)
{
    using Kind = InputSpec::Kind;
    const auto itemText = [](const InputSpec &item) { return toText(item); };
    switch (spec.kind) {
    case Kind::Tensor:
        return std::format("{}[{}]{}", spec.dtype, joinedNumbers(spec.shape, ","), fillText(spec));
    case Kind::File:
        return '@' + (spec.text.find_first_of(",)]}\"' ") == std::string::npos ? spec.text : escaped(spec.text));
    case Kind::Int:
        return std::to_string(spec.integer);
    case Kind::Float:
        return floatText(spec.real);
    case Kind::Bool:
        return spec.integer != 0 ? "true" : "false";
    case Kind::String:
        return escaped(spec.text);
    case Kind::None:
        return "none";
    case Kind::List:
        return '[' + joined(spec.items, ", ", itemText) + ']';
    case Kind::Tuple:
        return '(' + joined(spec.items, ", ", itemText) + ')';
    case Kind::Dict:
        break;
    }
    std::vector<std::string> entries;
    entries.reserve(spec.items.size());
    for (std::size_t i = 0; i < spec.items.size(); ++i)
        entries.push_back(keyText(spec.keys[i]) + ": " + toText(spec.items[i]));
    return '{' + joined(entries, ", ") + '}';
}

std::optional<std::string> canonicalDtype(std::string_view name)
{
    // The first of each line is canonical.
    static constexpr std::array spellings{
        "float32 float fp32",
        "float64 double fp64",
        "float16 half fp16",
        "bfloat16 bf16",
        "int64 long",
        "int32 int",
        "int16 short",
        "int8",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "bool",
        "complex64 cfloat",
        "complex128 cdouble",
        "float8_e4m3fn",
        "float8_e5m2",
    };
    std::string wanted = lowered(name);
    if (wanted.starts_with("torch."))
        wanted.erase(0, 6);
    for (const std::string_view line : spellings) {
        const auto words = split(line, ' ');
        if (std::ranges::find(words, wanted) != words.end())
            return std::string(words.front());
    }
    return std::nullopt;
}

bool isIntegerDtype(std::string_view dtype)
{
    return dtype.starts_with("int") || dtype.starts_with("uint") || dtype == "bool";
}

} // namespace lscope
