#include "charts/chartpainter.h"

#include "style/text.h"

#include <QPainter>

namespace lscope {
namespace {

class ChartPainter
{
public:
    ChartPainter(QPainter &painter, const ChartLayout &layout)
        : m_painter(painter)
        , m_layout(layout)
        , m_chart(layout.chart())
        , m_plot(layout.plot)
        , m_colors(*layout.canvas.colors)
    {}

    void paint(const ChartState &state) const
    {
        paintHeader();
        m_painter.setFont(m_layout.labelFont());
        paintAxes();
        m_painter.setRenderHint(QPainter::Antialiasing);
        for (const Fill &fill : m_chart.fills)
            paintFill(fill);
        paintLiveMemory();
        paintBaseline();
        if (const std::optional<StepSpan> &steps = state.results().focus.steps)
            veilAllBut(state.axis().rangeOf(*steps));
        paintLabels();
        paintBands();
    }

private:
    void write(const std::string &text, QPointF anchor, Qt::Alignment alignment) const
    {
        m_painter.drawText(QRectF(anchor, QSizeF()), static_cast<int>(alignment) | Qt::TextDontClip, toQt(text));
    }

    double yOf(Figure value) const { return m_layout.yOf(static_cast<double>(value.value_or(0))); }

    void paintHeader() const
    {
        QList<LegendEntry> lines;
        if (std::ranges::any_of(m_chart.bars, [](const Bar &bar) { return bar.before.has_value(); }))
            lines.append({QObject::tr("baseline"), m_colors.text, true});
        else if (m_layout.kind == ChartKind::CumulativeMemory && !m_chart.bars.empty())
            lines.append({QObject::tr("between calls"), m_colors.text, true});
        const double right = m_layout.canvas.size.width() - 2;
        paintChartHeader(m_painter, toQt(m_chart.title), toQt(m_chart.unitText), lines, right, m_layout.canvas);

        QList<LegendEntry> legend;
        for (const LegendItem &item : m_chart.legend)
            legend.append({toQt(item.text), item.hue ? withOpacity(m_colors.of(*item.hue), item.opacity()) : QColor()});
        m_painter.setFont(m_layout.labelFont());
        paintLegend(m_painter, legend, {m_layout.canvas.em(), 2.5 * m_layout.canvas.em()}, right);
    }

    void paintAxes() const
    {
        m_painter.setPen(m_colors.muted);
        for (const Tick &tick : m_chart.ticks) {
            const double y = m_layout.yOf(tick.at);
            m_painter.fillRect(QRectF(m_plot.left(), y - 0.5, m_plot.width(), 1), m_colors.border);
            write(tick.text, {m_plot.left() - 5, y}, Qt::AlignRight | Qt::AlignVCenter);
        }
        m_painter.fillRect(QRectF(m_plot.left(), m_plot.bottom(), m_plot.width(), 1), m_colors.control);
        const QFontMetricsF metrics(m_painter.font());
        const double y = m_layout.ticks.center().y() + 1;
        for (const Tick &tick : m_layout.charts->ticks) {
            const double x = m_layout.xOf(tick.at);
            const double half = metrics.horizontalAdvance(toQt(tick.text)) / 2;
            m_painter.fillRect(QRectF(x - 0.5, m_plot.bottom(), 1, 3), m_colors.control);
            if (x - half > m_plot.left() - 8 && x + half < m_layout.canvas.size.width())
                write(tick.text, {x, y}, Qt::AlignCenter);
        }
        write(std::string(m_layout.charts->axisUnit), {m_plot.left() - 11, y}, Qt::AlignRight | Qt::AlignVCenter);
        if (m_chart.bars.empty())
            m_painter.drawText(m_plot, Qt::AlignCenter, QObject::tr("Not measured"));
    }

    // The cumulative chart's columns are one outline, or their seams would show in an export.
    void paintFill(const Fill &fill) const
    {
        const QColor color = withOpacity(m_colors.of(fill.hue), fill.isPale ? paleOpacity : 1);
        QPolygonF outline;
        for (std::size_t index = 0; index < fill.tops.size(); ++index) {
            QRectF rect = m_layout.rectOf(m_chart.bars[index]);
            rect.setTop(m_layout.yOf(fill.tops[index]));
            if (m_layout.kind == ChartKind::CumulativeMemory)
                outline << rect.topLeft() << rect.topRight();
            else if (rect.height() > 0.1)
                m_painter.fillRect(rect, color);
        }
        if (outline.isEmpty())
            return;
        outline << QPointF(outline.back().x(), m_plot.bottom()) << QPointF(outline.front().x(), m_plot.bottom());
        m_painter.setPen(Qt::NoPen);
        m_painter.setBrush(color);
        m_painter.drawPolygon(outline);
    }

    void paintLiveMemory() const
    {
        QPolygonF line;
        for (const Bar &bar : m_chart.bars) {
            if (const QRectF rect = m_layout.rectOf(bar); bar.live)
                line << QPointF(rect.left(), yOf(bar.live)) << QPointF(rect.right(), yOf(bar.live));
        }
        m_painter.setPen(QPen(withOpacity(m_colors.text, 0.6), 1));
        m_painter.drawPolyline(line);
    }

    // A dash at the height of each of the baseline's bars, which shows in front of a bar as well as above one.
    void paintBaseline() const
    {
        for (const Bar &bar : m_chart.bars) {
            if (const QRectF rect = m_layout.rectOf(bar); bar.before > 0)
                m_painter.fillRect(QRectF(rect.left(), yOf(bar.before) - 0.75, std::max(rect.width(), 1.5), 1.5),
                                   withOpacity(m_colors.text, 0.8));
        }
    }

    void veilAllBut(AxisRange range) const
    {
        const double left = std::clamp(m_layout.xOf(range.from) - 1, m_plot.left(), m_plot.right());
        const double right = std::clamp(m_layout.xOf(range.to) + 1, m_plot.left(), m_plot.right());
        const QColor veil = withOpacity(m_colors.base, 0.7);
        m_painter.fillRect(QRectF(m_plot.topLeft(), QPointF(left, m_plot.bottom())), veil);
        m_painter.fillRect(QRectF(QPointF(right, m_plot.top()), m_plot.bottomRight()), veil);
    }

    void paintLabels() const
    {
        for (const ChartLabel &label : m_chart.labels) {
            const QPointF point(m_layout.xOf(label.pointX), m_layout.yOf(label.pointY));
            const QPointF bottom(m_layout.xOf(label.x), m_layout.yOf(label.y) - 2);
            m_painter.setPen(QPen(m_colors.muted, 0.8));
            m_painter.drawLine(point, QPointF(point.x(), bottom.y()));
            m_painter.setPen(m_colors.text);
            write(label.text, bottom, Qt::AlignHCenter | Qt::AlignBottom);
            if (m_chart.peakNumber >= 0) {
                m_painter.setBrush(m_colors.text);
                m_painter.drawEllipse(point, 2, 2);
            }
        }
    }

    void paintBands() const
    {
        m_painter.setPen(m_colors.text);
        for (const BandCell &cell : m_layout.charts->bands)
            m_painter.fillRect(m_layout.rectOf(cell), withOpacity(m_colors.of(cell.hue), cell.opacity));
        for (const BandCell &cell : m_layout.charts->bands) {
            if (!cell.text.empty())
                write(cell.text, m_layout.rectOf(cell).center(), Qt::AlignCenter);
        }
    }

    QPainter &m_painter;
    const ChartLayout &m_layout;
    const Chart &m_chart;
    const QRectF &m_plot;
    const Colors &m_colors;
};

} // namespace

void paintChart(QPainter &painter, const ChartLayout &layout, const ChartState &state)
{
    painter.save();
    ChartPainter(painter, layout).paint(state);
    painter.restore();
}

} // namespace lscope
