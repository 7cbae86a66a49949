#include "analysis/charts/flame.h"

namespace lscope {

double amountOf(const Row &row, FlameMetric metric)
{
    const Figure amount = metric == FlameMetric::Time     ? row.totalTimeNs
                          : metric == FlameMetric::Memory ? row.heldBytes
                          : row.totalMacs                 ? row.totalMacs
                                                          : row.macs;
    return static_cast<double>(amount.value_or(0));
}

std::vector<FlameBox> flameOf(const Table &tree, FlameMetric metric)
{
    const std::vector<Module> &modules = *tree.modules;
    std::vector<double> nextChildAt(modules.size());
    std::vector<FlameBox> boxes;
    for (std::int32_t index = 0; index < std::ssize(modules); ++index) {
        const double amount = amountOf(tree.rows[index], metric);
        if (index > 0) {
            nextChildAt[index] = nextChildAt[modules[index].parent];
            nextChildAt[modules[index].parent] += amount;
        }
        if (amount > 0)
            boxes.push_back({index, modules[index].depth, nextChildAt[index], amount});
    }
    return boxes;
}

} // namespace lscope
