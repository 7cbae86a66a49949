#pragma once

#include "analysis/tables/table.h"

#include <QWidget>

class QMenu;
class QTabBar;

namespace lscope {

// The tabs of the few views that answer most questions, and a menu of the rest. One of those has a tab while it is
// the last that was chosen.
class ViewTabs : public QWidget
{
    Q_OBJECT

public:
    ViewTabs();

    View current() const;
    void choose(View view);

    // A view that is not offered has no tab and no place in the menu. If it is the current one, another takes over.
    void offer(View view, bool isOffered);
    bool isOffered(View view) const { return m_isOffered.at(static_cast<std::size_t>(view)); }

signals:
    void changed();

private:
    void refresh();

    QTabBar *m_tabs;
    QMenu *m_more;
    std::array<bool, Names<View>::all.size()> m_isOffered{};
    std::optional<View> m_extra;
    View m_beforeCompare = View::Layers;
};

} // namespace lscope
