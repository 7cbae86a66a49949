#pragma once

#include "analysis/charts/charts.h"
#include "analysis/experiments/comparison.h"
#include "analysis/findings/findings.h"
#include "analysis/tables/summary.h"

#include <QString>

namespace lscope {

// Which steps the tree and the tables sum, and whether repeated blocks are one row.
struct Focus
{
    bool isFolded = true;
    std::optional<StepSpan> steps;

    bool operator==(const Focus &) const = default;
};

// A profile under one focus, with the answers that it gives.
struct FocusedViews
{
    explicit FocusedViews(Views summed);

    Views views;
    Summary summary;
    std::vector<Fact> facts;
    std::vector<Finding> findings;
    PhaseTimes phases;
    std::string training;
    BytesByKind peakByKind{};
};

// One profile with all that the window derives from it. Made off the window's thread, so that nothing waits later.
struct Results
{
    Results() = default;
    Results(std::shared_ptr<const Profile> profile, std::shared_ptr<const Views> baseline, bool isFolded);

    void setFocus(const Focus &other); // slow

    // Quick: it drops a comparison that no longer applies, and makes none.
    void setBaseline(std::shared_ptr<const Views> other);
    bool lacksComparison() const;
    void compare();

    std::shared_ptr<const Views> views; // whole and unfolded
    std::shared_ptr<const StepSeries> series;
    std::string outcome; // empty if a real run ended well
    Focus focus;
    std::shared_ptr<const FocusedViews> focused;
    std::shared_ptr<const ChartSource> chartSource; // under the focus
    std::shared_ptr<const Views> baseline;
    // None unless there are two different profiles. Its table follows the focus, and the rest is of the whole.
    std::shared_ptr<const Comparison> comparison;
    std::shared_ptr<const ChartBaseline> chartBaseline;
};

// "resnet.pt at 2026-01-31 12:00"
QString fileAndDateOf(const Run &run);

} // namespace lscope
