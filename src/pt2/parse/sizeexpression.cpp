#include "pt2/parse/sizeexpression.h"

#include "base/scanner.h"

#include <array>
#include <vector>

namespace lscope {
namespace {

struct Infix
{
    std::string_view token;
    std::string_view function;
    int precedence;
};

constexpr int ofNot = 3;
constexpr int ofSign = 10;

// A token comes before those that it starts with.
constexpr auto infixes = std::to_array<Infix>({
    {"or", "or_", 1}, {"and", "and_", 2},    {"<<", "lshift", 7}, {">>", "rshift", 7}, {"==", "eq", 4},
    {"!=", "ne", 4},  {"<=", "le", 4},       {">=", "ge", 4},     {"<", "lt", 4},      {">", "gt", 4},
    {"|", "or_", 5},  {"&", "and_", 6},      {"+", "add", 8},     {"-", "sub", 8},     {"**", "pow", 11},
    {"*", "mul", 9},  {"//", "floordiv", 9}, {"/", "truediv", 9}, {"%", "mod", 9},
});

class Evaluator
{
public:
    Evaluator(std::string_view text, const SizeLookup &lookUp)
        : m_scanner(text)
        , m_lookUp(lookUp)
    {}

    SizeNumber whole()
    {
        const SizeNumber result = expression(0, 0);
        if (!m_scanner.atEnd())
            m_scanner.expected("nothing more");
        return result;
    }

private:
    SizeNumber apply(std::string_view name, const std::vector<SizeNumber> &operands) const
    {
        const auto function = findSizeFunction(name);
        if (!function)
            m_scanner.expected("a known function");
        return applySizeFunction(*function, operands);
    }

    // Takes the next operator if it binds more tightly than `precedence`.
    const Infix *takeInfix(int precedence)
    {
        for (const Infix &infix : infixes) {
            if (Scanner ahead = m_scanner; ahead.take(infix.token)) {
                if (infix.precedence <= precedence)
                    return nullptr;
                m_scanner = ahead;
                return &infix;
            }
        }
        return nullptr;
    }

    SizeNumber expression(int precedence, int depth)
    {
        if (depth > 100)
            m_scanner.fail("it is nested too deeply");
        SizeNumber left = operand(depth + 1);
        while (const Infix *infix = takeInfix(precedence)) {
            const int rightSide = infix->function == "pow" ? ofSign : infix->precedence;
            left = apply(infix->function, {left, expression(rightSide, depth + 1)});
        }
        return left;
    }

    SizeNumber operand(int depth)
    {
        if (m_scanner.take("-"))
            return apply("neg", {expression(ofSign, depth)});
        if (m_scanner.takeWord("not"))
            return apply("sym_not", {expression(ofNot, depth)});
        if (m_scanner.atDigit())
            return m_scanner.atInteger() ? SizeNumber(m_scanner.integer()) : m_scanner.real();
        if (m_scanner.take("(")) {
            const SizeNumber inner = expression(0, depth);
            m_scanner.require(")");
            return inner;
        }
        const std::string_view name = m_scanner.word();
        if (name == "L")
            return valueOf(source());
        m_scanner.require("(");
        if (name == "Symbol")
            return valueOf(symbol());
        std::vector<SizeNumber> operands{expression(0, depth)};
        while (m_scanner.take(","))
            operands.push_back(expression(0, depth));
        m_scanner.require(")");
        return apply(name.substr(name.rfind('.') + 1), operands);
    }

    std::string symbol()
    {
        std::string name = m_scanner.string(",)");
        while (m_scanner.take(",")) // SymPy's assumptions
            m_scanner.string(",)");
        m_scanner.require(")");
        return name;
    }

    std::string source()
    {
        std::string text = "L";
        while (m_scanner.atOneOf("[.")) {
            if (m_scanner.take(".size()")) {
                text += ".size()";
                continue;
            }
            m_scanner.require("[");
            text += m_scanner.atOneOf("'") ? "['" + m_scanner.string("]") + "']"
                                           : '[' + std::to_string(m_scanner.integer()) + ']';
            m_scanner.require("]");
        }
        return text;
    }

    SizeNumber valueOf(const std::string &name) const
    {
        const auto value = m_lookUp(name);
        if (!value)
            m_scanner.expected("a known name");
        return *value;
    }

    Scanner m_scanner;
    const SizeLookup &m_lookUp;
};

} // namespace

std::optional<SizeNumber> evaluateSizeExpression(std::string_view text, const SizeLookup &lookUp)
{
    try {
        return Evaluator(text, lookUp).whole();
    } catch (const Scanner::Fault &) {
        return std::nullopt;
    } catch (const std::domain_error &) {
        return std::nullopt;
    }
}

} // namespace lscope
