#pragma once

#include "base/error.h"

#include <QFrame>

#include <functional>

class QHBoxLayout;
class QLabel;

namespace lscope {

class CodeBox;

// A message across the top of the window. It never blocks the window as a dialog would.
class MessageBar : public QFrame
{
    Q_OBJECT

public:
    enum class Severity : std::uint8_t { Information, Warning, Error };

    explicit MessageBar(const char *name);

    void showMessage(Severity severity, const QString &text, const QString &hint = {});
    void showProblem(const Problem &problem);

    // For the message that is showing.
    void addButton(const QString &text, const std::function<void()> &action);

    QString text() const;

private:
    QLabel *m_icon;
    QLabel *m_text;
    QLabel *m_hint;
    CodeBox *m_code;
    QHBoxLayout *m_buttons;
};

// A dialog with text to read and copy.
void showTextDialog(QWidget *parent, const QString &title, const QString &text);

} // namespace lscope
