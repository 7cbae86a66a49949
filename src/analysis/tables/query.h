#pragma once

#include "analysis/tables/table.h"

#include <optional>
#include <string>
#include <vector>

namespace lscope {

struct Query
{
    std::string filter;
    std::string sort;      // a column's name; empty keeps the natural order
    bool reversed = false; // unreversed, numbers sort largest first and texts from A to Z
    std::optional<int> top;
    std::optional<int> depth; // the root is 0
};

using RowIds = std::vector<std::int32_t>;

// The rows to show, in order. Throws a usage error for a bad filter or an unknown column.
RowIds selectRows(const Table &table, const Query &query);

// "12 of 68 layers, 71% of the time (2.91 ms), 10.1 MiB at the peak, 1.20 GMAC"
std::string footerOf(const Table &table, const RowIds &shown);

// "1.81 GMAC", for where no column title names the unit.
std::string macsText(std::int64_t macs, bool isLowerBound);

} // namespace lscope
