#include "window/welcomepage.h"

#include "base/error.h"
#include "controls/actions.h"
#include "controls/parts.h"
#include "style/text.h"

#include <QMenu>
#include <QScrollArea>

namespace lscope {

WelcomePage::WelcomePage(const Actions &actions)
    : m_dropTarget(new QFrame)
{
    setObjectName("welcome");
    constexpr int mostRecent = 4;
    QList<QAction *> recent = actions.recentMenu->actions();
    recent.removeIf([](const QAction *action) { return !action->data().isValid(); });
    recent = recent.mid(0, mostRecent);
    if (actions.openLast->isEnabled())
        recent.prepend(actions.openLast);

    auto *lists = makeLayout<QHBoxLayout>(nullptr, {}, 24);
    lists->addLayout(makeLinks(tr("Try a sample"), actions.samplesMenu->actions(), {}), 1);
    lists->addLayout(makeLinks(tr("Recent"), recent, tr("Files that you open appear here.")), 1);

    auto *column = new QWidget;
    column->setFixedWidth(fontMetrics().horizontalAdvance('x') * 86);
    auto *content = makeLayout<QVBoxLayout>(column, {0, 12, 0, 12}, 8);
    content->addWidget(makeDropTarget(actions.open));
    content->addSpacing(12);
    content->addLayout(lists);
    content->addSpacing(12);
    content->addWidget(makeHeading(tr("Only have Python code? Save a model file with three lines"), 1));
    content->addWidget(new CodeBox(pythonToSaveModel));

    auto *centred = new QWidget;
    makeLayout<QVBoxLayout>(centred, {}, 0)->addWidget(column, 0, Qt::AlignCenter);
    auto *scroller = new QScrollArea;
    scroller->setWidget(centred);
    scroller->setWidgetResizable(true);
    scroller->setFocusPolicy(Qt::NoFocus);
    makeLayout<QVBoxLayout>(this, {}, 0)->addWidget(scroller);
}

QWidget *WelcomePage::makeDropTarget(QAction *open)
{
    m_dropTarget->setObjectName("dropTarget");
    auto *logo = new QLabel;
    logo->setPixmap(QIcon(":/icons/layerscope.svg").pixmap(QSize(52, 52), devicePixelRatioF()));
    auto *button = new QPushButton(tr("Open a Model…"));
    button->setProperty("primary", true);
    button->setAutoDefault(true);
    connect(button, &QPushButton::clicked, open, &QAction::trigger);
    setFocusProxy(button);

    auto *layout = makeLayout<QVBoxLayout>(m_dropTarget, {24, 22, 24, 22}, 8);
    layout->addWidget(logo, 0, Qt::AlignHCenter);
    layout->addWidget(makeHeading(tr("See where a model's time and memory go"), 1.5), 0, Qt::AlignHCenter);
    layout->addWidget(
        makeLabel(tr("Drop a model (.pt2, .pt), a saved profile (.lsprof) or a torch.profiler trace (.json) here"),
                  "muted"),
        0, Qt::AlignHCenter);
    layout->addSpacing(4);
    layout->addWidget(button, 0, Qt::AlignHCenter);
    return m_dropTarget;
}

QVBoxLayout *WelcomePage::makeLinks(const QString &heading, const QList<QAction *> &actions, const QString &ifNone)
{
    auto *list = makeLayout<QVBoxLayout>(nullptr, {}, 0);
    list->addWidget(makeHeading(heading, 1));
    list->addSpacing(4);
    for (QAction *action : actions) {
        QPushButton *link = makeLink(plainCaption(action->iconText()));
        link->setToolTip(action->toolTip());
        link->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        connect(link, &QPushButton::clicked, action, &QAction::trigger);
        list->addWidget(link);
    }
    if (actions.isEmpty())
        list->addWidget(makeLabel(ifNone, "muted"));
    list->addStretch(1);
    return list;
}

void WelcomePage::setDropActive(bool isActive)
{
    setStyleProperty(m_dropTarget, "active", isActive);
}

} // namespace lscope
