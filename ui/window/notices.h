#pragma once

#include "document/document.h"

#include <QWidget>

namespace lscope {

class MessageBar;

// The bars under the toolbar: the last problem, with a way out of it, the profile's warnings, how its
// run broke off, the baseline, a sweep's point, and a file that has changed.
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
    void reloadAndCompareWanted();
    void tuningWanted();

private:
    void showWarnings();
    void showOutcome();
    void showBaseline();
    void showSweepPoint();
    void offerReload();

    Document &m_document;
    MessageBar *m_problem;
    MessageBar *m_changedFile;
    MessageBar *m_warnings;
    MessageBar *m_outcome;
    MessageBar *m_baseline;
    MessageBar *m_sweepPoint;
};

} // namespace lscope
