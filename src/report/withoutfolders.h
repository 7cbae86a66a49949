#pragma once

#include <string>
#include <vector>

namespace lscope {

// Shortens every absolute path in a text to its file's name, since folders tell users' names. Only the files that are
// listed can have spaces in their folders, or be relative.
std::string withoutFolders(std::string text, const std::vector<std::string> &knownFiles);

} // namespace lscope
