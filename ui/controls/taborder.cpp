#include "controls/taborder.h"

#include <QLayout>
#include <QWidget>

namespace lscope {
namespace {

void addWidgetsIn(const QLayout *layout, QWidgetList &widgets)
{
    for (int index = 0; layout != nullptr && index < layout->count(); ++index) {
        if (QWidget *widget = layout->itemAt(index)->widget())
            widgets << widget;
        addWidgetsIn(layout->itemAt(index)->layout(), widgets);
    }
}

// Those in its layout, and then the others from top left to bottom right.
QWidgetList childrenInOrder(const QWidget &parent)
{
    QWidgetList children;
    addWidgetsIn(parent.layout(), children);
    QWidgetList others = parent.findChildren<QWidget *>(Qt::FindDirectChildrenOnly);
    others.removeIf([&](const QWidget *child) { return children.contains(child); });
    std::ranges::sort(others, {}, [](const QWidget *child) { return std::pair(child->y(), child->x()); });
    return children + others;
}

void addStops(const QWidget &parent, QWidgetList &stops)
{
    for (QWidget *child : childrenInOrder(parent)) {
        if (child->isWindow() || !child->isVisible() || !child->isEnabled())
            continue;
        if ((child->focusPolicy() & Qt::TabFocus) != 0)
            stops << child;
        else
            addStops(*child, stops);
    }
}

} // namespace

bool focusNeighbour(QWidget &window, bool isForward)
{
    QWidgetList stops;
    addStops(window, stops);
    if (stops.isEmpty())
        return false;
    if (!isForward)
        std::ranges::reverse(stops);
    const auto current =
        std::ranges::find_if(stops, [&](const QWidget *stop) { return stop->isAncestorOf(window.focusWidget()); });
    QWidget *next = current == stops.end() || current + 1 == stops.end() ? stops.front() : *(current + 1);
    window.setAttribute(Qt::WA_KeyboardFocusChange);
    next->setFocus(isForward ? Qt::TabFocusReason : Qt::BacktabFocusReason);
    return true;
}

} // namespace lscope
