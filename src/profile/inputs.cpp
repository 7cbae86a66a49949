#include "profile/inputs.h"

#include "base/error.h"
#include "base/repeats.h"
#include "base/scanner.h"
#include "base/strings.h"
#include "profile/inputparser.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace lscope {
namespace {

std::string signature(const Method &method)
{
    const auto declaration = [](const Argument &argument) {
        return argument.proposal.name + ": " + toText(argument.type);
    };
    return shortened(std::format("{}({})", method.name, joined(method.arguments, ", ", declaration)), 300);
}

const InputSpec *counterpart(const InputSpec &container, std::size_t index, const InputSpec *proposal)
{
    if (!proposal || proposal->kind != container.kind || proposal->items.empty())
        return nullptr;
    if (container.kind != InputSpec::Kind::Dict)
        return &proposal->items[std::min(index, proposal->items.size() - 1)];
    const auto key = std::ranges::find(proposal->keys, container.keys[index]);
    return key == proposal->keys.end() ? nullptr : &proposal->items[key - proposal->keys.begin()];
}

void complete(InputSpec &spec, const InputSpec *proposal)
{
    for (std::size_t i = 0; i < spec.items.size(); ++i)
        complete(spec.items[i], counterpart(spec, i, proposal));
    if (spec.kind != InputSpec::Kind::Tensor)
        return;
    const bool isProposed = proposal != nullptr && proposal->kind == InputSpec::Kind::Tensor;
    if (spec.dtype.empty()) {
        const bool hasFractions = spec.low != std::floor(spec.low) || spec.high != std::floor(spec.high);
        spec.dtype = isProposed && !(hasFractions && isIntegerDtype(proposal->dtype)) ? proposal->dtype : "float32";
    }
    if (isProposed && spec.fill == InputSpec::Fill::Default
        && isIntegerDtype(spec.dtype) == isIntegerDtype(proposal->dtype)) {
        spec.fill = proposal->fill;
        spec.low = proposal->low;
        spec.high = proposal->high;
    }
}

} // namespace

std::vector<std::optional<std::string>> assignInputs(const Method &method, const std::vector<std::string> &texts)
{
    std::vector<std::optional<std::string>> assigned(method.arguments.size());
    std::vector<std::string> unnamed;
    for (const std::string &text : texts) {
        Scanner scanner(text);
        const std::string_view name = scanner.atLetter() ? scanner.word() : "";
        if (name.empty() || !scanner.take("=")) {
            unnamed.push_back(text);
            continue;
        }
        const auto found =
            std::ranges::find_if(method.arguments, [&](const Argument &known) { return known.proposal.name == name; });
        if (found == method.arguments.end()) {
            throw Error::usage(std::format("The model has no input named {}.", inQuotes(name)),
                               std::format("It takes {}.", signature(method)));
        }
        auto &slot = assigned[found - method.arguments.begin()];
        if (slot)
            throw Error::usage(std::format("The input {} is given twice.", inQuotes(name)), "Give it once.");
        slot = text.substr(text.find('=') + 1);
    }
    for (const std::string &text : unnamed) {
        const auto slot = std::ranges::find_if(assigned, [](const auto &given) { return !given; });
        if (slot == assigned.end()) {
            throw Error::usage(
                std::format("The model takes {}, not {}.", counted(assigned.size(), "input"), texts.size()),
                std::format("It is called as {}.", signature(method)));
        }
        *slot = text;
    }
    return assigned;
}

InputSpec readInput(const Argument &argument, std::string_view text)
{
    InputSpec spec = parseInput(text, argument.type);
    const InputSpec proposal =
        argument.proposal.text.empty() ? InputSpec() : parseInput(argument.proposal.text, argument.type);
    complete(spec, &proposal);
    return spec;
}

std::string inputsText(const std::vector<Input> &inputs)
{
    return withRepeatsCounted(joined(inputs, ", ", [](const Input &input) { return input.name + ": " + input.text; }));
}

std::vector<ChosenInput> chooseInputs(const Method &method, const std::vector<std::string> &texts)
{
    const auto given = assignInputs(method, texts);
    std::vector<ChosenInput> chosen;
    for (std::size_t i = 0; i < given.size(); ++i) {
        const Argument &argument = method.arguments[i];
        const Input &proposal = argument.proposal;
        if (!given[i] && proposal.text.empty()) {
            throw Error(std::format("The file does not say what the input {} should be.", inQuotes(proposal.name)),
                        std::format("Give that input yourself. The model is called as {}.", signature(method)));
        }
        chosen.push_back({proposal.name, readInput(argument, given[i].value_or(proposal.text)),
                          given[i] ? InputSource::Given : proposal.source});
    }
    return chosen;
}

} // namespace lscope
