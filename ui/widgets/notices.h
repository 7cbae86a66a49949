#pragma once

#include "document/document.h"

#include <QWidget>

namespace lscope {

class MessageBar;

// The bars under the toolbar: the last problem, with a way out of it, and the profile's warnings.
class Notices : public QWidget
{
    Q_OBJECT

public:
    explicit Notices(Document &document);

    void showProblem(const Problem &problem);

    // After a crash: offers the last profile, and to isolate the model that was running.
    void offerRecovery();

signals:
    void libraryWanted(const QString &modelFile);

private:
    void showWarnings();

    Document &m_document;
    MessageBar *m_problem;
    MessageBar *m_warnings;
};

} // namespace lscope
