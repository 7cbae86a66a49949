#include "pt2/parse/sizearithmetic.h"

#include "base/strings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

namespace lscope {
namespace {

using std::int64_t;
using Operands = std::span<const SizeNumber>;

void requireInDomain(bool condition, const char *complaint)
{
    if (!condition)
        throw std::domain_error(complaint);
}

constexpr const char *overflow = "a size is too large";

bool areIntegers(Operands operands)
{
    return std::ranges::all_of(operands, [](SizeNumber number) { return std::holds_alternative<int64_t>(number); });
}

SizeNumber truth(bool holds)
{
    return int64_t{holds ? 1 : 0};
}

std::partial_ordering order(Operands x)
{
    return areIntegers(x) ? asInteger(x[0]) <=> asInteger(x[1]) : asDouble(x[0]) <=> asDouble(x[1]);
}

SizeNumber sum(Operands x)
{
    if (!areIntegers(x))
        return asDouble(x[0]) + asDouble(x[1]);
    int64_t result = 0;
    requireInDomain(!__builtin_add_overflow(asInteger(x[0]), asInteger(x[1]), &result), overflow);
    return result;
}

SizeNumber product(Operands x)
{
    if (!areIntegers(x))
        return asDouble(x[0]) * asDouble(x[1]);
    int64_t result = 0;
    requireInDomain(!__builtin_mul_overflow(asInteger(x[0]), asInteger(x[1]), &result), overflow);
    return result;
}

SizeNumber negated(Operands x)
{
    return product(std::array{x[0], SizeNumber(int64_t{-1})});
}

SizeNumber difference(Operands x)
{
    return sum(std::array{x[0], negated(x.subspan(1))});
}

SizeNumber quotient(Operands x)
{
    requireInDomain(asDouble(x[1]) != 0, "division or modulo by zero");
    return asDouble(x[0]) / asDouble(x[1]);
}

SizeNumber flooredQuotient(Operands x)
{
    const double exact = asDouble(quotient(x));
    if (!areIntegers(x))
        return std::floor(exact);
    const int64_t a = asInteger(x[0]);
    const int64_t b = asInteger(x[1]);
    return b == -1 ? negated(x.first(1)) : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

SizeNumber modulo(Operands x)
{
    return difference(std::array{x[0], product(std::array{flooredQuotient(x), x[1]})});
}

SizeNumber power(Operands x)
{
    const double rough = std::pow(asDouble(x[0]), asDouble(x[1]));
    if (!areIntegers(x) || asInteger(x[1]) < 0)
        return rough;
    if (std::abs(rough) < 0x1p53)
        return asInteger(std::round(rough));
    SizeNumber result = int64_t{1};
    for (int64_t i = 0; i < asInteger(x[1]); ++i) // overflows within 63 turns
        result = product(std::array{result, x[0]});
    return result;
}

template<SizeNumber (*Scale)(Operands)>
SizeNumber shifted(Operands x)
{
    return Scale(std::array{x[0], power(std::array{SizeNumber(int64_t{2}), x[1]})});
}

template<bool Largest>
SizeNumber extreme(Operands x)
{
    const SizeNumber chosen = x[std::is_gt(order(x)) == Largest ? 0 : 1];
    return areIntegers(x) ? chosen : asDouble(chosen);
}

template<double (*Round)(double)>
SizeNumber rounded(Operands x)
{
    return areIntegers(x) ? x[0] : asInteger(Round(asDouble(x[0])));
}

struct Function
{
    std::string_view names;
    std::size_t operandCount; // 0: two or more, taken from left to right
    SizeNumber (*apply)(Operands);
};

constexpr auto functions = std::to_array<Function>({
    {"add Add", 0, sum},
    {"mul Mul", 0, product},
    {"max sym_max Max", 0, extreme<true>},
    {"min sym_min Min", 0, extreme<false>},
    {"sub", 2, difference},
    {"truediv", 2, quotient},
    {"floordiv FloorDiv", 2, flooredQuotient},
    {"mod Mod PythonMod", 2, modulo},
    {"pow Pow", 2, power},
    {"lshift", 2, shifted<product>},
    {"rshift", 2, shifted<flooredQuotient>},
    {"and_", 2, [](Operands x) -> SizeNumber { return asInteger(x[0]) & asInteger(x[1]); }},
    {"or_", 2, [](Operands x) -> SizeNumber { return asInteger(x[0]) | asInteger(x[1]); }},
    {"eq", 2, [](Operands x) { return truth(std::is_eq(order(x))); }},
    {"ne", 2, [](Operands x) { return truth(std::is_neq(order(x))); }},
    {"lt", 2, [](Operands x) { return truth(std::is_lt(order(x))); }},
    {"le", 2, [](Operands x) { return truth(std::is_lteq(order(x))); }},
    {"gt", 2, [](Operands x) { return truth(std::is_gt(order(x))); }},
    {"ge", 2, [](Operands x) { return truth(std::is_gteq(order(x))); }},
    {"neg", 1, negated},
    {"pos Integer", 1, [](Operands x) { return x[0]; }},
    {"abs", 1, [](Operands x) { return asDouble(x[0]) < 0 ? negated(x) : x[0]; }},
    {"sym_not", 1, [](Operands x) { return truth(asDouble(x[0]) == 0); }},
    {"trunc int sym_int", 1, rounded<std::trunc>},
    {"floor", 1, rounded<std::floor>},
    {"ceil", 1, rounded<std::ceil>},
    {"round", 1, rounded<std::nearbyint>},
    {"float sym_float", 1, [](Operands x) -> SizeNumber { return asDouble(x[0]); }},
    {"sqrt sym_sqrt _sym_sqrt", 1, [](Operands x) -> SizeNumber { return std::sqrt(asDouble(x[0])); }},
    {"sym_ite", 3, [](Operands x) { return x[asDouble(x[0]) != 0 ? 1 : 2]; }},
});

} // namespace

double asDouble(SizeNumber number)
{
    return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

int64_t asInteger(SizeNumber number)
{
    if (const auto *integer = std::get_if<int64_t>(&number))
        return *integer;
    requireInDomain(std::abs(std::get<double>(number)) < 0x1p63, overflow);
    return static_cast<int64_t>(std::get<double>(number));
}

std::optional<std::size_t> findSizeFunction(std::string_view name)
{
    for (std::size_t index = 0; index < functions.size(); ++index) {
        if (std::ranges::count(split(functions[index].names, ' '), name) > 0)
            return index;
    }
    return std::nullopt;
}

SizeNumber applySizeFunction(std::size_t function, Operands operands)
{
    const Function &chosen = functions.at(function);
    requireInDomain(chosen.operandCount == 0 ? operands.size() >= 2 : operands.size() == chosen.operandCount,
                    "arithmetic on sizes has the wrong number of operands");
    if (chosen.operandCount > 0)
        return chosen.apply(operands);
    SizeNumber result = operands.front();
    for (const SizeNumber next : operands.subspan(1))
        result = chosen.apply(std::array{result, next});
    return result;
}

} // namespace lscope
