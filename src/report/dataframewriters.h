#pragma once

#include "report/dataframe.h"

// A data frame for programs and spreadsheets. report/texttable.h writes one for people.
namespace lscope {

enum class DecimalMark : std::uint8_t { Point, Comma };

// RFC 4180, with a header row. Text that a spreadsheet would run as a formula gets a leading '.
// With decimal commas, semicolons separate the cells.
std::string toCsv(const DataFrame &frame, DecimalMark mark = DecimalMark::Point);

// The same cells separated by tabs, which spreadsheets take from the clipboard.
std::string toTabSeparated(const DataFrame &frame, DecimalMark mark);

// A list of objects, one for each row.
std::string toJson(const DataFrame &frame);

} // namespace lscope
