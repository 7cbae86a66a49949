#include "pt2/parse/inputs.h"

#include "base/strings.h"
#include "pt2/parse/dynamicsizes.h"
#include "pt2/parse/sizeexpression.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

using InputKind = InputSpec::Kind;
using std::int64_t;

Error fixedByExport(const std::string &what, std::string hint)
{
    return Error({.cause = Cause::FixedByExport, .message = "The export fixed " + what, .hint = std::move(hint)});
}

std::string shown(const InputSpec &spec)
{
    return printable(shortened(toText(spec), 120));
}

// "?×3×224×224"
std::string shapePattern(const ExportInput &input)
{
    std::vector<std::string> sizes;
    sizes.reserve(input.symbols.size());
    for (std::size_t i = 0; i < input.symbols.size(); ++i)
        sizes.push_back(input.symbols[i].empty() ? std::to_string(input.example.shape[i]) : "?");
    return sizes.empty() ? "a scalar" : joined(sizes, "×");
}

class InputChecker
{
public:
    explicit InputChecker(const ExportProgram &program)
        : m_program(program)
    {}

    void run(const std::vector<InputSpec> &arguments)
    {
        for (std::size_t i = 0; i < m_program.inputs.size(); ++i) {
            const ExportInput &input = m_program.inputs[i];
            match(input, arguments.at(i), {input.name, std::format("L['{}']", input.name)});
        }
        // Plain symbols first: the other sizes derive from them.
        std::ranges::stable_partition(m_dynamic,
                                      [](const DynamicSize &size) { return size.expression.starts_with("Symbol("); });
        for (const DynamicSize &size : m_dynamic)
            checkDynamic(size);
        for (const std::string &guard : m_program.guards)
            checkGuard(guard);
    }

private:
    struct Place
    {
        std::string name;   // features['dense']
        std::string source; // L['features']['dense'], as the guards spell it
    };

    struct DynamicSize
    {
        std::string_view expression;
        int64_t given = 0;
        std::string description;
    };

    struct Symbol
    {
        int64_t value = 0;
        std::string origin;
    };

    static Error mismatch(const ExportInput &input, const InputSpec &given, const Place &place)
    {
        return fixedByExport(std::format("the input {} as {}, so it cannot be {}.", inQuotes(place.name),
                                         shown(exampleOf(input)), shown(given)),
                             "Leave it as it was, or export the model again with the input that you want.");
    }

    void match(const ExportInput &input, const InputSpec &given, const Place &place)
    {
        const InputSpec &example = input.example;
        if (given.kind != example.kind || given.items.size() != input.items.size())
            throw mismatch(input, given, place);
        if (given.kind == InputKind::List || given.kind == InputKind::Tuple || given.kind == InputKind::Dict)
            return matchItems(input, given, place);
        // A strict export numbers its inputs instead.
        const std::string flatSource = std::format("L['flat_args'][{}]", m_leafCount++);
        if (given.kind == InputKind::Tensor) {
            matchTensor(input, given, place);
            for (std::size_t i = 0; i < given.shape.size(); ++i) {
                for (const std::string &source : {place.source, flatSource})
                    m_sources[std::format("{}.size()[{}]", source, i)] = given.shape[i];
            }
        } else if (!input.symbols.empty()) {
            m_dynamic.push_back({input.symbols.front(), given.integer, "the input " + inQuotes(place.name)});
            m_sources[place.source] = m_sources[flatSource] = given.integer;
        } else if (toText(given) != toText(example)) {
            throw mismatch(input, given, place);
        }
    }

    void matchItems(const ExportInput &input, const InputSpec &given, const Place &place)
    {
        for (std::size_t i = 0; i < input.items.size(); ++i) {
            std::size_t at = i;
            std::string subscript = std::format("[{}]", i);
            if (given.kind == InputKind::Dict) {
                const InputSpec &key = input.example.keys[i];
                at = std::ranges::find(given.keys, key) - given.keys.begin();
                if (at == given.keys.size())
                    throw mismatch(input, given, place);
                subscript =
                    key.kind == InputKind::Int ? std::format("[{}]", key.integer) : std::format("['{}']", key.text);
            }
            match(input.items[i], given.items[at], {place.name + subscript, place.source + subscript});
        }
    }

    void matchTensor(const ExportInput &input, const InputSpec &given, const Place &place)
    {
        const InputSpec &example = input.example;
        if (given.shape.size() != example.shape.size() || isIntegerDtype(given.dtype) != isIntegerDtype(example.dtype))
            throw mismatch(input, given, place);
        for (std::size_t i = 0; i < given.shape.size(); ++i) {
            std::string description = std::format("dimension {} of the input {}", i, inQuotes(place.name));
            if (!input.symbols[i].empty()) {
                m_dynamic.push_back({input.symbols[i], given.shape[i], std::move(description)});
            } else if (given.shape[i] != example.shape[i]) {
                throw fixedByExport(
                    std::format("{} at {}, so it cannot be {}.", description, example.shape[i], given.shape[i]),
                    std::format("Give it the shape {}, or export the model again with that dimension in "
                                "dynamic_shapes.",
                                shapePattern(input)));
            }
        }
    }

    // Sizes that are not linear are left to the guards.
    void checkDynamic(const DynamicSize &size)
    {
        const auto linear = linearSizeOf(size.expression);
        if (!linear)
            return;
        const auto &[name, step, start] = *linear;
        const auto refusal = [&](const std::string &rule) {
            return Error(std::format("The export needs {} to be {}, not {}.", size.description, rule, size.given),
                         "Use a size that meets this constraint, or export the model again with other dynamic_shapes.");
        };
        const auto given = static_cast<double>(size.given);
        if (const auto known = m_symbols.find(name); known != m_symbols.end()) {
            const Symbol &symbol = known->second;
            if (linear->at(symbol.value) != given)
                throw refusal(std::format("{:.0f} to go with {}", linear->at(symbol.value), symbol.origin));
            return;
        }
        const int64_t value = linear->symbolFor(size.given);
        if (linear->at(value) != given)
            throw refusal(std::format("a multiple of {:.0f}", step) + (start == 0 ? "" : std::format(" {:+}", start)));
        m_symbols[name] = {value, size.description};
        const auto range = m_program.ranges.find(name);
        const auto [low, high] = range == m_program.ranges.end() ? SizeRange() : range->second;
        // Tracing assumes 2 or more of every size, but PyTorch lets 0 and 1 pass.
        if (low && *low > 2 && value < *low)
            throw refusal(std::format("at least {:.0f}", linear->at(*low)));
        if (high && value > *high)
            throw refusal(std::format("at most {:.0f}", linear->at(*high)));
    }

    void checkGuard(const std::string &guard) const
    {
        const auto holds = evaluateSizeExpression(guard, [&](const std::string &source) {
            const auto found = m_sources.find(source);
            return found == m_sources.end() ? std::nullopt : std::optional(found->second);
        });
        if (holds && asDouble(*holds) == 0) {
            throw Error(std::format("The export is valid only for inputs with {}.", printable(shortened(guard, 240))),
                        "Use sizes that meet this constraint, or export the model again with an example of the size "
                        "that you want.");
        }
    }

    const ExportProgram &m_program;
    std::size_t m_leafCount = 0;
    std::vector<DynamicSize> m_dynamic;
    std::map<std::string, Symbol> m_symbols;
    std::map<std::string, int64_t> m_sources;
};

} // namespace

InputSpec exampleOf(const ExportInput &input)
{
    InputSpec spec = input.example;
    for (const ExportInput &item : input.items)
        spec.items.push_back(exampleOf(item));
    return spec;
}

void checkExportInputs(const ExportProgram &program, const std::vector<InputSpec> &arguments)
{
    InputChecker(program).run(arguments);
}

} // namespace lscope
