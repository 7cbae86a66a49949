#include "results/viewtabs.h"

#include "controls/parts.h"
#include "style/text.h"

#include <QMenu>
#include <QTabBar>

namespace lscope {
namespace {

constexpr std::array viewsOfTabs{View::Layers, View::Lines,     View::Operators, View::Owners,
                                 View::Calls,  View::Compare,   View::Tree,      View::Types,
                                 View::Mixed,  View::Functions, View::Loader,    View::Ranges};
constexpr int standingTabCount = 6;

int tabOf(View view)
{
    return static_cast<int>(std::ranges::find(viewsOfTabs, view) - viewsOfTabs.begin());
}

} // namespace

ViewTabs::ViewTabs()
    : m_tabs(new QTabBar)
    , m_more(new QMenu(this))
{
    m_tabs->setObjectName("views");
    m_tabs->setAccessibleName(tr("Views"));
    m_tabs->setDrawBase(false);
    m_tabs->setExpanding(false);
    m_tabs->setUsesScrollButtons(false);
    m_more->setObjectName("moreViews");
    m_more->setToolTipsVisible(true);
    for (const View view : viewsOfTabs) {
        const ViewInfo info = infoOf(view);
        m_tabs->setTabToolTip(m_tabs->addTab(toQt(info.title)), toQt(info.help));
        m_isOffered.at(static_cast<std::size_t>(view)) = view != View::Compare;
        if (tabOf(view) >= standingTabCount)
            m_more->addAction(toQt(info.title), this, [this, view] { choose(view); })->setToolTip(toQt(info.help));
    }
    m_tabs->setCurrentIndex(tabOf(View::Calls));
    refresh();
    QPushButton *more = makeLink(tr("More"));
    more->setObjectName("more");
    more->setToolTip(tr("Other views of the profile"));
    more->setProperty("hasMenu", true);
    more->setMenu(m_more);
    auto *row = makeLayout<QHBoxLayout>(this, {}, 4);
    row->addWidget(m_tabs, 0, Qt::AlignBottom);
    row->addWidget(more);
    connect(m_tabs, &QTabBar::currentChanged, this, &ViewTabs::changed);
}

View ViewTabs::current() const
{
    return viewsOfTabs.at(m_tabs->currentIndex());
}

void ViewTabs::choose(View view)
{
    const View former = current();
    m_beforeCompare = former == View::Compare ? m_beforeCompare : former;
    m_isOffered.at(static_cast<std::size_t>(view)) = true;
    m_extra = tabOf(view) >= standingTabCount ? view : m_extra;
    {
        const QSignalBlocker quiet(m_tabs);
        refresh();
        m_tabs->setCurrentIndex(tabOf(view));
    }
    if (view != former)
        emit changed();
}

void ViewTabs::offer(View view, bool isOffered)
{
    if (!isOffered && current() == view)
        choose(view == View::Compare && this->isOffered(m_beforeCompare) ? m_beforeCompare : View::Layers);
    m_isOffered.at(static_cast<std::size_t>(view)) = isOffered;
    refresh();
}

void ViewTabs::refresh()
{
    for (const View view : viewsOfTabs) {
        const int tab = tabOf(view);
        if (const bool isShown = isOffered(view) && (tab < standingTabCount || view == m_extra);
            isShown != m_tabs->isTabVisible(tab))
            m_tabs->setTabVisible(tab, isShown);
        if (tab >= standingTabCount)
            m_more->actions().at(tab - standingTabCount)->setVisible(isOffered(view));
    }
    m_tabs->updateGeometry(); // Qt would keep the old width
}

} // namespace lscope
