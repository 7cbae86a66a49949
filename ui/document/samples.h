#pragma once

#include <QString>

#include <span>

namespace lscope {

struct Sample
{
    const char *title;
    const char *fileName;
};

std::span<const Sample> samples();

// The engine reads files, so this copies the built-in sample into the user's cache. Throws Error.
QString unpackSample(const Sample &sample);

} // namespace lscope
