#pragma once

#include "analysis/sweep.h"
#include "base/units.h"

#include <QWidget>

namespace lscope {

// One figure of a sweep against its values, which are spaced by their logarithm.
class SweepChart : public QWidget
{
    Q_OBJECT

public:
    enum class Kind : std::uint8_t { Time, Throughput, Peak };

    explicit SweepChart(Kind kind);

    // `current` is the point whose profile is on show, or -1.
    void showSweep(const Sweep &sweep, int current);
    QPointF positionOf(std::size_t point) const;

    QSize minimumSizeHint() const override { return {150, 120}; }

signals:
    void pointPicked(int index);

protected:
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;

private:
    QRectF plotArea() const;
    double yOf(double amount) const;
    void paintAxes(QPainter &painter, UnitScale scale) const;
    void paintPoints(QPainter &painter) const;

    Kind m_kind;
    Unit m_unit;
    QString m_dimension;
    std::vector<std::pair<std::int64_t, std::optional<double>>> m_points; // value, amount
    std::vector<bool> m_hasFailed; // otherwise a missing amount is yet to be measured
    std::optional<double> m_budget;
    double m_top = 1;
    int m_current = -1;
};

} // namespace lscope
