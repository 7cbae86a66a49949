#pragma once

#include "analysis/tables/columns.h"
#include "analysis/tables/query.h"

#include <map>
#include <set>

namespace lscope {

// What the window needs to know about a whole table before it can show the first row.
struct TableStatistics
{
    std::map<const Column *, double> highest; // of those with bars, and of counts; 0 for the others
    std::set<const Column *> silent;          // those with nothing to say
    std::string footer;                       // with every row shown

    // In a profile's tree view. analysis/tables/costliest.h defines them.
    RowIds costliestPath, costliestParts; // in time, or in a dry run's memory
};

// It takes a look at every row, so it is remembered for as long as the table lives: a worker can ask first.
// Safe to call from any thread.
std::shared_ptr<const TableStatistics> tableStatisticsOf(const std::shared_ptr<const Table> &table);

} // namespace lscope
