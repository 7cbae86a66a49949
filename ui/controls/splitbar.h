#pragma once

#include "base/units.h"

#include <QWidget>

namespace lscope {

// One total as a small bar of its parts, with the largest named beneath.
class SplitBar : public QWidget
{
    Q_OBJECT

public:
    struct Part
    {
        QString name;
        double amount = 0;
        QColor color;
    };

    enum class Legend : std::uint8_t { Shares, Amounts };

    SplitBar(const char *name, QList<Part> parts, Unit unit, Legend legend = Legend::Shares);

    bool hasSeveralParts() const { return m_parts.size() > 1; }
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override { return {60, sizeHint().height()}; }

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    QFont legendFont() const;

    QList<Part> m_parts;
    Unit m_unit;
    Legend m_legend;
    double m_whole = 0;
};

} // namespace lscope
