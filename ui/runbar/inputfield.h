#pragma once

#include "profile/modeldescription.h"

#include <QWidget>

class QLabel;
class QLineEdit;

namespace lscope {

// One argument's input text, checked as it is typed, with a tag that says where it came from.
class InputField : public QWidget
{
    Q_OBJECT

public:
    InputField(Argument argument, const QString &typed);

    QString name() const;
    QString typedText() const; // empty while the proposal stands
    Input input() const;       // in its full spelling
    QString fault() const { return m_fault; }

    void setText(const QString &text); // as if it had been typed

    // A trial run has found other inputs than the proposed ones.
    void setProposal(const Input &proposal);

signals:
    void checked();
    void submitted();

private:
    void check();
    void chooseFile();

    Argument m_argument;
    QLineEdit *m_edit;
    QLabel *m_source;
    QString m_fault;
    bool m_isTyped;
};

} // namespace lscope
