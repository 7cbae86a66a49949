#include "report/withoutfolders.h"

#include "base/homefolder.h"
#include "base/strings.h"
#include "profile/location.h"

#include <algorithm>

namespace lscope {
namespace {

void replaceAll(std::string &text, std::string_view part, std::string_view replacement)
{
    for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += replacement.size())
        text.replace(at, part.size(), replacement);
}

bool mayPrecedePath(std::string_view before)
{
    return before.empty() || isSpace(before.back()) || contains("\"'`([@=:~", before.substr(before.size() - 1))
           || before.ends_with("“");
}

} // namespace

std::string withoutFolders(std::string text, const std::vector<std::string> &knownFiles)
{
    if (!contains(text, "/"))
        return text;
    for (const std::string &file : knownFiles) {
        if (contains(file, "/"))
            replaceAll(text, file, shortSource(file));
    }
    static const std::string home = withHomeFolder("~");
    if (contains(home, " "))
        replaceAll(text, home, "/home/user");
    for (std::size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
        const std::string path = text.substr(at, text.find_first_of(" \t\n\"'", at) - at);
        if (std::ranges::count(path, '/') < 2 || !mayPrecedePath(std::string_view(text).substr(0, at)))
            continue;
        const bool isHome =
            path == home
            || (std::ranges::count(path, '/') == 2 && (path.starts_with("/home/") || path.starts_with("/Users/")));
        const std::string shorter = isHome ? "~" : "…/" + shortSource(path);
        text.replace(at, path.size(), shorter);
        at += shorter.size() - 1;
    }
    return text;
}

} // namespace lscope
