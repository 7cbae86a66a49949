#pragma once

#include "analysis/tables/columns.h"

#include <string>
#include <unordered_map>
#include <vector>

namespace lscope {

// Terms separated by spaces, all of which must hold: plain text, `layers.*.mlp`, `type:conv`, `time>1ms`.
class Filter
{
public:
    // Throws a usage error for a condition that cannot be read, or whose column the table lacks.
    Filter(std::string_view text, const Table &table);

    bool isEmpty() const { return m_terms.empty(); }
    bool accepts(const Row &row) const;
    Columns columns() const; // that its conditions name

private:
    struct Term
    {
        const Column *column = nullptr; // none: path, type or operator
        std::string_view relation = ":";
        std::string text; // in lower case
        double number = 0;
        mutable std::vector<std::optional<bool>> matchesModule;   // in the calls view, where a module has many rows
        mutable std::unordered_map<const char *, bool> matchesOp; // by where its name lies in the table's source
    };

    static Term readTerm(std::string_view &rest, const Table &table);
    static bool isInName(const Term &term, const Row &row);
    static bool holds(const Term &term, const Row &row);

    std::vector<Term> m_terms;
};

} // namespace lscope
