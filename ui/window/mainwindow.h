#pragma once

#include "controls/actions.h"
#include "document/document.h"

#include <QMainWindow>

class QStackedWidget;

namespace lscope {

class Notices;
class ResultsPage;
class RunBar;
class WelcomePage;

// Only wires the parts together. The document must outlive it.
class MainWindow : public QMainWindow
{
    Q_OBJECT

public:
    explicit MainWindow(Document &document);

protected:
    bool focusNextPrevChild(bool isForward) override;
    void closeEvent(QCloseEvent *event) override;
    void dragEnterEvent(QDragEnterEvent *event) override;
    void dragLeaveEvent(QDragLeaveEvent *event) override;
    void dropEvent(QDropEvent *event) override;

private:
    void connectOpening();
    void connectExports();
    void connectViews();
    void connectHelp();
    void askForLibrary(const QString &modelFile);
    void fillEarlierMenu() const;
    void showOpenedFile();
    void enableActions();

    Document &m_document;
    Actions m_actions;
    RunBar *m_runBar;
    Notices *m_notices;
    QStackedWidget *m_pages;
    WelcomePage *m_welcome = nullptr;
    ResultsPage *m_results;
    bool m_closesWhenWritten = false;
};

} // namespace lscope
