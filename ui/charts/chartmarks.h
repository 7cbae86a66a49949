#pragma once

#include "charts/chartlayout.h"

// What a step chart shows beside the series of Qt Charts, which cannot draw these, or not quickly.
namespace lscope {

struct ValueScale
{
    UnitScale unit;
    double low = 0; // in that unit
    double high = 1;
};

struct ChartMarks
{
    void paintBackwardPasses() const;
    void paintSums(const std::vector<Bucket> &buckets) const;
    void paintStack(const std::vector<Bucket> &buckets) const;
    void paintBaseline(const std::vector<Bucket> &buckets) const;
    void paintPeak() const;
    void dimStepsLeftOut() const;
    void paintHeader() const;

    double yOf(std::int64_t value) const;
    QRectF columnOf(const Bucket &bucket) const;

    QPainter &painter;
    const ChartData &data;
    const ChartLayout &layout;
    ValueScale scale;
};

inline constexpr double peakBarOpacity = 0.3;

} // namespace lscope
