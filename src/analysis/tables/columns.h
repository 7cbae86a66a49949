#pragma once

#include "analysis/tables/cell.h"
#include "analysis/tables/table.h"

#include <span>
#include <vector>

namespace lscope {

// The one definition that the window, the command line and the library all draw on.
struct Column
{
    std::string_view name; // in CSV, JSON, --sort and filters; never changes
    std::string_view title;
    Unit unit = Unit::Text;
    Cell (*read)(const Row &) = nullptr;
    std::string (*label)(const Row &) = nullptr; // for people, where that is more than the cell in its unit
    unsigned views = 0;                          // bits by View: which carry it
    unsigned shownIn = 0;                        // which show it to people unasked
    int priority = 0;                            // on a narrow terminal, the highest numbers go first
    bool hasBar = false;
    bool needsRun = true;
    bool needsFolding = false;
    bool needsDryRun = false;
    std::string_view help;

    bool isShownIn(const Table &table) const;
};

using Columns = std::vector<const Column *>;

// Takes short names too, such as `time` and `memory`. Null if there is none.
const Column *findColumn(std::string_view name, std::optional<View> view = {});

// Like findColumn(), but throws a usage error that lists the table's columns.
const Column &columnIn(const Table &table, std::string_view name);

// The same for every profile, so that scripts can count on them.
Columns columnsOf(const Table &table);

Columns inReadingOrder(Columns list);

bool hasSomethingToSay(const Table &table, const Column &column);

// What a cell shows to people. A path goes without the prefix.
std::string displayText(const Row &row, const Column &column, std::string_view sharedPrefix = {});

} // namespace lscope
