#pragma once

#include "analysis/experiments/ranks.h"
#include "analysis/experiments/sweep.h"
#include "analysis/experiments/tuning.h"
#include "analysis/findings/findings.h"
#include "analysis/tables/columns.h"
#include "analysis/tables/query.h"
#include "analysis/tables/summary.h"

#include <functional>
#include <string>
#include <vector>

namespace lscope {

// Any view as plain rows and columns, ready for a writer. Owns or shares what its cells point to.
struct DataFrame
{
    struct Field
    {
        std::string_view name;
        std::string_view title;
        Unit unit = Unit::Text;
        int priority = 0; // on a narrow terminal, the highest numbers go first; 0 always stays
    };

    std::vector<Field> fields;
    std::size_t rowCount = 0;
    std::function<Cell(std::size_t row, std::size_t field)> cell;
    // For people. Where it is not set, a cell is shown in its field's unit.
    std::function<std::string(std::size_t row, std::size_t field)> label;

    std::string text(std::size_t row, std::size_t field) const;
};

DataFrame dataFrameOf(std::shared_ptr<const Table> table, RowIds rows, Columns columns);
DataFrame dataFrameOf(std::vector<Fact> facts);
DataFrame dataFrameOf(std::vector<Input> inputs);
DataFrame dataFrameOf(const std::vector<Finding> &findings);
DataFrame dataFrameOf(const Sweep &sweep);
DataFrame dataFrameOfGpus(); // that a dry run can play
DataFrame dataFrameOf(std::vector<Rank> ranks);
DataFrame dataFrameOf(const Tuning &tuning);
// The fields that fit into a table for people, and then any others that are named.
DataFrame figuresOf(const Tuning &tuning, std::string_view moreFields = {});

// With a last field that says so in each row, as a dry run's tables have.
DataFrame markedAsDryRun(DataFrame frame);

} // namespace lscope
