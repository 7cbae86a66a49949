#pragma once

#include <QFrame>

class QHBoxLayout;
class QVBoxLayout;

namespace lscope {

// Takes the table's place for as long as the user asks: a title, some controls, and the way back.
class Pane : public QFrame
{
    Q_OBJECT

signals:
    void closed();

protected:
    explicit Pane(const QString &title);

    QHBoxLayout *controls() const { return m_controls; }
    QVBoxLayout *body() const { return m_body; }

private:
    QHBoxLayout *m_controls;
    QVBoxLayout *m_body;
};

} // namespace lscope
