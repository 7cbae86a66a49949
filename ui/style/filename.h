#pragma once

#include "base/encoding.h"

#include <QString>

// A file's name need not be UTF-8. These carry any name through a QString, but Qt's own file functions do not find
// a name that is not, so the file itself is reached through nameForSystem().
namespace lscope {

inline QString nameForQt(std::string_view name)
{
    return QString::fromStdString(withBytesEscaped(name));
}

inline std::string nameForSystem(const QString &name)
{
    return withBytesRestored(name.toStdString());
}

} // namespace lscope
