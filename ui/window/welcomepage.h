#pragma once

#include <QWidget>

class QFrame;
class QVBoxLayout;

namespace lscope {

struct Actions;

// What the window offers before a file is open.
class WelcomePage : public QWidget
{
    Q_OBJECT

public:
    explicit WelcomePage(const Actions &actions);

    void setDropActive(bool isActive);

signals:
    void fileChosen(const QString &file);

private:
    QWidget *makeDropTarget();
    QLayout *makeWayIn(const QString &title, const QString &help, const char *patterns);
    static QVBoxLayout *makeLinks(const QString &heading, const QList<QAction *> &actions, const QString &ifNone);

    QFrame *m_dropTarget;
};

} // namespace lscope
