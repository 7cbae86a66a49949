#include "charts/flameview.h"

#include "analysis/tables/folding.h"
#include "base/strings.h"
#include "style/text.h"
#include "style/theme.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace lscope {
namespace {

constexpr double margin = 8;

double flameRowHeightOn(const Canvas &canvas)
{
    return std::round(1.8 * canvas.em());
}

} // namespace

FlameView::FlameView(Selection &selection)
    : m_selection(selection)
{
    setObjectName("flame");
    setAccessibleName(tr("Flame graph"));
    setAccessibleDescription(tr("The arrow keys select a module. Enter zooms to it, and 0 shows the whole model."));
    setStatusTip(
        tr("Click to select a module, and double-click to zoom to it. Double-click the top row for the whole model."));
    setFocusPolicy(Qt::StrongFocus);
    connect(&selection, &Selection::changed, this, &FlameView::followSelection);
    connect(&Theme::instance(), &Theme::changed, this, qOverload<>(&QWidget::update));
}

void FlameView::showTree(std::shared_ptr<const Table> tree, FlameMetric metric)
{
    m_tree = std::move(tree);
    m_unit = metric == FlameMetric::Time ? Unit::Nanoseconds : metric == FlameMetric::Memory ? Unit::Bytes : Unit::Macs;
    m_boxes = m_tree ? flameOf(*m_tree, metric) : std::vector<FlameBox>();
    m_zoomed = m_boxes.empty() ? FlameBox() : m_boxes.front();
    setMinimumHeight(heightOn(Canvas::of(*this)));
    update();
}

int FlameView::heightOn(const Canvas &canvas) const
{
    const int rows = m_boxes.empty() ? 1 : std::ranges::max(m_boxes, {}, &FlameBox::depth).depth + 1;
    return static_cast<int>(rows * flameRowHeightOn(canvas) + 2 * margin);
}

Drawing FlameView::drawing() const
{
    constexpr int headerHeight = 22;
    constexpr int mostHeight = 2000; // a model may nest far deeper than a page is high
    Canvas small;
    small.font.setPixelSize(11);
    const auto paint = [this, small](QPainter &painter, Canvas canvas) {
        const QString title = m_unit == Unit::Nanoseconds ? tr("Time")
                              : m_unit == Unit::Bytes     ? tr("Layer memory")
                                                          : tr("MACs");
        painter.setClipRect(QRectF(QPointF(), canvas.size));
        paintChartHeader(painter, tr("%1 by module").arg(title), {}, {}, 0, canvas);
        painter.translate(0, headerHeight);
        canvas.font.setPixelSize(small.font.pixelSize());
        paintBoxes(painter, canvas);
    };
    return {std::min(heightOn(small) + headerHeight, mostHeight), paint};
}

QRectF FlameView::rectOf(const FlameBox &box, const Canvas &canvas) const
{
    const double scale = (canvas.size.width() - 2 * margin) / m_zoomed.amount;
    const double left = std::max(box.start - m_zoomed.start, 0.0) * scale;
    const double right = std::min(box.start + box.amount - m_zoomed.start, m_zoomed.amount) * scale;
    const double height = flameRowHeightOn(canvas);
    return right > left ? QRectF(margin + left, margin + box.depth * height, right - left, height) : QRectF();
}

QRectF FlameView::rectOf(std::int32_t row) const
{
    const FlameBox *box = boxOf(row);
    return box ? rectOf(*box) : QRectF();
}

const FlameBox *FlameView::boxOf(std::int32_t row) const
{
    const auto found = std::ranges::lower_bound(m_boxes, row, {}, &FlameBox::row);
    return found != m_boxes.end() && found->row == row ? &*found : nullptr;
}

const FlameBox *FlameView::selectedBox() const
{
    const std::int32_t module = m_selection.subject().module;
    return m_boxes.empty() || module < 0 ? nullptr : boxOf(m_tree->treeRowOf(module));
}

const FlameBox *FlameView::boxAt(QPointF position) const
{
    const Canvas canvas = Canvas::of(*this);
    const auto found =
        std::ranges::find_if(m_boxes, [&](const FlameBox &box) { return rectOf(box, canvas).contains(position); });
    return found == m_boxes.end() ? nullptr : &*found;
}

const FlameBox *FlameView::neighbourOf(const FlameBox &box, int key) const
{
    if (key == Qt::Key_Up)
        return boxOf((*m_tree->modules)[box.row].parent);
    const std::ptrdiff_t direction = key == Qt::Key_Left ? -1 : 1;
    for (std::ptrdiff_t at = &box - m_boxes.data() + direction; at >= 0 && at < std::ssize(m_boxes); at += direction) {
        if (key == Qt::Key_Down)
            return m_boxes[at].depth > box.depth ? &m_boxes[at] : nullptr;
        if (m_boxes[at].depth == box.depth)
            return &m_boxes[at];
    }
    return nullptr;
}

QString FlameView::amountText(const FlameBox &box) const
{
    return toQt(formatted(m_unit, box.amount) + ", "
                + formatted(Unit::Percent, 100 * box.amount / m_boxes.front().amount));
}

void FlameView::paintEvent(QPaintEvent * /*event*/)
{
    QPainter painter(this);
    painter.fillRect(rect(), Theme::colors().base);
    paintBoxes(painter, Canvas::of(*this));
    if (const FlameBox *box = selectedBox(); box != nullptr && !rectOf(*box).isEmpty()) {
        painter.setPen(QPen(Theme::colors().accent, 2));
        painter.drawRect(rectOf(*box).adjusted(0, 0, -1, -1));
    }
}

void FlameView::paintBoxes(QPainter &painter, const Canvas &canvas) const
{
    painter.setFont(canvas.font);
    if (m_boxes.empty()) {
        painter.setPen(canvas.colors->muted);
        return painter.drawText(QRectF(QPointF(), canvas.size), Qt::AlignCenter,
                                tr("This figure is zero for every module, or was not measured."));
    }
    // Many boxes can share a pixel, and the first of them paints it.
    std::vector<double> paintedTo;
    for (const FlameBox &box : m_boxes) {
        const QRectF rect = rectOf(box, canvas);
        paintedTo.resize(std::max<std::size_t>(paintedTo.size(), box.depth + 1));
        if (rect.isEmpty() || rect.right() <= paintedTo[box.depth])
            continue;
        paintedTo[box.depth] = std::max(rect.right(), rect.left() + 1);
        paintBox(painter, box, rect, *canvas.colors);
    }
}

void FlameView::paintBox(QPainter &painter, const FlameBox &box, const QRectF &rect, const Colors &colors) const
{
    const QFontMetrics metrics(painter.font());
    const Module &module = (*m_tree->modules)[box.row];
    const bool isLeaf = module.subtreeEnd == box.row + 1;
    const QColor color = box.depth < m_zoomed.depth ? colors.faint : colors.of(m_unit);
    painter.fillRect(QRectF(rect.left(), rect.top(), std::max(rect.width() - 1, 1.0), rect.height() - 1),
                     withOpacity(color, isLeaf ? 0.55 : 0.3));
    QRectF room = rect.adjusted(5, 0, -4, -1);
    // A Sequential's children have only numbers for names.
    const bool isNumbered = isNumberName(module.name);
    const QString name = toQt(printable(box.row == 0 ? module.type
                                        : isNumbered ? module.name + ' ' + module.type
                                                     : module.name));
    if (room.width() < metrics.horizontalAdvance(name.left(isNumbered ? 2 : 4)))
        return;
    painter.setPen(colors.text);
    const QString fitted = metrics.elidedText(name, Qt::ElideRight, static_cast<int>(room.width()));
    painter.drawText(room, Qt::AlignVCenter | Qt::TextSingleLine,
                     isNumbered && fitted.size() < 7 ? name.section(' ', 0, 0) : fitted);
    room.setLeft(room.left() + metrics.horizontalAdvance(name) + 8);
    if (const QString amount = amountText(box); metrics.horizontalAdvance(amount) <= room.width()) {
        painter.setPen(withOpacity(colors.text, 0.7));
        painter.drawText(room, Qt::AlignVCenter, amount);
    }
}

bool FlameView::event(QEvent *event)
{
    const auto *help = event->type() == QEvent::ToolTip ? dynamic_cast<QHelpEvent *>(event) : nullptr;
    if (!help)
        return QWidget::event(event);
    if (const FlameBox *box = boxAt(help->pos())) {
        const Row &row = m_tree->rows[box->row];
        QToolTip::showText(
            help->globalPos(),
            plainTooltip(QString("%1 (%2)\n%3").arg(toQt(pathLabelOf(row)), toQt(row.type), amountText(*box))), this,
            rectOf(*box).toAlignedRect());
    }
    return true;
}

void FlameView::mousePressEvent(QMouseEvent *event)
{
    const FlameBox *box = boxAt(event->position());
    m_selection.select(box ? m_tree->rows[box->row].subject : Subject());
}

void FlameView::mouseDoubleClickEvent(QMouseEvent *event)
{
    if (const FlameBox *box = boxAt(event->position()))
        zoomTo(*box);
}

void FlameView::keyPressEvent(QKeyEvent *event)
{
    const int key = event->key();
    const FlameBox *current = selectedBox();
    if (m_boxes.empty())
        return QWidget::keyPressEvent(event);
    if (key >= Qt::Key_Left && key <= Qt::Key_Down) {
        if (const FlameBox *next = current ? neighbourOf(*current, key) : &m_boxes.front())
            m_selection.select(m_tree->rows[next->row].subject);
    } else if (key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_0) {
        zoomTo(current != nullptr && key != Qt::Key_0 ? *current : m_boxes.front());
    } else {
        QWidget::keyPressEvent(event);
    }
}

void FlameView::zoomTo(const FlameBox &box)
{
    m_zoomed = box;
    update();
}

void FlameView::followSelection()
{
    if (const FlameBox *box = selectedBox(); box != nullptr && rectOf(*box).isEmpty())
        zoomTo(m_boxes.front());
    update();
}

} // namespace lscope
