#include "charts/flameview.h"

#include "style/text.h"
#include "style/theme.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace lscope {
namespace {

constexpr double margin = 8;

} // namespace

FlameView::FlameView(Selection &selection)
    : m_selection(selection)
{
    setObjectName("flame");
    setAccessibleName(tr("Flame graph"));
    setAccessibleDescription(tr("The arrow keys select a module. Enter zooms to it, and 0 shows the whole model."));
    setStatusTip(tr("Click selects a module. Double-click zooms to it, and on the top row shows the whole model."));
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
    const int rows = m_boxes.empty() ? 1 : std::ranges::max(m_boxes, {}, &FlameBox::depth).depth + 1;
    setMinimumHeight(rows * rowHeight() + static_cast<int>(2 * margin));
    update();
}

QRectF FlameView::rectOf(const FlameBox &box) const
{
    const double scale = (width() - 2 * margin) / m_zoomed.amount;
    const double left = std::max(box.start - m_zoomed.start, 0.0) * scale;
    const double right = std::min(box.start + box.amount - m_zoomed.start, m_zoomed.amount) * scale;
    return right > left ? QRectF(margin + left, margin + box.depth * rowHeight(), right - left, rowHeight()) : QRectF();
}

QRectF FlameView::rectOf(std::int32_t module) const
{
    const FlameBox *box = boxOf(module);
    return box ? rectOf(*box) : QRectF();
}

const FlameBox *FlameView::boxOf(std::int32_t module) const
{
    const auto found = std::ranges::lower_bound(m_boxes, module, {}, &FlameBox::module);
    return found != m_boxes.end() && found->module == module ? &*found : nullptr;
}

const FlameBox *FlameView::boxAt(QPointF position) const
{
    const auto found =
        std::ranges::find_if(m_boxes, [&](const FlameBox &box) { return rectOf(box).contains(position); });
    return found == m_boxes.end() ? nullptr : &*found;
}

const FlameBox *FlameView::neighbourOf(const FlameBox &box, int key) const
{
    if (key == Qt::Key_Up)
        return boxOf((*m_tree->modules)[box.module].parent);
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
    const Colors &colors = Theme::colors();
    painter.fillRect(rect(), colors.base);
    if (m_boxes.empty()) {
        painter.setPen(colors.muted);
        return painter.drawText(rect(), Qt::AlignCenter, tr("No module has any, or it was not measured."));
    }
    // Many boxes can share a pixel, and the first of them paints it.
    std::vector<double> paintedTo;
    for (const FlameBox &box : m_boxes) {
        const QRectF rect = rectOf(box);
        paintedTo.resize(std::max<std::size_t>(paintedTo.size(), box.depth + 1));
        if (rect.isEmpty() || rect.right() <= paintedTo[box.depth])
            continue;
        paintedTo[box.depth] = std::max(rect.right(), rect.left() + 1);
        paintBox(painter, box, rect);
    }
    if (const QRectF selected = rectOf(m_selection.subject().module); !selected.isEmpty()) {
        painter.setPen(QPen(colors.accent, 2));
        painter.drawRect(selected.adjusted(0, 0, -1, -1));
    }
}

void FlameView::paintBox(QPainter &painter, const FlameBox &box, const QRectF &rect) const
{
    const Colors &colors = Theme::colors();
    const Module &module = (*m_tree->modules)[box.module];
    const bool isLeaf = module.subtreeEnd == box.module + 1;
    const QColor color = box.depth < m_zoomed.depth ? colors.faint : colors.of(m_unit);
    painter.fillRect(QRectF(rect.left(), rect.top(), std::max(rect.width() - 1, 1.0), rect.height() - 1),
                     withOpacity(color, isLeaf ? 0.55 : 0.3));
    QRectF room = rect.adjusted(5, 0, -4, -1);
    // A Sequential's children have only numbers for names.
    const bool isNumbered = module.name.find_first_not_of("0123456789") == std::string::npos;
    const QString name = toQt(box.module == 0 ? module.type
                              : isNumbered    ? module.name + ' ' + module.type
                                              : module.name);
    if (room.width() < fontMetrics().horizontalAdvance(name.left(isNumbered ? 2 : 4)))
        return;
    painter.setPen(colors.text);
    const QString fitted = fontMetrics().elidedText(name, Qt::ElideRight, static_cast<int>(room.width()));
    painter.drawText(room, Qt::AlignVCenter | Qt::TextSingleLine,
                     isNumbered && fitted.size() < 7 ? name.section(' ', 0, 0) : fitted);
    room.setLeft(room.left() + fontMetrics().horizontalAdvance(name) + 8);
    if (const QString amount = amountText(box); fontMetrics().horizontalAdvance(amount) <= room.width()) {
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
        const Row &row = m_tree->rows[box->module];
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
    m_selection.select(box ? Subject{Subject::Kind::Module, box->module} : Subject());
}

void FlameView::mouseDoubleClickEvent(QMouseEvent *event)
{
    if (const FlameBox *box = boxAt(event->position()))
        zoomTo(*box);
}

void FlameView::keyPressEvent(QKeyEvent *event)
{
    const int key = event->key();
    const FlameBox *current = boxOf(m_selection.subject().module);
    if (m_boxes.empty())
        return QWidget::keyPressEvent(event);
    if (key >= Qt::Key_Left && key <= Qt::Key_Down) {
        if (const FlameBox *next = current ? neighbourOf(*current, key) : &m_boxes.front())
            m_selection.select({Subject::Kind::Module, next->module});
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
    if (const FlameBox *box = boxOf(m_selection.subject().module); box != nullptr && rectOf(*box).isEmpty())
        zoomTo(m_boxes.front());
    update();
}

} // namespace lscope
