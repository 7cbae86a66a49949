#include "profile/inputparser.h"

#include "base/error.h"
#include "base/homefolder.h"
#include "base/scanner.h"
#include "base/strings.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

namespace lscope {
namespace {

using Kind = InputSpec::Kind;
using TypeKind = ArgumentType::Kind;

constexpr int maxNesting = 32;
constexpr std::size_t maxDimensions = 32;

std::string exampleFor(const ArgumentType &type)
{
    switch (type.kind) {
    case TypeKind::Int:
    case TypeKind::Number:
        return "3";
    case TypeKind::Float:
        return "0.5";
    case TypeKind::Bool:
        return "true";
    case TypeKind::String:
        return "\"text\"";
    case TypeKind::None:
        return "none";
    case TypeKind::List:
        return '[' + exampleFor(type.elements.at(0)) + ']';
    case TypeKind::Tuple:
        return '(' + joined(type.elements, ", ", exampleFor) + ')';
    case TypeKind::Dict:
        return '{' + exampleFor(type.elements.at(0)) + ": " + exampleFor(type.elements.at(1)) + '}';
    case TypeKind::Union:
        return exampleFor(type.elements.back());
    default:
        return "float32[1,3,224,224]";
    }
}

class Parser
{
public:
    explicit Parser(std::string_view text)
        : m_scanner(text)
    {}

    InputSpec whole(const ArgumentType &type)
    {
        InputSpec spec = value(type, 0);
        if (!m_scanner.atEnd())
            m_scanner.expected("nothing more");
        return spec;
    }

private:
    InputSpec value(const ArgumentType &type, int depth)
    {
        if (depth > maxNesting)
            m_scanner.fail("it is nested too deeply");
        switch (type.kind) {
        case TypeKind::Tensor:
            return tensor(depth == 0);
        case TypeKind::Int:
            return {.kind = Kind::Int, .integer = m_scanner.integer()};
        case TypeKind::Float:
            return {.kind = Kind::Float, .real = m_scanner.real()};
        case TypeKind::Number:
            return value({m_scanner.atInteger() ? TypeKind::Int : TypeKind::Float, {}}, depth);
        case TypeKind::Bool:
            return boolean();
        case TypeKind::String:
            return {.kind = Kind::String, .text = m_scanner.string(depth == 0 ? "" : ",:)]}")};
        case TypeKind::None:
            if (!m_scanner.takeWord("none"))
                m_scanner.expected("none");
            return {};
        case TypeKind::List:
        case TypeKind::Tuple:
            return sequence(type, depth);
        case TypeKind::Dict:
            return dict(type, depth);
        case TypeKind::Union:
            return firstThatReads(type.elements, depth);
        case TypeKind::Any:
            break;
        }
        return undeclared(depth);
    }

    InputSpec firstThatReads(const std::vector<ArgumentType> &types, int depth)
    {
        const Scanner start = m_scanner;
        Scanner::Fault furthest{0, "no value fits its type"};
        for (const ArgumentType &type : types) {
            try {
                InputSpec spec = value(type, depth);
                if (m_scanner.atEnd() || (depth > 0 && m_scanner.atOneOf(",:)]}")))
                    return spec;
                m_scanner.expected("nothing more");
            } catch (const Scanner::Fault &fault) {
                if (fault.offset >= furthest.offset)
                    furthest = fault;
                m_scanner = start;
            }
        }
        throw Scanner::Fault(furthest);
    }

    // With no declared type, the text's first character decides.
    InputSpec undeclared(int depth)
    {
        const ArgumentType any{TypeKind::Any, {}};
        if (m_scanner.atOneOf("[(")) {
            const Kind kind = m_scanner.atOneOf("(") ? Kind::Tuple : Kind::List;
            InputSpec spec = sequence({TypeKind::List, {any}}, depth);
            spec.kind = kind;
            return spec;
        }
        if (m_scanner.atOneOf("{"))
            return dict({TypeKind::Dict, {{TypeKind::String, {}}, any}}, depth);
        if (m_scanner.atOneOf("\"'"))
            return value({TypeKind::String, {}}, depth);
        return firstThatReads(
            {{TypeKind::None, {}}, {TypeKind::Number, {}}, {TypeKind::Bool, {}}, {TypeKind::Tensor, {}}}, depth);
    }

    InputSpec boolean()
    {
        if (m_scanner.takeWord("true") || m_scanner.takeWord("1"))
            return {.kind = Kind::Bool, .integer = 1};
        if (!m_scanner.takeWord("false") && !m_scanner.takeWord("0"))
            m_scanner.expected("true or false");
        return {.kind = Kind::Bool};
    }

    template<typename ReadItem>
    void itemsUntil(std::string_view closing, ReadItem readItem)
    {
        while (!m_scanner.take(closing)) {
            readItem();
            if (!m_scanner.take(",") && !m_scanner.atOneOf(closing))
                m_scanner.expected(std::format("a comma or {}", closing));
        }
    }

    std::string_view openBracket()
    {
        if (m_scanner.take("["))
            return "]";
        if (!m_scanner.take("("))
            m_scanner.expected("an opening bracket");
        return ")";
    }

    InputSpec sequence(const ArgumentType &type, int depth)
    {
        const bool isTuple = type.kind == TypeKind::Tuple;
        InputSpec spec{.kind = isTuple ? Kind::Tuple : Kind::List};
        const auto wrongLength = [&] { m_scanner.fail("the tuple takes " + counted(type.elements.size(), "item")); };
        itemsUntil(openBracket(), [&] {
            if (isTuple && spec.items.size() == type.elements.size())
                wrongLength();
            spec.items.push_back(value(type.elements.at(isTuple ? spec.items.size() : 0), depth + 1));
        });
        if (isTuple && spec.items.size() != type.elements.size())
            wrongLength();
        return spec;
    }

    InputSpec dict(const ArgumentType &type, int depth)
    {
        InputSpec spec{.kind = Kind::Dict};
        m_scanner.require("{");
        itemsUntil("}", [&] {
            InputSpec key = value(type.elements.at(0), depth + 1);
            if (std::ranges::find(spec.keys, key) != spec.keys.end())
                m_scanner.fail(std::format("the key {} appears twice", shortened(toText(key), 40)));
            spec.keys.push_back(std::move(key));
            m_scanner.require(":");
            spec.items.push_back(value(type.elements.at(1), depth + 1));
        });
        return spec;
    }

    InputSpec tensor(bool isWholeText)
    {
        if (m_scanner.take("@"))
            return {.kind = Kind::File, .text = withHomeFolder(m_scanner.string(isWholeText ? "" : ",)]}"))};
        InputSpec spec{.kind = Kind::Tensor};
        if (m_scanner.takeWord("torch.size")) {
            m_scanner.require("(");
            spec.shape = bracketedShape();
            m_scanner.require(")");
        } else if (m_scanner.atLetter()) {
            spec.dtype = dtype();
            spec.shape = bracketedShape();
        } else if (m_scanner.atOneOf("[(")) {
            spec.shape = bracketedShape();
        } else {
            spec.shape = sizes(isWholeText);
            // Read as three vectors, [3,320,320] would be a list that nobody meant.
            if (!isWholeText && spec.shape.size() == 1)
                m_scanner.fail("each tensor inside needs brackets of its own");
        }
        if (m_scanner.take(":"))
            readFill(spec);
        return spec;
    }

    std::string dtype()
    {
        const Scanner start = m_scanner;
        const std::string_view name = m_scanner.word();
        if (auto canonical = canonicalDtype(name))
            return *canonical;
        start.fail(std::format("{} is not a tensor type", inQuotes(shortened(name, 30))));
    }

    std::vector<std::int64_t> bracketedShape()
    {
        const std::string_view closing = openBracket();
        std::vector<std::int64_t> shape;
        if (!m_scanner.atOneOf(closing))
            shape = sizes(true);
        m_scanner.require(closing);
        return shape;
    }

    std::vector<std::int64_t> sizes(bool commasSeparate)
    {
        std::vector<std::int64_t> shape;
        while (true) {
            if (!m_scanner.atDigit())
                m_scanner.expected("a size (a whole number, not negative)");
            shape.push_back(m_scanner.integer());
            if (shape.size() > maxDimensions)
                m_scanner.fail(std::format("a tensor can have {} dimensions at most", maxDimensions));
            if (m_scanner.take("x") || m_scanner.take("X") || m_scanner.take("×") || m_scanner.take("*"))
                continue;
            const bool tookComma = commasSeparate && m_scanner.take(",");
            // Python writes a single size as (4,).
            if (tookComma ? m_scanner.atOneOf(")]") : !m_scanner.atDigit())
                return shape;
        }
    }

    void readFill(InputSpec &spec)
    {
        if (m_scanner.takeWord("zeros")) {
            spec.fill = InputSpec::Fill::Zeros;
        } else if (m_scanner.takeWord("ones")) {
            spec.fill = InputSpec::Fill::Ones;
        } else {
            if (!m_scanner.atDigit() && !m_scanner.atOneOf("-+."))
                m_scanner.expected("zeros, ones or a range such as 0..100");
            spec.fill = InputSpec::Fill::Range;
            spec.low = m_scanner.real();
            m_scanner.require("..");
            spec.high = m_scanner.real();
            if (!(spec.low < spec.high) || !std::isfinite(spec.high - spec.low))
                m_scanner.fail("the range is empty (its upper bound is exclusive)");
            const auto isWhole = [](double bound) { return bound == std::floor(bound) && std::abs(bound) < 0x1p53; };
            if (isIntegerDtype(spec.dtype) && !(isWhole(spec.low) && isWhole(spec.high)))
                m_scanner.fail("an integer tensor's range needs whole numbers");
        }
    }

    Scanner m_scanner;
};

} // namespace

InputSpec parseInput(std::string_view text, const ArgumentType &type)
{
    try {
        return Parser(text).whole(type);
    } catch (const Scanner::Fault &fault) {
        const std::string_view rest = trimmed(text.substr(fault.offset));
        const std::string where = rest.empty() ? "at the end" : "at " + inQuotes(shortened(rest, 12));
        throw Error::usage(
            std::format("Cannot read the input {} {}: {}.", inQuotes(shortened(text, 60)), where, fault.what()),
            std::format("The argument's type is {}. Write it like {}", toText(type), exampleFor(type)));
    }
}

} // namespace lscope
