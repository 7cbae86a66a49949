#include "analysis/charts/baseline.h"

namespace lscope {

ChartBaseline chartBaselineOf(const Comparison &comparison)
{
    ChartBaseline baseline{std::make_shared<const StepSeries>(comparison.before.table(View::Calls))};
    for (const Row *row : comparison.stepsBefore)
        baseline.numbers.push_back(row ? static_cast<std::int32_t>(row->no.value_or(-1)) : -1);
    return baseline;
}

} // namespace lscope
