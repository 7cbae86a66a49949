#include "controls/messagebar.h"

#include "controls/parts.h"
#include "style/text.h"
#include "style/theme.h"

#include <QAccessible>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFontDatabase>
#include <QPlainTextEdit>
#include <QToolButton>

namespace lscope {

MessageBar::MessageBar(const char *name)
    : m_icon(new QLabel)
    , m_text(makeLabel())
    , m_hint(makeLabel({}, "muted"))
    , m_code(new CodeBox)
    , m_buttons(makeLayout<QHBoxLayout>(nullptr, {}, 6))
{
    setObjectName(name);
    for (QLabel *label : {m_text, m_hint}) {
        label->setWordWrap(true);
        label->setTextInteractionFlags(Qt::TextSelectableByMouse);
        label->setMinimumWidth(100); // a long path must not widen the window
    }
    auto *close = new QToolButton;
    close->setProperty("link", true);
    close->setIcon(Theme::icon("close", &Colors::muted));
    close->setToolTip(tr("Dismiss"));
    close->setAccessibleName(tr("Dismiss the message"));
    connect(close, &QToolButton::clicked, this, &QWidget::hide);

    auto *words = makeLayout<QVBoxLayout>(nullptr, {0, 5, 0, 5}, 4);
    words->addWidget(m_text);
    words->addWidget(m_hint);
    words->addWidget(m_code, 0, Qt::AlignLeft);
    m_icon->setContentsMargins(0, 5, 0, 0);
    auto *row = makeLayout<QHBoxLayout>(this, {16, 4, 8, 4}, 10);
    row->addWidget(m_icon, 0, Qt::AlignTop);
    row->addLayout(words, 1);
    row->addLayout(m_buttons);
    row->addWidget(close, 0, Qt::AlignTop);
    hide();
}

void MessageBar::showMessage(Severity severity, const QString &text, const QString &hint)
{
    const char *name = severity == Severity::Error ? "error" : severity == Severity::Warning ? "warning" : "info";
    const auto color = severity == Severity::Error     ? &Colors::error
                       : severity == Severity::Warning ? &Colors::warning
                                                       : &Colors::accent;
    setStyleProperty(this, "severity", name);
    m_icon->setPixmap(Theme::icon(name, color).pixmap(QSize(16, 16), devicePixelRatioF()));
    m_text->setText(text);
    m_hint->setText(hint);
    m_hint->setVisible(!hint.isEmpty());
    m_code->hide();
    clearLayout(m_buttons);
    show();
    QAccessibleAnnouncementEvent announcement(this, text);
    QAccessible::updateAccessibility(&announcement);
}

void MessageBar::showProblem(const Problem &problem)
{
    showMessage(Severity::Error, toQt(problem.message), toQt(problem.hint));
    m_code->setCode(toQt(problem.python));
    m_code->setVisible(!problem.python.empty());
    if (!problem.details.empty())
        addButton(tr("Details"),
                  [this, details = toQt(problem.details)] { showTextDialog(this, tr("Details"), details); });
}

void MessageBar::addButton(const QString &text, const std::function<void()> &action)
{
    auto *button = new QPushButton(text);
    connect(button, &QPushButton::clicked, this, action);
    m_buttons->addWidget(button, 0, Qt::AlignTop);
}

QString MessageBar::text() const
{
    return (m_text->text() + ' ' + m_hint->text()).trimmed();
}

void showTextDialog(QWidget *parent, const QString &title, const QString &text)
{
    auto *dialog = new QDialog(parent->window());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    auto *view = new QPlainTextEdit(text);
    view->setReadOnly(true);
    view->setAccessibleName(title);
    view->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    auto *layout = new QVBoxLayout(dialog);
    layout->addWidget(view);
    layout->addWidget(buttons);
    dialog->resize(720, 380);
    dialog->open();
}

} // namespace lscope
