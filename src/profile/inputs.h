#pragma once

#include "profile/inputspec.h"
#include "profile/modeldescription.h"

#include <optional>
#include <string>
#include <vector>

namespace lscope {

// The text that the user gave for each of a method's arguments, from "[NAME=]TEXT" in order or by name.
std::vector<std::optional<std::string>> assignInputs(const Method &method, const std::vector<std::string> &texts);

// Parses a text, and takes what it leaves open (a tensor's type, the range of ids) from the proposal.
InputSpec readInput(const Argument &argument, std::string_view text);

// On one line, for people: "ids: int64[1,8], past: [60 × float32[1,3,8,64]]".
std::string inputsText(const std::vector<Input> &inputs);

struct ChosenInput
{
    std::string name;
    InputSpec spec;
    InputSource source = InputSource::Given;
};

// One for each argument: what was given, else what was proposed. Throws if there is neither.
std::vector<ChosenInput> chooseInputs(const Method &method, const std::vector<std::string> &texts);

} // namespace lscope
