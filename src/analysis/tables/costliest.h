#pragma once

#include "analysis/charts/flame.h"
#include "analysis/tables/query.h"

// The answer to "which part of the model?", in a tree view.
namespace lscope {

// From the root down, for as long as one child holds half of the model's cost, and its cost lies in its children.
RowIds costliestPath(const Table &tree, FlameMetric metric);

// The three costliest modules that branch off that path. None of them holds another.
RowIds costliestParts(const Table &tree, FlameMetric metric);

enum class Naming : std::uint8_t { ByPath, ByName };

// "mlp 46%, layers.* (self) 30%, lm_head 18%": those parts, and the own work of the modules on the path.
// Empty for a model without modules.
std::string costliestText(const Table &tree, FlameMetric metric, Naming naming);

// A module's name, with its parent's if it is only a number: "layers.3".
std::string shortNameOf(const std::vector<Module> &modules, std::int32_t module);

} // namespace lscope
