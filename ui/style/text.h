#pragma once

#include <QString>

#include <string_view>

namespace lscope {

inline QString toQt(std::string_view text)
{
    return QString::fromUtf8(text);
}

// Tooltips guess whether they hold HTML. This keeps a model's or a user's text as text.
inline QString plainTooltip(const QString &text)
{
    if (text.isEmpty())
        return {};
    const char *wrapping = text.size() < 70 ? "pre" : "pre-wrap";
    return QString("<p style='white-space:%1'>").arg(wrapping) + text.toHtmlEscaped() + "</p>";
}

// In menus and on buttons, a single ampersand would mark a shortcut.
inline QString plainCaption(QString text)
{
    return text.replace('&', "&&");
}

} // namespace lscope
