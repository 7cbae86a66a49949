#pragma once

#include "profile/profile.h"

// The ways to run a model otherwise. Each is one row of the table in changes.cpp.
namespace lscope {

// By the names that tuning's rows have: "channels-last", "threads=4".
using Changes = std::vector<std::string>;

// Those that could make this run faster, with the one that could gain most first. Compiling comes on top.
Changes candidatesFor(const Profile &original, int cores);
// Those to offer for a single question, each with its title in a menu.
std::vector<std::pair<std::string, std::string>> whatIfsFor(const Run &original, int cores);

// The order in which a combination names them. Those that only scripts have come first.
Changes inTableOrder(Changes changes);

std::string_view nameWithoutValue(std::string_view change); // "threads="

// Changes of one family exclude each other.
std::string_view familyOf(std::string_view change);

// A model file's engine and a live module's copy both make a change from its settings.
Settings withChanges(Settings settings, const Changes &changes);
// One line of Python, for `model` and its inputs.
std::string codeFor(const Changes &changes, const Run &original);

} // namespace lscope
