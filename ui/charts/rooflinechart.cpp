#include "charts/rooflinechart.h"

#include "analysis/figures/roofline.h"
#include "analysis/tables/links.h"
#include "base/strings.h"
#include "style/text.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace lscope {
namespace {

QRectF stripOn(const Canvas &canvas)
{
    const double em = canvas.em();
    return {5.2 * em, 2.6 * em, std::max(canvas.size.width() / 7, 6 * em), canvas.size.height() - 5.8 * em};
}

QRectF roofPlotOn(const Canvas &canvas)
{
    const QRectF strip = stripOn(canvas);
    return {QPointF(strip.right() + 7 * canvas.em(), strip.top()),
            QPointF(canvas.size.width() - 1.5 * canvas.em(), strip.bottom())};
}

QColor colorOf(Limit limit, const Colors &colors)
{
    return limit == Limit::Compute ? colors.macs : limit == Limit::Memory ? colors.memory : colors.muted;
}

QString macRateText(double rate)
{
    return toQt(formatted(Unit::Macs, rate)) + "MAC/s";
}

} // namespace

RooflineChart::Axis RooflineChart::Axis::around(std::vector<double> values)
{
    if (values.empty())
        return {};
    const auto [least, most] = std::ranges::minmax(values);
    return {std::floor(std::log10(least) - 0.1), std::log10(most) + 0.3};
}

double RooflineChart::Axis::shareOf(double value) const
{
    return (std::log10(value) - low) / (high - low);
}

RooflineChart::RooflineChart(Selection &selection)
    : m_selection(selection)
{
    setObjectName("roofline");
    setAccessibleName(tr("Roofline"));
    setStatusTip(tr("Click a dot to select its layer. The arrow keys go through the layers, the costliest first."));
    setFocusPolicy(Qt::StrongFocus);
    connect(&selection, &Selection::changed, this, qOverload<>(&QWidget::update));
    connect(&Theme::instance(), &Theme::changed, this, qOverload<>(&QWidget::update));
}

void RooflineChart::showLayers(std::shared_ptr<const Table> layers)
{
    constexpr std::size_t mostDots = 300;
    m_layers = std::move(layers);
    m_dots.clear();
    m_roofs.clear();
    update();
    for (const Row &row : m_layers ? std::span<const Row>(m_layers->rows) : std::span<const Row>()) {
        const auto macs = static_cast<double>(row.macs.value_or(0));
        const auto bytes = static_cast<double>(row.movedBytes.value_or(0));
        if (limitOf(row) && bytes > 0)
            m_dots.push_back(
                {&row, macs / bytes, 1e9 * (macs > 0 ? macs : bytes) / static_cast<double>(row.timeNs.value_or(1))});
    }
    if (m_dots.empty())
        return;
    std::ranges::stable_sort(m_dots, std::ranges::greater(), [](const Dot &dot) { return dot.row->timeNs; });
    m_dots.resize(std::min(m_dots.size(), mostDots));

    const PeakRates &rates = m_layers->profile->run.peakRates;
    std::vector<double> intensities;
    std::vector<double> macRates;
    std::vector byteRates{rates.bandwidths.front().bytesPerSecond, rates.bandwidths.back().bytesPerSecond};
    for (const std::string_view type : productTypesOf(*m_layers->profile)) {
        const ProductRate *rate = rates.rateOf(type);
        if (!rate)
            continue;
        m_roofs.emplace_back(toQt(type), rate->matrixMacsPerSecond);
        if (rate->convolutionMacsPerSecond > 1.25 * rate->matrixMacsPerSecond)
            m_roofs.emplace_back(tr("%1 convolutions").arg(toQt(type)), rate->convolutionMacsPerSecond);
        else
            m_roofs.back().second = rate->best();
    }
    for (const auto &[name, rate] : m_roofs) {
        macRates.push_back(rate);
        intensities.insert(intensities.end(), {rate / byteRates[1] / 3, 3 * rate / byteRates[1]}); // around its corner
    }
    for (const Dot &dot : m_dots) {
        (dot.macsPerByte > 0 ? macRates : byteRates).push_back(dot.rate);
        if (dot.macsPerByte > 0)
            intensities.push_back(dot.macsPerByte);
    }
    m_intensities = Axis::around(intensities);
    m_macRates = Axis::around(macRates);
    m_byteRates = Axis::around(byteRates);
}

QPointF RooflineChart::positionOf(const Dot &dot, const Canvas &canvas) const
{
    if (const QRectF plot = roofPlotOn(canvas); dot.macsPerByte > 0)
        return {plot.left() + m_intensities.shareOf(dot.macsPerByte) * plot.width(),
                plot.bottom() - m_macRates.shareOf(dot.rate) * plot.height()};
    // Across the strip in the model's order.
    const QRectF strip = stripOn(canvas);
    const double place =
        (static_cast<double>(dot.row - m_layers->rows.data()) + 0.5) / static_cast<double>(m_layers->rows.size());
    return {strip.left() + (0.1 + 0.8 * place) * strip.width(),
            strip.bottom() - m_byteRates.shareOf(dot.rate) * strip.height()};
}

QPointF RooflineChart::positionOf(std::string_view path) const
{
    const auto dot = std::ranges::find(m_dots, path, [](const Dot &each) { return each.row->path; });
    return dot == m_dots.end() ? QPointF() : positionOf(*dot, Canvas::of(*this));
}

const RooflineChart::Dot *RooflineChart::dotAt(QPointF position) const
{
    constexpr double reach = 14;
    const auto distanceOf = [&, canvas = Canvas::of(*this)](const Dot &dot) {
        return QLineF(positionOf(dot, canvas), position).length();
    };
    const auto nearest = std::ranges::min_element(m_dots, {}, distanceOf);
    return nearest != m_dots.end() && distanceOf(*nearest) < reach ? &*nearest : nullptr;
}

void RooflineChart::paintEvent(QPaintEvent * /*event*/)
{
    QPainter painter(this);
    painter.fillRect(rect(), Theme::colors().base);
    paint(painter, Canvas::of(*this), true);
}

void RooflineChart::paint(QPainter &painter, const Canvas &canvas, bool marksSelection) const
{
    if (m_dots.empty()) {
        painter.setPen(canvas.colors->muted);
        return painter.drawText(QRectF({}, canvas.size), Qt::AlignCenter | Qt::TextWordWrap,
                                tr("Not measured: this profile has no peak rates for its device, or no shapes."));
    }
    QList<LegendEntry> legend;
    for (const Limit limit : {Limit::Compute, Limit::Memory, Limit::Overhead})
        legend.append({toQt(nameOf(limit)), colorOf(limit, *canvas.colors)});
    paintChartHeader(painter, tr("Each layer against the peak rates"), toQt(sourceOf(m_layers->profile->run.peakRates)),
                     legend, canvas.size.width(), canvas);
    paintAxes(painter, canvas);
    painter.setRenderHint(QPainter::Antialiasing);
    paintRoofs(painter, canvas);
    paintDots(painter, canvas, marksSelection);
}

void RooflineChart::paintAxes(QPainter &painter, const Canvas &canvas) const
{
    const double em = canvas.em();
    const QRectF strip = stripOn(canvas);
    const QRectF plot = roofPlotOn(canvas);
    const auto paintRates = [&](const QRectF &area, const Axis &axis, const QString &title, auto textOf) {
        for (auto power = static_cast<int>(axis.low); power <= axis.high; ++power) {
            const double y = std::floor(area.bottom() - axis.shareOf(std::pow(10, power)) * area.height());
            painter.fillRect(QRectF(area.left(), y, area.width(), 1), canvas.colors->border);
            painter.drawText(QRectF(area.left() - 7 * em, y - em, 7 * em - 6, 2 * em),
                             Qt::AlignRight | Qt::AlignVCenter, textOf(std::pow(10, power)).remove(".00").remove(".0"));
        }
        painter.drawText(QRectF(area.left() - 2 * em, area.bottom() + 1.6 * em, area.width() + 4 * em, 1.4 * em),
                         Qt::AlignCenter, title);
    };
    paintRates(strip, m_byteRates, tr("Without MACs"),
               [](double rate) { return toQt(formatted(Unit::BytesPerSecond, rate)); });
    if (m_roofs.empty())
        return;
    paintRates(plot, m_macRates, tr("MACs per byte"), macRateText);
    for (auto power = static_cast<int>(m_intensities.low); power <= m_intensities.high; ++power) {
        const double x = std::floor(plot.left() + m_intensities.shareOf(std::pow(10, power)) * plot.width());
        painter.fillRect(QRectF(x, plot.top(), 1, plot.height()), canvas.colors->border);
        painter.drawText(QRectF(x - 3 * em, plot.bottom() + 2, 6 * em, 1.4 * em), Qt::AlignCenter,
                         QString::number(std::pow(10, power)));
    }
}

// The solid lines are for the model's largest data, and the dotted ones for what fits the fastest cache.
void RooflineChart::paintRoofs(QPainter &painter, const Canvas &canvas) const
{
    const std::vector<Bandwidth> &bandwidths = m_layers->profile->run.peakRates.bandwidths;
    const QRectF strip = stripOn(canvas);
    const QRectF plot = roofPlotOn(canvas);
    const auto at = [&](double macsPerByte, double rate) { return positionOf({nullptr, macsPerByte, rate}, canvas); };
    const auto label = [&](QPointF end, const QString &text) {
        painter.drawText(end - QPointF(painter.fontMetrics().horizontalAdvance(text), 4), text);
    };
    for (const Bandwidth *bandwidth : {&bandwidths.front(), &bandwidths.back()}) {
        const bool isCache = bandwidth != &bandwidths.back();
        const double bytesPerSecond = bandwidth->bytesPerSecond;
        if (isCache && bytesPerSecond < 1.5 * bandwidths.back().bytesPerSecond)
            continue;
        painter.setPen(QPen(canvas.colors->muted, isCache ? 1 : 1.5, isCache ? Qt::DotLine : Qt::SolidLine));
        const double y = strip.bottom() - m_byteRates.shareOf(bytesPerSecond) * strip.height();
        painter.drawLine(QPointF(strip.left(), y), QPointF(strip.right(), y));
        label({strip.right(), y},
              (isCache ? tr("cache ") : "") + toQt(formatted(Unit::BytesPerSecond, bytesPerSecond)));
        for (const auto &[name, rate] : m_roofs) {
            const double start =
                std::max(std::pow(10, m_intensities.low), std::pow(10, m_macRates.low) / bytesPerSecond);
            const double corner = std::max(rate / bytesPerSecond, start);
            const QPointF end(plot.right(), at(corner, rate).y());
            painter.drawPolyline(QPolygonF{at(start, std::min(start * bytesPerSecond, rate)), at(corner, rate), end});
            if (!isCache)
                label(end, name + ' ' + macRateText(rate));
        }
    }
}

void RooflineChart::paintDots(QPainter &painter, const Canvas &canvas, bool marksSelection) const
{
    constexpr std::ptrdiff_t mostLabels = 5;
    const bool hasSelection = marksSelection && m_selection.subject().kind != Subject::Kind::Nothing;
    const Mask related = hasSelection ? relatedRows(*m_layers, m_selection.subject()) : Mask();
    const auto isSelected = [&](const Dot &dot) { return hasSelection && related[dot.row - m_layers->rows.data()]; };
    const auto radiusOf = [](const Dot &dot) { return 2.5 + 1.6 * std::sqrt(dot.row->totalPct.value_or(0)); };
    for (const Dot &dot : m_dots) {
        painter.setPen(isSelected(dot) ? QPen(canvas.colors->accent, 2) : QPen(canvas.colors->base, 0.75));
        painter.setBrush(withOpacity(colorOf(limitOf(*dot.row).value_or(Limit::Overhead), *canvas.colors), 0.8));
        painter.drawEllipse(positionOf(dot, canvas), radiusOf(dot), radiusOf(dot));
    }
    painter.setPen(canvas.colors->text);
    QList<QRectF> taken;
    for (const Dot &dot : std::span(m_dots).first(std::min(std::ssize(m_dots), mostLabels))) {
        const QString text = toQt(shortenedAtStart(labelOf(*dot.row), 30));
        const double width = painter.fontMetrics().horizontalAdvance(text) + 4;
        QRectF box(positionOf(dot, canvas) + QPointF(-width / 2, radiusOf(dot)), QSizeF(width, 1.3 * canvas.em()));
        box.moveRight(std::min(box.right(), canvas.size.width()));
        if (std::ranges::none_of(taken, [&](const QRectF &other) { return other.intersects(box); })) {
            painter.drawText(box, Qt::AlignCenter, text);
            taken.append(box);
        }
    }
}

bool RooflineChart::event(QEvent *event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = dynamic_cast<QHelpEvent *>(event);
    const Dot *dot = dotAt(help->pos());
    QToolTip::showText(
        help->globalPos(),
        dot ? plainTooltip(tr("%1\n%2, where %3 would be ideal")
                               .arg(toQt(labelOf(*dot->row)), toQt(formattedTime(dot->row->timeNs.value_or(0))),
                                    toQt(formattedTime(idealTimeOf(*dot->row).value_or(0)))))
            : QString(),
        this);
    return true;
}

void RooflineChart::mousePressEvent(QMouseEvent *event)
{
    const Dot *dot = dotAt(event->position());
    m_selection.select(dot ? dot->row->subject : Subject());
}

void RooflineChart::keyPressEvent(QKeyEvent *event)
{
    const int key = event->key();
    const int direction = key == Qt::Key_Right || key == Qt::Key_Down ? 1
                          : key == Qt::Key_Left || key == Qt::Key_Up  ? -1
                                                                      : 0;
    if (direction == 0 || m_dots.empty())
        return QWidget::keyPressEvent(event);
    const auto current =
        std::ranges::find(m_dots, m_selection.subject(), [](const Dot &dot) { return dot.row->subject; });
    const std::ptrdiff_t next = current == m_dots.end() ? 0 : current - m_dots.begin() + direction;
    m_selection.select(m_dots[std::clamp<std::ptrdiff_t>(next, 0, std::ssize(m_dots) - 1)].row->subject);
}

} // namespace lscope
