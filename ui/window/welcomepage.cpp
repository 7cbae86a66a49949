#include "window/welcomepage.h"

#include "controls/actions.h"
#include "controls/filedialogs.h"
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
    column->setFixedWidth(fontMetrics().horizontalAdvance('x') * 100);
    auto *content = makeLayout<QVBoxLayout>(column, {0, 12, 0, 12}, 8);
    content->addWidget(makeDropTarget());
    content->addSpacing(12);
    content->addLayout(lists);

    auto *centred = new QWidget;
    makeLayout<QVBoxLayout>(centred, {}, 0)->addWidget(column, 0, Qt::AlignCenter);
    auto *scroller = new QScrollArea;
    scroller->setWidget(centred);
    scroller->setWidgetResizable(true);
    scroller->setFocusPolicy(Qt::NoFocus);
    makeLayout<QVBoxLayout>(this, {}, 0)->addWidget(scroller);
}

QLayout *WelcomePage::makeWayIn(const QString &title, const QString &help, const char *patterns)
{
    auto *button = new QPushButton(title + "…");
    button->setProperty("primary", true);
    button->setAutoDefault(true);
    connect(button, &QPushButton::clicked, this, [=, this] {
        askForFileToOpen(this, title, {QString(patterns)}, [this](const QString &file) { emit fileChosen(file); });
    });
    if (focusProxy() == nullptr)
        setFocusProxy(button);
    QLabel *label = makeLabel(help, "muted");
    label->setAlignment(Qt::AlignHCenter);
    auto *layout = makeLayout<QVBoxLayout>(nullptr, {}, 6);
    layout->addWidget(button);
    layout->addWidget(label);
    return layout;
}

QWidget *WelcomePage::makeDropTarget()
{
    m_dropTarget->setObjectName("dropTarget");
    auto *logo = new QLabel;
    logo->setPixmap(QIcon(":/icons/layerscope.svg").pixmap(QSize(52, 52), devicePixelRatioF()));
    auto *ways = makeLayout<QHBoxLayout>(nullptr, {}, 20);
    ways->addLayout(
        makeWayIn(tr("Open a Script"), tr("Your Python code, unchanged:\ntraining, or generate()"), scriptPatterns), 1);
    ways->addLayout(
        makeWayIn(tr("Open a Model File"), tr("From torch.export (.pt2)\nor TorchScript (.pt)"), modelPatterns), 1);
    ways->addLayout(makeWayIn(tr("Open a Trace"), tr("From torch.profiler (.json),\nor a saved profile (.lsprof)"),
                              profilePatterns),
                    1);

    auto *layout = makeLayout<QVBoxLayout>(m_dropTarget, {24, 22, 24, 22}, 8);
    layout->addWidget(logo, 0, Qt::AlignHCenter);
    layout->addWidget(makeHeading(tr("See where a model's time and memory go"), 1.5), 0, Qt::AlignHCenter);
    layout->addWidget(makeLabel(tr("Drop a file here, or choose one"), "muted"), 0, Qt::AlignHCenter);
    layout->addSpacing(8);
    layout->addLayout(ways);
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
