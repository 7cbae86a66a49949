#pragma once

#include "analysis/charts/charts.h"
#include "report/dataframe.h"

namespace lscope {

// One tab of a page.
struct Sheet
{
    std::string title;
    DataFrame frame;
    std::string_view sortedBy; // a field's name, if the rows come largest first
    std::string footer;
    std::shared_ptr<const Table> table; // if the frame's rows are these of a view, they link to the tree and the charts
    RowIds rows;
};

struct Page
{
    std::string title;
    std::string verdict;
    std::string code; // to paste
    std::vector<std::string> notes;
    std::vector<Sheet> sheets;
    std::optional<Views> views; // give the headline, the findings, the tree and the charts
    std::optional<ChartBaseline> baseline;
};

// One file that needs no other. Every name in it stays text, and no path keeps its folders.
std::string toHtml(const Page &page);

} // namespace lscope
