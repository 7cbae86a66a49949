#pragma once

#include "cli/options.h"

// Where a command's results go: -o or standard output, and --save.
namespace lscope {

// Before any work is done, so that none is lost to a typo.
void checkDestinations(const Options &options);

void deliver(const std::string &text, const Options &options);

// Only with --save.
void save(const Profile &profile, const Options &options);

} // namespace lscope
