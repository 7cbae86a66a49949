#pragma once

#include "report/dataframe.h"

namespace lscope {

// Aligned columns with units. To fit the width (0: any), it drops columns and then shortens texts.
std::string toTextTable(const DataFrame &frame, std::size_t width);

// Breaks at spaces. Lines after the first are indented.
std::string wrapped(std::string_view text, std::size_t width, std::size_t indent = 0);

// For each of a tree's rows in natural order, the lines that lead to it: "│  └─ ".
std::vector<std::string> treeLines(const std::vector<Module> &modules, const RowIds &rows);

} // namespace lscope
